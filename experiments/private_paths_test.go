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
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

func TestTheProjectIsFoundInEveryLayout(t *testing.T) {
	const repository = `new() { git init -q "$1" && git -C "$1" -c user.name=t -c user.email=t@example.com -c commit.gpgsign=false commit -q --allow-empty -m t; }; `
	for _, c := range []struct{ name, layout, workspace, folders, private string }{
		{"no repository", "mkdir app evals/.env; touch .env app/.env.local evals/.envrc", "../../../app", "evals", ".env app/.env.local evals/.envrc"},
		{"a repository around it", "new .", "", ". evals", ".git"},
		{"a repository in another", "new . && new evals", "", ". evals", ".git evals/.git"},
		{"a task that is a link", "new bench; mv evals/tasks/a bench; ln -s ../../bench/a evals/tasks", "", "bench evals", "bench/.git"},
		{"a workspace in a repository", "new app; mkdir app/lib", "../../../app/lib", "app evals", "app/.git"},
		{
			"a workspace in a linked worktree", "new app; git -C app worktree add -q ../one; git -C app worktree add -q ../two", "../../../one",
			"app evals one two", "app/.git app/.git/worktrees/one",
		},
		{"a git folder elsewhere", "git init -q --separate-git-dir history evals", "", "evals", "history"},
		{"a bare clone that borrows objects", "new app; git clone -q --bare --shared app bare", "{git: ../../../bare}", "evals", "app/.git/objects bare"},
	} {
		t.Run(c.name, func(t *testing.T) {
			root, err := filepath.EvalSymlinks(t.TempDir())
			require.NoError(t, err)
			task := oneTicket
			if c.workspace != "" {
				task += "workspace: " + c.workspace
			}
			files{"evals/exp.yaml": minimal, "evals/tasks/a/task.yaml": task}.write(t, root)
			layout := exec.CommandContext(t.Context(), "bash", "-ec", repository+c.layout)
			layout.Dir = root
			output, err := layout.CombinedOutput()
			require.NoError(t, err, "%s", output)

			store, err := filetree.Open(t.TempDir())
			require.NoError(t, err)
			f, err := Load(t.Context(), filepath.Join(root, "evals/exp.yaml"), store, filepath.Join(root, "lab"), nil)
			require.NoError(t, err)
			inRoot := func(paths []string) string {
				var names []string
				for _, path := range paths {
					if name, err := filepath.Rel(root, path); err == nil && hostpath.Holds(root, path) {
						names = append(names, name)
					}
				}
				return strings.Join(names, " ")
			}
			project := f.Project()
			require.Equal(t, []string{c.folders, c.private}, []string{inRoot(project.Folders), inRoot(project.Private)})
		})
	}
}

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
