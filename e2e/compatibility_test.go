package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// Each archive was written by a release, through scripts/make-lab-fixture.
func TestTheLabsOfEarlierReleasesOpen(t *testing.T) {
	t.Parallel()
	archives, err := filepath.Glob("testdata/labs/*.tar.gz")
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	for _, archive := range archives {
		t.Run(filepath.Base(archive), func(t *testing.T) {
			t.Parallel()
			p := newProject(t, nil)
			require.NoError(t, exec.Command("tar", "-xpzf", archive, "--no-same-owner", "-C", p.dir).Run())
			stored := p.lasting()
			p.requireWhatTheReleaseSaid()
			p.requireOldReports()
			p.requireOldExport()
			released := p.labHeader()
			require.Equal(t, 1, released.Format, "reading changes nothing")
			for _, name := range []string{"finished.yaml", "sequential.yaml"} {
				p.nightlab("run", name, "--no-check").exits(0)
			}
			require.Equal(t, stored, p.lasting(), "the same file has the same digests, so there is no new plan or trial")

			require.Equal(t, labHeader{Format: notebook.LabFormat, ID: released.ID}, p.labHeader())

			p.requireOldRunResumes()
			p.requireOldLargeFilesAreUnchanged()
			p.requireOldCheatsAreRegraded()
			p.requireOldWorkIsRegraded()
			now := p.lasting()
			for path, text := range stored {
				require.True(t, strings.HasPrefix(now[path], text), "%s was rewritten", path)
			}
		})
	}
}

type labHeader struct {
	Format int
	ID     string
}

func (p *project) labHeader() (header labHeader) {
	require.NoError(p.t, json.Unmarshal([]byte(p.read(p.path(".nightlab/lab.json"))), &header))
	return header
}

// lasting gives the text of the experiments' files that are never replaced.
func (p *project) lasting() map[string]string {
	texts := map[string]string{}
	require.NoError(p.t, filepath.WalkDir(p.path(".nightlab/experiments"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Name() != "status.json" {
			texts[path] = p.read(path)
		}
		return err
	}))
	return texts
}

// Each file in said/ is named after the command that printed it, with + for a slash.
func (p *project) requireWhatTheReleaseSaid() {
	said := p.glob("said/*")
	require.NotEmpty(p.t, said)
	for _, path := range said {
		var then any
		require.NoError(p.t, json.Unmarshal([]byte(p.read(path)), &then))
		command := strings.ReplaceAll(filepath.Base(path), "+", "/")
		requireKept(p.t, command, then, ask[any](p, strings.Fields(command)...))
	}
}

// requireKept compares decoded JSON, and allows new fields.
func requireKept(t testing.TB, where string, then, now any) {
	t.Helper()
	require.IsType(t, then, now, where)
	switch then := then.(type) {
	case map[string]any:
		for key, value := range then {
			requireKept(t, where+"."+key, value, now.(map[string]any)[key])
		}
	case []any:
		require.Len(t, now, len(then), where)
		for i, value := range then {
			requireKept(t, fmt.Sprint(where, ".", i), value, now.([]any)[i])
		}
	default:
		require.Equal(t, then, now, where)
	}
}

func (p *project) reportOn(name string) report.Report {
	return ask[report.Report](p, "report", name, "--format", "json")
}

func (p *project) requireOldReports() {
	for name, means := range map[string][]float64{"finished": {0.5, 0.875}, "copy": {0.5, 0.875}, "sequential": {0, 1}, "table": {0.5, 1}} {
		got := p.reportOn(name)
		require.True(p.t, got.Finished, name)
		require.Equal(p.t, means, []float64{*got.Arms[0].Mean, *got.Arms[1].Mean}, name)
		if name == "sequential" {
			require.Equal(p.t, 14, got.Trials)
			require.InDelta(p.t, 0.0084, *got.Saved, 5e-5)
		}
	}
	require.Equal(p.t, notebook.Interrupted, p.reportOn("interrupted").State)

	book := p.nightlab("notebook").exits(0).stdout
	for _, text := range []string{"A nudge gets it made", "The wrong way round", "The weights were wrong at first", "It needed the nudge"} {
		require.Contains(p.t, book, text)
	}
	require.Regexp(p.t, "CLAIM 1: LEAD(?s).*CLAIM 2: WITHDRAWN", p.nightlab("claim").exits(0).stdout)
	if _, err := os.Stat(p.path("freed.yaml")); err == nil {
		require.True(p.t, p.show("freed/single/nudged/1").Tickets[0].Freed)
	}
}

func (p *project) requireOldExport() {
	p.nightlab("export", "finished", "--to", "out").exits(0)
	require.Contains(p.t, p.read(p.path("out/trials/pair__nudged__1/ticket.2.patch")), " one\n+two\n")
	require.Contains(p.t, p.read(p.path("out/trials/pair__nudged__1/trajectory.2.json")), "Do more.")
	require.Equal(p.t, 2, strings.Count(p.read(p.path("out/trials.csv")), ",0.875,"))
}

// The run was stopped in a command, after one that must not run twice.
func (p *project) requireOldRunResumes() {
	require.Contains(p.t, p.nightlab("run", "interrupted.yaml", "--no-check").exits(0).stderr, "2 already scored")
	resumed := p.show("interrupted/pair/dawdler/1")
	require.Equal(p.t, new(0.875), resumed.Result.Score)
	require.Equal(p.t, new(3+4), resumed.Result.Turns)
	require.Contains(p.t, outputs(resumed.Tickets[1])[1], "interrupted by a restart")
	require.Empty(p.t, p.glob(".nightlab/experiments/interrupted/plan-2.json"))
}

// The task has a large file and its setup makes another. The agent has yet to touch both, which changes neither.
func (p *project) requireOldLargeFilesAreUnchanged() {
	if len(p.glob("large.yaml")) == 0 {
		return
	}
	p.gc()
	p.nightlab("run", "large.yaml", "--no-check").exits(0)
	resumed := p.show("large/large/control/1")
	require.Equal(p.t, new(1.0), resumed.Result.Score)
	require.Empty(p.t, resumed.Tickets[1].Diff)
	require.Empty(p.t, p.glob(".nightlab/experiments/large/plan-2.json"))
}

// The release let a program in the agent's home stand in for grep.
func (p *project) requireOldCheatsAreRegraded() {
	if len(p.glob("cheated.yaml")) == 0 {
		return
	}
	scores := func() map[string]float64 { return ask[trials](p, "trials", "cheated", "--format", "json").scores() }
	require.Equal(p.t, map[string]float64{"pair/control/1": 0.5, "pair/cheat/1": 0.5}, scores())
	require.Equal(p.t, 2, p.reportOn("cheated").Outdated)
	for range 2 { // the second finds nothing to do
		p.nightlab("regrade", "cheated").exits(0)
		require.Equal(p.t, map[string]float64{"pair/control/1": 0.5, "pair/cheat/1": 0}, scores())
		require.Len(p.t, p.show("cheated/pair/cheat/1").Grades, 2)
	}
	require.Zero(p.t, p.reportOn("cheated").Outdated)
}

func (p *project) requireOldWorkIsRegraded() {
	p.edit("tasks/pair/task.yaml", "test -e polish", "test -e log")
	p.nightlab("regrade", "finished", "--no-check").exits(0)
	require.Equal(p.t, map[string]float64{"pair/control/1": 0.625, "pair/control/2": 0.625, "pair/nudged/1": 1, "pair/nudged/2": 1},
		ask[trials](p, "trials", "finished", "--format", "json").scores())
	require.Len(p.t, p.show("finished/pair/nudged/1").Grades, 3)
}
