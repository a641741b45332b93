package main

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
)

// complete gives the choices for a line's last word, and then cobra's directive.
func complete(t *testing.T, line string) string {
	var stdout strings.Builder
	require.Zero(t, execute(t.Context(), strings.Split("__completeNoDesc "+line, " "), &stdout, io.Discard))
	return strings.Join(strings.Fields(stdout.String()), " ")
}

func filesHere(t *testing.T) (paths []string) {
	require.NoError(t, filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		paths = append(paths, path)
		return err
	}))
	return paths
}

func TestCompletion(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("NIGHTLAB_LAB", "")
	require.Equal(t, ":4", complete(t, "report "))
	require.Equal(t, ":6", complete(t, "show demo/"))
	require.Equal(t, []string{"."}, filesHere(t))

	lab, err := notebook.Create(t.Context(), ".nightlab")
	require.NoError(t, err)
	demo, err := lab.Draft(experiments.Experiment{
		Name: "demo", Control: "control", Arms: []experiments.Arm{{Name: "control"}, {Name: "careful"}},
		Tasks: []tasks.Task{{Name: "slug", Suite: "shell", Attempts: 2}, {Name: "todo", Attempts: 1}},
	})
	require.NoError(t, err)
	require.NoError(t, demo.Register())
	require.NoError(t, os.WriteFile("t.csv", []byte("task,arm,attempt,score\na/b,old,1,1\na/b,new,7,0\n"), 0o600))
	require.Zero(t, execute(t.Context(), []string{"import", "t.csv", "--as", "table"}, io.Discard, io.Discard))
	require.NoError(t, os.RemoveAll(".nightlab/objects"))
	require.NoError(t, os.RemoveAll(".nightlab/local"))
	before := filesHere(t)

	for line, want := range map[string]string{
		"rep":                             "report :4",
		"report ":                         "demo table :4",
		"report demo ":                    ":4",
		"report --lab elsewhere ":         ":4",
		"report --lab ":                   ":16",
		"leaderboard demo ":               "table :4",
		"leaderboard --suite ":            "shell :4",
		"regrade d":                       "demo :0",
		"report --format ":                "comment csv html json markdown table :4",
		"trials --format ":                "csv json markdown table :4",
		"check --format ":                 "json table :4",
		"report demo --arm ":              "careful control :4",
		"report table --control ":         "new old :4",
		"tasks --arm ":                    "careful control new old :4",
		"claim --experiment demo --arm ":  "careful control :4",
		"fork demo/slug/control/1 --arm ": "careful control :4",
		"note --experiment demo --task ":  "slug todo :4",
		"show ":                           "demo/ table/ :6",
		"show demo/":                      "demo/slug/ demo/todo/ :6",
		"shell demo/slug/ca":              "demo/slug/careful/ :6",
		"note --trial demo/slug/control/": "demo/slug/control/1 demo/slug/control/2 :4",
		"show table/a%2Fb/new/":           "table/a%2Fb/new/7 :4",
		"show ../":                        ":6",
		"try-rule --when loop":            "loop-breaker :4",
		"schema t":                        "task :4",
		"run ":                            "yaml yml :8",
	} {
		require.Equal(t, want, complete(t, line), line)
	}
	require.Equal(t, before, filesHere(t))
}

func TestCompletionOffersNothingThatATerminalWouldObey(t *testing.T) {
	require.Equal(t, []string{"a b"}, fitting([]string{"a b", "a\x1b[2J", "a\nb", "a\tb", ""}, ""))
}
