package lemans

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/hostlist"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

type files map[string]string

const (
	imageOnly = "environment: {image: ruby}\n"
	twoSteps  = "---\nmultistep: true\n---\nShared.\n---\nOne.\n---\nTwo.\n"
)

func write(t *testing.T, content files) {
	t.Helper()
	for name, text := range content {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o644))
	}
}

// enterBench makes a bench with the task tasks/t the working folder.
func enterBench(t *testing.T, more files) {
	t.Helper()
	t.Chdir(t.TempDir())
	all := files{"bench.yml": imageOnly, "tasks/t/instruction.md": "Do it.\n", "tasks/t/verification_test.rb": "final"}
	maps.Copy(all, more)
	write(t, all)
}

func load(t *testing.T, variant string, more files) *tasks.File {
	t.Helper()
	enterBench(t, more)
	file, err := Format{}.Read("tasks/t", variant)
	require.NoError(t, err)
	return file
}

func sources(step tasks.Step) []string {
	return lists.Map(step.Files, func(files tasks.Placement) string { return files.From + ">" + files.At })
}

func TestDefaults(t *testing.T) {
	file := load(t, "", files{"bench.yml": "# nothing\n", "environment/Dockerfile": "FROM ruby"})
	require.Empty(t, file.Warnings)
	require.Equal(t, tasks.Budget{TicketTime: 30 * time.Minute, TicketTurns: 100, CommandTime: 5 * time.Minute}, file.Task.Budget)
	require.Equal(t, tasks.Network{Setup: public, Agent: public}, file.Task.Network)
	require.Equal(t, tasks.Container{Dockerfile: "Dockerfile", Workdir: "/app", Limits: tasks.Limits{CPUs: 2, Memory: 2 << 30}, BuildTimeout: 10 * time.Minute}, file.Task.Container)

	bench, err := Format{}.Bench(".")
	require.NoError(t, err)
	require.Equal(t, [][]string{{"tasks/t"}, {"builtin"}, {defaultModel}, {"bash"}}, [][]string{bench.Tasks, {bench.Agent}, bench.Models, bench.Tools})
}

const parentBench = `
environment: {dockerfile: docker/Base, resources: {cpus: 4, memory: 1.5gb}, setup: [legacy]}
setup: {files: [[seed.sql, db.sql]], commands: [parent]}
agent:
  name: miniswen-installed
  model: [a/b, "c/d#high"]
  timeout: 1.5 h
  cost_limit: 60.0
  environment: {network: {mode: allowlist, hosts: [B.example, 192.0.2.0/24]}}
verifier: {preverify: own-suite, restore: [test/, bin]}
`

func heir(t *testing.T, settings string) tasks.Task {
	t.Helper()
	return load(t, "", files{"bench.yml": parentBench, "docker/Base": "FROM ruby", "seed.sql": "", "tasks/t/bench.yml": settings}).Task
}

func TestAbsentKeysAreInheritedFromWhereTheyWereDeclared(t *testing.T) {
	task := heir(t, "agent: {step_limit: 7}\nsetup: {commands: [child]}")
	require.Equal(t, tasks.Budget{TicketTime: 90 * time.Minute, TicketTurns: 7, TrialCost: 60, CommandTime: 5 * time.Minute}, task.Budget)
	require.Equal(t, tasks.Container{Dockerfile: "Base", Workdir: "/app", Limits: tasks.Limits{CPUs: 4, Memory: 1536 << 20}, BuildTimeout: 10 * time.Minute}, task.Container)
	require.Equal(t, hostlist.List{"192.0.2.0/24", "b.example"}, task.Network.Agent)
	require.Equal(t, []string{"bin", "test"}, task.Restore)
	require.Equal(t, []string{"seed.sql>/lemans/setup/db.sql"}, sources(task.Prepare[0]))
	require.Regexp(t, `^bash -c 'legacy'.*\nbash -c 'child'.*\n$`, task.Prepare[0].Run)
	require.Contains(t, task.Tickets[0].Verifier.Run, "own-suite")
}

