package experiments

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

const (
	oneTicket = "tickets:\n- prompt: Do it.\n  checks: [{name: done, run: true}]\n"
	someTasks = "tasks: tasks/*\n"
	aModel    = "model: {url: http://127.0.0.1:1/v1, id: m}\n"
	anArm     = "arms: {control: }\n"
	minimal   = someTasks + aModel + anArm
	script    = "behaviours:\n- steps: [{say: Done.}]\n"
)

type files map[string]string

func (fs files) write(t testing.TB, dir string) {
	t.Helper()
	for name, text := range fs {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
}

// load loads an experiment with tasks a and b, from a folder whose name looks like a glob.
func load(t *testing.T, text string, more files) (*File, error) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "[x]")
	files{
		"exp.yaml":          text,
		"tasks/a/task.yaml": oneTicket + "tags: [rails]",
		"tasks/b/task.yaml": oneTicket + "- prompt: More.\nsuite: long\nattempts: 2\nbudget: {ticket: {turns: 5}}\nsetup: make",
		"tasks/README.md":   "Not a task.",
	}.write(t, dir)
	more.write(t, dir)
	store, err := filetree.Open(t.TempDir())
	require.NoError(t, err)
	return Load(t.Context(), filepath.Join(dir, "exp.yaml"), store, filepath.Join(dir, "lab"), emptyLab{})
}

type emptyLab struct{}

func (emptyLab) Stored(string) (Experiment, error)                { return Experiment{}, nil }
func (emptyLab) Tasks(Experiment) (map[string]TaskHistory, error) { return nil, nil }
func (emptyLab) MaxBlocks(Experiment) int                         { return 100 }

func mustLoad(t *testing.T, text string, more files) *File {
	t.Helper()
	f, err := load(t, text, more)
	require.NoError(t, err)
	return f
}

func taskNames(f *File) (names []string) {
	for _, task := range f.Tasks {
		names = append(names, task.Name)
	}
	return names
}

func TestDefaults(t *testing.T) {
	f := mustLoad(t, minimal, nil)
	dir := filepath.Dir(f.Sandbox.Hidden[0])
	require.Equal(t, Experiment{
		Name: "exp", Seed: 1, Concurrency: 4, Design: Design{Kind: Fixed, Effect: 0.10}, Control: "control",
		Sandbox: Sandbox{Kind: "auto", Hidden: []string{dir + "/exp.yaml", dir + "/tasks/a", dir + "/tasks/b"}},
		Arms: []Arm{{
			Name: "control", Agent: Builtin, Tools: BuiltinTools, CommandTimeout: 2 * time.Minute,
			Model: Model{API: OpenAIChat, URL: "http://127.0.0.1:1/v1", ID: "m", Patience: 10 * time.Minute},
		}},
		Tasks: f.Tasks,
	}, f.Experiment)
	require.Equal(t, []string{"a", "b"}, taskNames(f))
	require.Equal(t, []int{3, 2}, []int{f.Tasks[0].Attempts, f.Tasks[1].Attempts})
	require.Equal(t, tasks.Budget{TicketTime: 30 * time.Minute, TicketTurns: 200}, f.Tasks[0].Budget)
	require.Equal(t, tasks.Budget{TicketTime: 30 * time.Minute, TicketTurns: 5}, f.Tasks[1].Budget)
}

func TestSettings(t *testing.T) {
	f := mustLoad(t, anArm+`
name: night
question: Does it help?
tasks: [tasks/b/task.yaml, tasks/a/, tasks/*]
attempts: 5
concurrency: 2
seed: 0
model: {url: http://127.0.0.1:1/v1, id: m, price: {input: 0, output: 0}}
sandbox: {kind: none, allow_hosts: [], read_only: data}
budget: {ticket: {time: 90m}, trial: {cost: 60}, experiment: {cost: 500, time: 8h}}
design: {effect: 0.2}
`, files{"data/a": ""})
	require.Equal(t, "night", f.Name)
	require.Equal(t, "Does it help?", f.Question)
	require.Equal(t, []string{"a", "b"}, taskNames(f))
	require.Equal(t, 5, f.Tasks[0].Attempts)
	require.Equal(t, 2, f.Concurrency)
	require.Zero(t, f.Seed)
	require.Equal(t, "none", f.Sandbox.Kind)
	require.Equal(t, []string{filepath.Dir(f.Sandbox.Hidden[0]) + "/data"}, f.Sandbox.ReadOnly)
	require.Equal(t, Budget{Cost: 500, Time: 8 * time.Hour}, f.Budget)
	require.Equal(t, tasks.Budget{TicketTime: 90 * time.Minute, TicketTurns: 200, TrialCost: 60}, f.Tasks[0].Budget)
	require.Equal(t, Design{Kind: Fixed, Effect: 0.2}, f.Design)
	require.Equal(t, &Price{}, f.Arms[0].Model.Price)
}

