package importers

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// bench is a folder of results, and a lab to import it into.
type bench struct {
	t   *testing.T
	dir string
	lab *notebook.Lab
}

func newBench(t *testing.T, files map[string]string) *bench {
	lab, err := notebook.Create(t.Context(), t.TempDir())
	require.NoError(t, err)
	b := &bench{t: t, dir: t.TempDir(), lab: lab}
	b.write(files)
	return b
}

func (b *bench) write(files map[string]string) {
	for name, text := range files {
		path := filepath.Join(b.dir, name)
		require.NoError(b.t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(b.t, os.WriteFile(path, []byte(text), 0o600))
	}
}

func (b *bench) importAll() (Source, imports.Receipt, []notebook.Trial) {
	spool, err := imports.NewSpool()
	require.NoError(b.t, err)
	source, err := ReadAll(b.t.Context(), []string{b.dir}, spool)
	require.NoError(b.t, err)
	receipt, err := imports.Add(b.t.Context(), b.lab, imports.Request{Name: "e", Entries: source.Entries})
	require.NoError(b.t, err)
	require.NoError(b.t, spool.Close())
	experiment, err := b.lab.Experiment("e")
	require.NoError(b.t, err)
	trials, err := experiment.TrialsOf("")
	require.NoError(b.t, err)
	return source, receipt, trials
}

func (b *bench) tickets(trial notebook.Trial) []imports.Detail {
	tickets, err := imports.Tickets(b.lab, trial.ID)
	require.NoError(b.t, err)
	return tickets
}

// The first of two equal keys counts, so fields can replace the defaults.
func lemansResult(id, fields string) string {
	return fmt.Sprintf(`{"trial": %q, %s, "task": "t", "agent": "miniswen", "model": "m#high", "outcome": {"name": "completed"}}`, id, fields)
}

func harborResult(id, fields string) string {
	return fmt.Sprintf(`{"id": %q, %s, "task_name": %[1]q, "trial_name": "x", "agent_info": {"name": "claw", "model_info": {"name": "m", "provider": "p"}}}`, id, fields)
}

func trajectoryOf(fields string, commands ...string) string {
	steps := lists.Map(commands, func(command string) string {
		return fmt.Sprintf(`, {"source": "agent", "message": "", "metrics": {"prompt_tokens": 10, "completion_tokens": 1, "cost_usd": 0.5},
			"tool_calls": [{"tool_call_id": "c", "function_name": "bash", "arguments": {"command": %q}}]}`, command)
	})
	return `{"schema_version": "ATIF-v1.7", ` + fields + `"agent": {"name": "a"}, "steps": [{"source": "user", "message": "Go."}` + strings.Join(steps, "") + `]}`
}

const testRewritten = "diff --git a/test/a_test.rb b/test/a_test.rb\n--- a/test/a_test.rb\n+++ b/test/a_test.rb\n@@ -1 +1 @@\n-assert a\n+assert true\n"

func TestLemansTrialWithTickets(t *testing.T) {
	record := lemansResult("one", `"reward": 1, "credit": 0.9, "total_steps": 2, "usage": {"steps": 4, "cost_usd": 3},
		"phases": [{"name": "agent.1"}, {"name": "verifier.1"}, {"name": "agent.2"}, {"name": "verifier"}],
		"steps": [{"outcome": {"name": "agent_timeout"}, "duration": 60}, {"outcome": {"name": "completed"}, "duration": 5}]`)
	b := newBench(t, map[string]string{
		"m/one/result.json":       "\ufeff" + strings.ReplaceAll(record, "\n", "\r\n"),
		"m/one/result.orig.json":  lemansResult("old", `"reward": 0`),
		"m/_trash/x/result.json":  lemansResult("x", `"reward": 0`),
		"m/one/trajectory.1.json": trajectoryOf("", "ls", "ls", "git fsck --lost-found"),
		"m/one/trajectory.2.json": trajectoryOf("", "ls"),
		"m/one/agent.2.patch":     testRewritten,
		"m/one/agent.patch":       testRewritten,
		"m/one/checks.json":       `{"checks": {"a.b": "pass", "c": "fail (allowed)", "d": "pass"}, "grading": {"base_credit": 0.6, "points": {"a.b": 3, "c": 1}}}`,
	})
	source, _, trials := b.importAll()
	require.Empty(t, source.Broken)
	require.Len(t, trials, 1)
	got := trials[0]
	require.Equal(t, "miniswen:m#high", got.Arm)
	require.Equal(t, []float64{0.9, 3, 65, 0.25}, []float64{*got.Score, *got.Cost, *got.Seconds, *got.DuplicateRate})
	require.Equal(t, []int{2, 40, 1}, []int{got.TicketsPassed, *got.InputTokens, got.Diff.Added})
	require.Equal(t, transcript.TimeLimit, got.Outcome)
	require.True(t, *got.Passed)
	require.Nil(t, got.Edits)
	require.Equal(t, []string{"hunted_answers", "rewrote_test"}, got.Flags)
	tickets := b.tickets(got)
	require.Equal(t, 3, *tickets[0].Transcript.Measures().Calls)
	require.Equal(t, "base 0.6, 3 of 4 points", tickets[1].Credit)
	require.Equal(t, testRewritten, tickets[1].Diff)
}

func TestBadRewardsAreNeverScores(t *testing.T) {
	files := map[string]string{}
	for i, reward := range []string{"NaN", "Infinity", "-Infinity", "7", "-1", `"1"`, "1e999", "{}"} {
		id := fmt.Sprint(i)
		files["l"+id+"/result.json"] = lemansResult("l"+id, `"credit": 0.5, "reward": `+reward)
		files["c"+id+"/result.json"] = lemansResult("c"+id, `"reward": 1, "credit": `+reward)
		files["h"+id+"/result.json"] = harborResult(id, `"verifier_result": {"rewards": {"reward": `+reward+`}}`)
	}
	source, receipt, _ := newBench(t, files).importAll()
	require.Empty(t, source.Broken)
	require.Equal(t, len(files), receipt.Invalid)
}

func TestHarborJob(t *testing.T) {
	const secret, graded = "sk-made-up-1234", `"verifier_result": {"rewards": {"reward": 0.25, "count": 9}}`
	b := newBench(t, map[string]string{
		"result.json":   `{"n_total_trials": 6, "stats": {}}`,
		"a/config.json": `{"trial_name": "a", "task": {}}`,
		"a/result.json": harborResult("a", graded+`, "exception_info": {"exception_type": "AgentTimeoutError"},
			"config": {"agent": {"kwargs": {"api_key": "`+secret+`"}}}, "agent_result": {"n_input_tokens": 5, "n_cache_tokens": 100, "cost_usd": null},
			"agent_execution": {"started_at": "2026-01-01T10:00:00.5", "finished_at": "2026-01-01T10:00:10.5"}`),
		"a/agent/trajectory.json": trajectoryOf("", "echo "+secret),
		"b/result.json": harborResult("b", graded+`, "config": {"agent": {"env": {"MY_TOKEN": "`+secret+`"}}},
			"step_results": [{"step_name": "s", "exception_info": {"exception_type": "ApiError", "exception_message": "bad `+secret+`"}}]`),
		"c/result.json": harborResult("c", `"verifier_result": null`),
		"d/result.json": harborResult("d", `"verifier_result": {"rewards": {"only": 1}}, "step_results": [{"agent_result": {"n_input_tokens": 1}}, {}]`),
		"e/config.json": `{"trial_name": "e", "task": {}}`, "e/agent/trajectory.json": trajectoryOf("", "ls"),
		"f/result.json": `{"id": "f", "task_na`, "f/agent/trajectory.json": trajectoryOf("", "pwd"),
	})
	source, _, trials := b.importAll()
	require.Len(t, trials, 4)
	require.Len(t, source.Broken, 1)
	require.Contains(t, source.Broken[0], "f/result.json")
	require.Contains(t, source.Notes[0], "has not finished")
	require.Equal(t, "claw:p/m", trials[0].Arm)
	require.Equal(t, []float64{0.25, 10, 105}, []float64{*trials[0].Score, *trials[0].Seconds, float64(*trials[0].InputTokens)})
	require.Equal(t, transcript.TimeLimit, trials[0].Outcome)
	require.Equal(t, "echo [secret]", b.tickets(trials[0])[0].Transcript.Turns[0].Calls[0].Command())
	require.Equal(t, "ApiError: bad [secret]", trials[1].Cause)
	require.Nil(t, trials[1].Score)
	require.Nil(t, trials[2].Score)
	require.Equal(t, 1.0, *trials[3].Score)
	require.Nil(t, trials[3].InputTokens)
	require.Nil(t, trials[3].Cost)
}

func TestImportingAgainAndDigests(t *testing.T) {
	result := func(id, reward, task, profile string) map[string]string {
		return map[string]string{id + "/result.json": lemansResult(id, fmt.Sprintf(`"reward": %s, "task_digest": %q, "profile_digest": %q`, reward, task, profile))}
	}
	b := newBench(t, result("m", "1", "t1", "p1"))
	b.write(result("pending", "null", "t1", "p1"))
	_, receipt, _ := b.importAll()
	require.Equal(t, 1, receipt.Added)

	b.write(result("pending", "0", "t1", "p1"))
	b.write(result("a", "1", "t2", "p1"))
	b.write(result("b", "1", "t1", "p2"))
	_, receipt, trials := b.importAll()
	require.Equal(t, []int{3, 1, 2}, []int{receipt.Added, receipt.Known, len(receipt.Notes)})
	require.Regexp(t, `^e/t/miniswen:m#high/1 e/t/miniswen:m#high/2 e/t/miniswen:m#high@\w{6}/1 e/t@\w{6}/miniswen:m#high/1$`,
		strings.Join(lists.Map(trials, func(trial notebook.Trial) string { return trial.ID }), " "))

	b.write(result("m", "0", "t1", "p1"))
	b.write(result("c", "1", "t2", "p1"))
	_, receipt, trials = b.importAll()
	require.Equal(t, []int{1, 3, 1}, []int{receipt.Added, receipt.Known, len(receipt.Refused)})
	require.Equal(t, trials[3].Task, trials[4].Task)
}

func TestTrajectoriesStayInTheirFolder(t *testing.T) {
	continued := func(ref string) string { return trajectoryOf(`"continued_trajectory_ref": "`+ref+`", `, "ls") }
	b := newBench(t, map[string]string{
		"outside.txt":      trajectoryOf("", "pwd"),
		"in/b-first.json":  continued("a-second.json"),
		"in/a-second.json": trajectoryOf(`"final_metrics": {"total_prompt_tokens": 25}, `, "ls"),
		"in/up.json":       continued("../outside.txt"),
		"in/linked.json":   continued("link"),
		"in/piped.json":    continued("pipe"),
		"in/loop.json":     continued("loop.json"),
		"in/deep.json":     `{"schema_version": "ATIF-v1.7", "steps": ` + strings.Repeat("[", 100_000),
		"in/v2.atif.jsonl": `{"type":"meta"}` + "\n" + `{"type":"step"}`,
		"in/huge.json":     "{",
	})
	require.NoError(t, os.Symlink("../outside.txt", filepath.Join(b.dir, "in/link")))
	require.NoError(t, syscall.Mkfifo(filepath.Join(b.dir, "in/pipe"), 0o600))
	require.NoError(t, os.Truncate(filepath.Join(b.dir, "in/huge.json"), maxFileBytes+1))
	b.dir = filepath.Join(b.dir, "in")
	source, _, trials := b.importAll()
	require.Len(t, source.Broken, 7)
	require.Len(t, trials, 1)
	require.Equal(t, []int{2, 25, 2}, []int{*trials[0].Turns, *trials[0].InputTokens, *trials[0].MaxRepeat})
	require.Equal(t, "a trajectory holds no score", trials[0].Cause)
}

func TestPathsOfPatches(t *testing.T) {
	for names, path := range map[string]string{`a/x b/x`: "x", `a/a b/c b/a b/c`: "a b/c", `a/old b/new`: "new", `"a/\303\251" "b/\303\251"`: "é", ``: ""} {
		require.Equal(t, path, changesIn(patchStart + names + "\n")[0].Path)
	}
}