func TestNullAndListsReplace(t *testing.T) {
	task := heir(t, `
environment: {image: "ruby:3.4", dockerfile: ~, resources: ~}
setup: [child]
agent: {cost_limit: ~, environment: {network: {mode: none, hosts: ~}}}
verifier: {preverify: ~, restore: []}`)
	require.Equal(t, tasks.Container{Image: "ruby:3.4", Workdir: "/app", Limits: tasks.Limits{CPUs: 2, Memory: 2 << 30}, BuildTimeout: 10 * time.Minute}, task.Container)
	require.Equal(t, hostlist.List{}, task.Network.Agent)
	require.Zero(t, task.Budget.TrialCost)
	require.Empty(t, task.Restore)
	require.Empty(t, task.Prepare[0].Files)
	require.NotContains(t, task.Tickets[0].Verifier.Run, "own-suite")
	require.Equal(t, "Base", heir(t, imageOnly).Container.Dockerfile, "an image loses to an inherited Dockerfile")
}

func TestABenchMayBorrowAnothersTasks(t *testing.T) {
	enterBench(t, files{"quick/bench.yaml": "inherit_from: ..\ntasks: ../tasks\nagent: {step_limit: 3}", "quick/bench.yml": "unread"})
	bench, err := Format{}.Bench("quick")
	require.NoError(t, err)
	file, err := bench.Format.Read(bench.Tasks[0], "")
	require.NoError(t, err)
	require.Equal(t, 3, file.Task.Budget.TicketTurns)
	require.Equal(t, "ruby", file.Task.Container.Image)
}

func TestImageChoice(t *testing.T) {
	bench := files{"bench.yml": "environment: {image: ruby, profiles: {p: {dockerfile: d/Profile}}}", "d/Profile": "", "tasks/t/bench.yml": "version: 2"}
	require.Equal(t, "ruby", load(t, "", bench).Task.Container.Image)
	bench["tasks/t/instruction.md"], bench["d/Dockerfile.v"] = "---\nenvironment: p\n---\nDo it.", ""
	require.Equal(t, "Profile", load(t, "", bench).Task.Container.Dockerfile)
	require.Equal(t, "Dockerfile.v", load(t, "v", bench).Task.Container.Dockerfile)
	require.Equal(t, "Dockerfile", load(t, "", files{"tasks/t/environment/Dockerfile": ""}).Task.Container.Dockerfile)
}

func TestFrontMatterHoweverItWasSaved(t *testing.T) {
	const text = "---\nname: other\ntags: solo\nmultistep: yes\nrestore: ~\nsetup: own\n---\n\nShared.\n--- \t\nOne.\n\n---\nTwo.\n---\n"
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), "\n" + strings.TrimSpace(text)} {
		task := load(t, "", files{"bench.yml": imageOnly + "setup: shared\nverifier: {restore: test}", "tasks/t/instruction.md": saved}).Task
		require.Equal(t, []string{"other", "solo"}, append([]string{task.Name}, task.Tags...))
		require.Equal(t, []string{"Shared.\n\nOne.\n", "Shared.\n\nTwo.\n"}, lists.Map(task.Tickets, func(t tasks.Ticket) string { return t.Prompt }))
		require.Empty(t, task.Restore)
		require.Regexp(t, `(?s)'shared'.*'own'`, task.Boot[0].Run)
	}
	require.Equal(t, "a\n---\nb", load(t, "", files{"tasks/t/instruction.md": "---\n---\na\n---\nb"}).Task.Tickets[0].Prompt)
}

func TestEachTicketSeesOnlyItsOwnText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"a", " b ", "\n", "----", "--- x", " ---", "\t", "é"}
	for range 200 {
		var pieces, want []string
		for i := range 3 + random.IntN(5) {
			piece := fmt.Sprint("piece", i)
			for range random.IntN(8) {
				piece += words[random.IntN(len(words))]
			}
			pieces = append(pieces, piece)
			want = append(want, strings.TrimSpace(pieces[0])+"\n\n"+strings.TrimSpace(piece)+"\n")
		}
		got, err := instruction{body: strings.Join(pieces, "\n---\n")}.prompts(true, "")
		require.NoError(t, err)
		require.Equal(t, want[1:], got)
	}
}