func TestArmsInherit(t *testing.T) {
	f := mustLoad(t, someTasks+aModel+`
prompt: {system: Be brief.}
notes: ./NOTES.md
arms:
  no:
  child:
    extends: parent
    notes: ""
    prompt: {system: "", append: b}
  parent:
    tools: [edit, bash]
    command_timeout: 5s
    prompt: {prepend: {file: p.md}, append: a}
  answers: {agent: oracle}
`, files{"p.md": "\uFEFFone\r\ntwo\r\n"})
	require.Equal(t, "no", f.Control)
	control, answers, child, parent := f.Arms[0], f.Arms[1], f.Arms[2], f.Arms[3]
	require.Equal(t, Prompt{System: "Be brief."}, control.Prompt)
	require.Equal(t, Oracle, answers.Agent)
	require.Zero(t, answers.Model)
	require.Equal(t, Prompt{System: "Be brief.", Prepend: "one\ntwo", Append: "a"}, parent.Prompt)
	require.Equal(t, []string{"bash", "edit"}, child.Tools)
	require.Equal(t, 5*time.Second, child.CommandTimeout)
	require.Equal(t, []string{
		`notes: "NOTES.md" -> (unset)`,
		`prompt.append: "a" -> "b"`,
		`prompt.system: "Be brief." -> (unset)`,
	}, Differences(parent, child))
}

func TestKeyAndPriceStayWithTheirModel(t *testing.T) {
	f := mustLoad(t, someTasks+`
model: {url: http://127.0.0.1:1/v1, id: m, key_env: MY_KEY, price: {input: 1, output: 2}, max_tokens: 9}
arms:
  a: {model: {url: http://127.0.0.1:1/v1/, temperature: 0}}
  b: {model: {id: other}}
  c: {model: {url: http://127.0.0.1:2/v1}}
  d: {model: {api: scripted, script: s.yaml}}
  e: {model: {key_env: OTHER_KEY, patience: 1h, price: {input: 0, output: 0}}}
  control:
`, files{"s.yaml": "\uFEFF" + strings.ReplaceAll(script, "\n", "\r\n")})
	require.Equal(t, "control", f.Control)
	const url, patience = "http://127.0.0.1:1/v1", 10 * time.Minute
	for i, want := range []Model{
		{API: OpenAIChat, URL: url, ID: "m", KeyEnv: "MY_KEY", Price: &Price{Input: 1, Output: 2}, Temperature: new(0.0)},
		{API: OpenAIChat, URL: url, ID: "other", KeyEnv: "MY_KEY"},
		{API: OpenAIChat, URL: "http://127.0.0.1:2/v1", ID: "m"},
		{API: Scripted, Script: script},
	} {
		want.MaxTokens, want.Patience = 9, patience
		require.Equal(t, want, f.Arms[i+1].Model)
	}
	require.Equal(t, f.Arms[0].Digest(), f.Arms[5].Digest())
	require.Empty(t, Differences(f.Arms[0], f.Arms[5]))
}

func TestWhere(t *testing.T) {
	for where, want := range map[string][]string{
		`"rails" in tags`:                   {"a"},
		`tickets > 1 && suite == "long"`:    {"b"},
		`name matches "^[ab]$" || name==""`: {"a", "b"},
	} {
		f := mustLoad(t, minimal+"where: '"+where+"'", nil)
		require.Equal(t, want, taskNames(f))
		require.Len(t, f.Sandbox.Hidden, 3)
	}
}

