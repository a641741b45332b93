package experiments

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

func commitAll(t *testing.T, dir string) {
	t.Helper()
	for _, args := range []string{"init -q", "add -A", "-c user.name=t -c user.email=t@example.com -c commit.gpgsign=false commit -qm t"} {
		out, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir}, strings.Fields(args)...)...).CombinedOutput()
		require.NoError(t, err, string(out))
	}
}

func TestWorkspacesHoldNothingPrivate(t *testing.T) {
	for _, c := range []struct {
		name, workspace string
		git             bool
	}{
		{"folder", "../..", false},
		{"repository", "../..", true},
		{"commit", "{git: ../.., rev: HEAD}", true},
	} {
		t.Run(c.name, func(t *testing.T) {
			public := files{"app.rb": "app", "tasks/README.md": "tasks", "docs/guide.md": "guide"}
			repo, clean := t.TempDir(), t.TempDir()
			public.write(t, clean)
			public.write(t, repo)
			task := "workspace: " + c.workspace + "\ntickets:\n- checks: [{name: a, run: a}]\n"
			files{
				"exp.yaml": "tasks: [tasks/a, tasks/dropped]\nwhere: name == 'a'\nmodel: {api: scripted, script: s.yaml}\n" +
					"arms: {control: {prompt: {append: {file: docs/hint.md}}}}",
				"s.yaml": script, "docs/hint.md": "hint", "lab/record.json": "{}",
				"docs/ask.md": "ask", "docs/fix.patch": "fix", "hidden/check.sh": "true",
				"tasks/a/task.yaml":        task + "  file: ../../docs/ask.md",
				"tasks/a/solutions/old":    "old",
				"tasks/a/checks/a":         "a",
				"tasks/dropped/task.yaml":  task + "  prompt: b\n  solution: ../../docs/fix.patch",
				"tasks/unlisted/task.yaml": "unread",
			}.write(t, repo)
			require.NoError(t, os.Symlink("../../hidden", filepath.Join(repo, "tasks/dropped/checks")))
			if c.git {
				commitAll(t, repo)
			}
			link := filepath.Join(t.TempDir(), "link")
			require.NoError(t, os.Symlink(repo, link))
			t.Chdir(link)

			store, err := filetree.Open(t.TempDir())
			require.NoError(t, err)
			want, err := store.Import(t.Context(), filetree.Source{Dir: clean})
			require.NoError(t, err)
			f, err := Load(t.Context(), "exp.yaml", store, "lab", nil)
			require.NoError(t, err)
			require.Equal(t, want, f.Tasks[0].Workspace)
		})
	}
}

func BenchmarkLoadThousandTasksOnOneSource(b *testing.B) {
	dir := b.TempDir()
	all := files{"exp.yaml": minimal}
	for i := range 1000 {
		all[fmt.Sprintf("src/%d.rb", i)] = fmt.Sprint(i)
		all[fmt.Sprintf("tasks/%d/task.yaml", i)] = oneTicket + "workspace: ../.."
	}
	all.write(b, dir)
	store, err := filetree.Open(b.TempDir())
	require.NoError(b, err)
	for b.Loop() {
		_, err := Load(b.Context(), filepath.Join(dir, "exp.yaml"), store, filepath.Join(dir, "lab"), nil)
		require.NoError(b, err)
	}
}

func TestOtherExperimentFilesChangeNoWorkspace(t *testing.T) {
	project := files{"tasks/a/task.yaml": oneTicket + "workspace: ../..", "config.yaml": "colour: red"}
	alone := mustLoad(t, minimal, project).Tasks[0].Workspace
	project["other.yaml"] = someTasks + aModel + "arms: {control: {prompt: {append: {file: hint.md}}}}"
	project["hint.md"] = "Another arm's prompt."
	require.Equal(t, alone, mustLoad(t, minimal, project).Tasks[0].Workspace)
	project["config.yaml"] = "colour: blue"
	require.NotEqual(t, alone, mustLoad(t, minimal, project).Tasks[0].Workspace)
}