func TestGatesGetTheirOwnFiles(t *testing.T) {
	tickets := load(t, "", files{
		"tasks/t/instruction.md": twoSteps + "---\nThree.\n---\nFour.\n", "verification/shared.rb": "",
		"tasks/t/tests/helper.rb": "", "tasks/t/tests/test.sh": "", "tasks/t/tests/verification_test.1.rb": "", "tasks/t/tests.3/verify": "",
	}).Task.Tickets
	support := []string{">/tests/eport-lemans.rb", ">/tests/lemans_minitest_reporter.rb"}
	with := func(own ...string) []string {
		return append(append([]string{"verification>/tests", "tasks/t/tests>/tests"}, own...), support...)
	}
	require.Equal(t, with("tasks/t/tests/verification_test.1.rb>/tests/verification_test.rb"), sources(tickets[0].Verifier.Step))
	require.Equal(t, []string{"tasks/t/tests/test.sh", "tasks/t/tests/verification_test.1.rb"}, tickets[0].Verifier.Files[1].Except)
	require.Nil(t, tickets[1].Verifier)
	require.Equal(t, with("tasks/t/tests.3>/tests", "tasks/t/tests.3/verify>/tests/verify"), sources(tickets[2].Verifier.Step))
	require.True(t, tickets[2].Verifier.Files[3].Executable)
	require.Contains(t, tickets[2].Verifier.Run, "\n/tests/verify\n")
	require.Equal(t, with("tasks/t/verification_test.rb>/tests/verification_test.rb"), sources(tickets[3].Verifier.Step))
	require.Equal(t, []string{"tasks/t/tests/verification_test.1.rb"}, tickets[3].Verifier.Files[1].Except)
}

func TestSolutions(t *testing.T) {
	lone := load(t, "", files{"tasks/t/instruction.md": twoSteps, "tasks/t/solution.patch": "all"}).Task.Tickets
	require.Equal(t, []string{"all", "true"}, []string{lone[0].Solution, lone[1].Solve.Run})

	each := load(t, "", files{
		"tasks/t/instruction.md": twoSteps, "tasks/t/solve.1.sh": "", "tasks/t/solution.1.patch": "",
		"tasks/t/solution.2/solution.patch": "folder", "tasks/t/solution.2.patch": "loses",
	}).Task.Tickets
	require.Equal(t, "bash /solution/solve.sh", each[0].Solve.Run)
	require.Equal(t, []string{"tasks/t/solution.1.patch>/solution/solution.patch", "tasks/t/solve.1.sh>/solution/solve.sh"}, sources(*each[0].Solve))
	require.Equal(t, "folder", each[1].Solution)
}

func TestVariants(t *testing.T) {
	content := files{
		"tasks/t/instruction.md":    strings.Replace(twoSteps, "true", "true\nsetup: {commands: own, variants: {v: varied}}", 1),
		"tasks/t/instruction+v.md":  "Added.\n",
		"tasks/t/environment.patch": "", "tasks/t/environment+v.patch": "",
		"tasks/t/solution.1.patch": "1", "tasks/t/solution+v.1.patch": "+", "tasks/t/solution.2.patch": "2", "tasks/t/solution.v.2.patch": "other",
	}
	plain, varied := load(t, "", content).Task, load(t, "v", content).Task
	require.Equal(t, []string{"1", "2"}, plain.Solutions())
	require.Len(t, plain.Prepare[0].Files, 1)
	require.NotContains(t, plain.Prepare[1].Run, "varied")

	require.Equal(t, "t+v", varied.Name)
	require.Equal(t, []string{"1+", "other"}, varied.Solutions())
	require.Equal(t, "Shared.\n\nAdded.\n\nTwo.\n", varied.Tickets[1].Prompt)
	require.Equal(t, []string{"tasks/t/environment.patch>/lemans/0.patch", "tasks/t/environment+v.patch>/lemans/1.patch"}, sources(varied.Prepare[0]))
	require.Regexp(t, `(?s)'own'.*'varied'`, varied.Prepare[1].Run)
	require.Contains(t, varied.Tickets[1].Verifier.Env, tasks.Variable{Name: "LEMANS_TASK_VARIANT", Value: "v"})
}
