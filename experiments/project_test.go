package experiments

import (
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
