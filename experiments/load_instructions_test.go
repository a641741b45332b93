package experiments

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/instructions"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

const pinnedTask = oneTicket + "workspace: {git: ../../.., rev: HEAD}"

// repositoryWith commits files. Its experiment is evals/exp.yaml.
type repositoryWith struct {
	t     *testing.T
	dir   string
	store *filetree.Store
}

func committed(t *testing.T, content files) repositoryWith {
	t.Helper()
	store, err := filetree.Open(t.TempDir())
	require.NoError(t, err)
	r := repositoryWith{t, t.TempDir(), store}
	content.write(t, r.dir)
	commitAll(t, r.dir)
	return r
}

func (r repositoryWith) load(text string) (*File, error) {
	files{"evals/exp.yaml": text}.write(r.t, r.dir)
	return Load(r.t.Context(), filepath.Join(r.dir, "evals/exp.yaml"), r.store, filepath.Join(r.dir, "lab"), nil)
}

func (r repositoryWith) mustLoad(text string) *File {
	r.t.Helper()
	f, err := r.load(text)
	require.NoError(r.t, err)
	return f
}

func TestInstructionsAreInheritedAndNamedForTheAgent(t *testing.T) {
	for name, task := range map[string]string{"the tasks' repository": pinnedTask, "the one around the file": oneTicket} {
		t.Run(name, func(t *testing.T) {
			r := committed(t, files{"AGENTS.md": "old", "evals/tasks/a/task.yaml": task + "\n", "evals/tasks/a/AGENTS.md": "an answer"})
			files{"AGENTS.md": "edited", "evals/tasks/b/task.yaml": oneTicket + "- prompt: More."}.write(t, r.dir)
			f := r.mustLoad(someTasks + "model: {api: anthropic, url: http://127.0.0.1:1, id: m}\n" + `instructions: none
arms:
  control: {}
  kept: {instructions: ""}
  present: {instructions: {git: HEAD}, from_ticket: 2}
  edited: {instructions: ../AGENTS.md}
  claude: {extends: edited, agent: claude-code}
  both: {extends: present, agent: claude-code}
  oracle: {agent: oracle}`)
			got := map[string]Instructions{}
			for _, arm := range f.Arms {
				got[arm.Name] = arm.Instructions
			}
			require.Equal(t, map[string]Instructions{
				"control": {true, nil}, "kept": {}, "oracle": {},
				"present": {true, instructions.Texts{"AGENTS.md": "old"}},
				"edited":  {true, instructions.Texts{"AGENTS.md": "edited"}},
				"claude":  {true, instructions.Texts{"CLAUDE.md": "edited"}},
				"both":    {true, instructions.Texts{"AGENTS.md": "old", "CLAUDE.md": "old"}},
			}, got)
			present, _ := f.Arm("present")
			require.Equal(t, got["control"], present.At(1).Instructions)
			require.Equal(t, []string{"instructions"}, present.DifferingKeys(f.Arms[0]))
			require.Equal(t, r.mustLoad(minimal).Tasks[0].Workspace, f.Tasks[0].Workspace)
		})
	}
}

func TestAnArmWithoutInstructionsIsStoredAsBefore(t *testing.T) {
	stored, err := json.Marshal(mustLoad(t, minimal+"files: {AGENTS.md: a.md}", files{"a.md": "Some text."}).Arms[0])
	require.NoError(t, err)
	require.NotContains(t, string(stored), "instructions")
	require.NotContains(t, string(stored), "Some text.")
}

func TestMistakesInInstructions(t *testing.T) {
	r := committed(t, files{"evals/tasks/a/task.yaml": pinnedTask, "evals/empty.md": "\n", "evals/a.md": "a"})
	for written, want := range map[string]string{
		"{git: HEAD}":                    "no AGENTS.md, CLAUDE.md or other instruction file at HEAD",
		"{git: gone}":                    `unknown rev "gone"`,
		`{git: ""}`:                      "git is empty",
		"{}":                             `has no "git"`,
		"{rev: HEAD}":                    `unknown key "rev"`,
		"false":                          "write none, the path of a file, or {git: REV}",
		"gone.md":                        "there is no such file",
		"empty.md":                       "empty.md is empty",
		"none\nnotes: CLAUDE.md":         "is also the notes",
		"a.md\nfiles: {AGENTS.md: a.md}": "from both files and instructions",
	} {
		_, err := r.load(minimal + "instructions: " + written)
		require.ErrorContains(t, err, want, written)
		require.Regexp(t, `exp\.yaml:[45]`, err.Error())
	}
	other := committed(t, files{"AGENTS.md": "other"})
	files{"evals/tasks/b/task.yaml": oneTicket + "workspace: {git: " + other.dir + "}"}.write(t, r.dir)
	_, err := r.load(minimal + "instructions: {git: HEAD}")
	require.ErrorContains(t, err, "tasks a and b come from different repositories")
	_, err = load(t, minimal+"instructions: {git: HEAD}", nil)
	require.ErrorContains(t, err, "in no git repository")
}

func TestNoOtherFileChangesAPinnedWorkspace(t *testing.T) {
	const other = someTasks + aModel + "arms: {control: {files: {AGENTS.md: ../AGENTS.md}}}"
	r := committed(t, files{
		"AGENTS.md": "rules", "code": "code", "evals/tasks/a/task.yaml": pinnedTask,
		"evals/other.yaml": other, "evals/tasks/.old/task.yaml": oneTicket, "evals/tasks/.old/fix.patch": "an answer",
	})
	want, err := r.store.Import(t.Context(), filetree.Source{Git: r.dir, Exclude: []string{filepath.Join(r.dir, "evals")}})
	require.NoError(t, err)
	f := r.mustLoad(minimal)
	require.Equal(t, want, f.Tasks[0].Workspace)

	stored := Experiment{Tasks: slices.Clone(f.Tasks)}
	stored.Tasks[0].Workspace, err = r.store.ImportFile("code", []byte("code"), false)
	require.NoError(t, err)
	require.Equal(t, stored.Tasks, f.KeepingWorkspacesOf(stored).Tasks, "an earlier release left AGENTS.md out")
	stored.Tasks[0].Workspace = "another"
	require.Equal(t, want, f.KeepingWorkspacesOf(stored).Tasks[0].Workspace)

	require.NoError(t, os.Remove(filepath.Join(r.dir, "evals/other.yaml")))
	require.NoError(t, os.RemoveAll(filepath.Join(r.dir, "evals/tasks/.old")))
	require.Equal(t, want, r.mustLoad(minimal).Tasks[0].Workspace)
}

func TestInstructionsMayComeFromAnEarlierCommit(t *testing.T) {
	r := committed(t, files{"AGENTS.md": "old", "evals/tasks/a/task.yaml": pinnedTask})
	files{"AGENTS.md": "new"}.write(t, r.dir)
	commitAll(t, r.dir)
	f := r.mustLoad(someTasks + aModel + "arms:\n  control: {instructions: {git: HEAD^1}}\n  proposed: {instructions: {git: HEAD}}")
	require.Equal(t, Instructions{true, instructions.Texts{"AGENTS.md": "old"}}, f.Arms[0].Instructions)
	require.Equal(t, Instructions{true, instructions.Texts{"AGENTS.md": "new"}}, f.Arms[1].Instructions)
}