func TestMistakes(t *testing.T) {
	arms := func(text string) string { return someTasks + aModel + "arms:\n" + text }
	model := func(keys string) string { return someTasks + anArm + "model: {" + keys + "}" }
	taskList := func(items string) string { return aModel + anArm + "tasks:\n" + items }
	for _, c := range []struct{ text, want string }{
		{minimal + "atempts: 2", `exp.yaml:4: unknown key "atempts"; did you mean "attempts"?`},
		{minimal + "attempts: 0", `:4: attempts cannot be "0"`},
		{minimal + "name: ../x", `:4: "../x" cannot be a name`},
		{minimal + "design: {kind: adaptive}", `:4: kind cannot be "adaptive"`},
		{minimal + "design: {spoon: true}", `:4: unknown key "spoon"`},
		{minimal + "sandbox: {allow_hosts: [a/b]}", `:4: "a/b" cannot be allowed`},
		{minimal + "sandbox: {read_only: [gone]}", `:4: "gone" is not a folder`},
		{minimal + "notes: ../n.md", `:4: notes cannot be "../n.md"`},
		{minimal + "notes: true", `:4: notes cannot be "true"`},
		{minimal + "tools: []", `:4: with no tools`},
		{minimal + "tools: [bash, reed]", `:4: there is no tool "reed"; did you mean "read"?`},
		{minimal + "budget: {ticket: {time: 90}}", `:4: time cannot be "90"; add a unit`},
		{minimal + "budget: {trial: {cost: 1}}", `:4: a dollar budget needs a price, and arm "control" has none`},
		{minimal + "budget: {experiment: {cost: 1}}", `:4: a dollar budget needs a price`},
		{minimal + `where: 'tickets > 0 && tag == "a"'`, `:4: where, at column 24: unknown name tag`},
		{minimal + `where: tickets == "two"`, `:4: where, at column 16: invalid operation`},
		{minimal + `where: name`, `:4: where, at column 8: this is not true or false`},
		{minimal + `where: tags[3] == "a"`, `:4: where, at column`},
		{minimal + `where: tickets > 5`, `:4: where selects no task out of 2`},
		{someTasks + aModel, `:1: the experiment has no arms`},
		{arms(""), `:3: the experiment has no arms`},
		{arms("  a: {rulez: []}"), `:4: unknown key "rulez"`},
		{arms("  a/b:"), `:4: "a/b" cannot be a name`},
		{arms("  a:\n  A:"), `:5: arms "a" and "A" differ only by case`},
		{arms("  control:\n  b: {extends: contrl}\n  c:"), `:5: there is no arm "contrl" to extend; did you mean "control"?`},
		{arms("  a: {extends: b}\n  b: {extends: a}"), `:5: arms extend each other in a circle (a -> b -> a)`},
		{arms("  a: {extends: a}"), `(a -> a)`},
		{arms("  a:\n    prompt:\n      append:"), `:6: append has no value`},
		{arms("  a:\n    prompt: {append: {file: gone.md}}"), `exp.yaml:5: `},
		{arms("  a:\n    prompt: {append: {file: blank.md}}"), `:5: blank.md is empty`},
		{someTasks + anArm, `:2: arm "control" has no model`},
		{someTasks + anArm + "model: qwen", `:3: a model's short name is`},
		{model("id: m"), `:3: the model of arm "control" has no url`},
		{model("url: http://127.0.0.1:1"), `:3: the model of arm "control" has no id`},
		{model("url: 127.0.0.1:1"), `:3: url is not an http or https address`},
		{model("url: http://127.0.0.1:1/v1/chat/completions"), `:3: url is the server's base address`},
		{model("url: 'http://me:SECRET@127.0.0.1:1'"), `:3: url has credentials`},
		{model("url: 'http://127.0.0.1:1?key=SECRET'"), `:3: url has credentials`},
		{model("url: 'http://me:SECRET/x@127.0.0.1'"), `:3: url is not an http`},
		{model("key_env: sk-SECRET"), `:3: key_env takes the name`},
		{model("key_env: abc_SECRET0123456789abcdef"), `:3: key_env takes the name`},
		{model("price: {input: 1}"), `:3: price has no "output"`},
		{model("api: gemini"), `:3: api cannot be "gemini"`},
		{model("script: blank.md"), `:3: only a scripted model has a script`},
		{model("api: scripted"), `:3: the scripted model of arm "control" has no script`},
		{model("api: scripted, url: http://127.0.0.1:1"), `:3: a scripted model has no url`},
		{model("api: scripted, script: blank.md"), `blank.md:1: the file is empty`},
		{aModel + anArm, `:1: the experiment has no tasks`},
		{taskList("- tasks/a\n- tasks/gone"), `:5: there is no task at "tasks/gone"`},
		{taskList("- gone/*"), `:4: there is no task at "gone/*"`},
		{taskList("- tasks"), `:4: "tasks" has no task.yaml`},
		{taskList("- tasks/**"), `:4: "**" is not a pattern`},
		{taskList("- typo/*"), `task.yml would be passed over`},
		{taskList("- tasks/*\n- more/A"), `more/A have the same name`},
		{taskList("- more/paid"), `paid/task.yaml:4: a dollar budget needs a price`},
	} {
		t.Run(c.want, func(t *testing.T) {
			_, err := load(t, c.text, files{
				"blank.md": "\n", "typo/a/task.yml": oneTicket, "more/A/task.yaml": oneTicket,
				"more/paid/task.yaml": oneTicket + "budget: {trial: {cost: 1}}",
			})
			require.ErrorContains(t, err, c.want)
			located, ok := errors.AsType[*configfile.Error](err)
			require.True(t, ok)
			require.NotContains(t, located.Message, "SECRET")
		})
	}
}

func TestLaterErrors(t *testing.T) {
	f := mustLoad(t, someTasks+`model:
  id: m
  url: http://127.0.0.1:1
  key_env: MY_KEY
arms:
  control:
  other: {model: {url: http://127.0.0.1:2}}
`, nil)
	refused := errors.New("connection refused")
	require.ErrorContains(t, f.ModelError("control", refused), "exp.yaml:4: connection refused")
	require.ErrorIs(t, f.ModelError("control", refused), refused)
	require.ErrorContains(t, f.ModelError("control", errors.New("MY_KEY is not set")), "exp.yaml:5: ")
	require.ErrorContains(t, f.ModelError("other", refused), "exp.yaml:8: ")
	require.ErrorContains(t, f.TaskError("b", []string{"setup"}, errors.New("exit 2")), "b/task.yaml:8: exit 2")
	require.ErrorContains(t, f.TaskError("gone", nil, errors.New("exit 2")), "exp.yaml:1: task gone: exit 2")
}
