package atif

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func read(t *testing.T, text string, others map[string]string) Run {
	run, err := Read("t.json", gjson.Parse(text), func(name string) (gjson.Result, error) {
		if others[name] == "" {
			return gjson.Result{}, fs.ErrNotExist
		}
		return gjson.Parse(others[name]), nil
	})
	require.NoError(t, err)
	return run
}

func document(steps string) string {
	return `{"schema_version": "ATIF-v1.2", "steps": [` + steps + `]}`
}

func TestResultsInTheNextStepAndUncachedPrompts(t *testing.T) {
	run := read(t, document(`
		{"source": "user", "message": [{"type": "text", "text": "Look"}, {"type": "image", "source": {"path": "a.png"}}], "timestamp": "2026-01-01T10:00:00"},
		{"source": "agent", "is_copied_context": true, "tool_calls": [{"function_name": "exec", "arguments": {"command": "ls"}}]},
		{"source": "agent", "timestamp": "2026-01-01T10:00:01", "metrics": {"prompt_tokens": 5, "cached_tokens": 95, "completion_tokens": 1, "cost_usd": 0},
		 "tool_calls": [{"tool_call_id": "c", "function_name": "exec", "arguments": {"command": "ls"}}]},
		{"source": "agent", "llm_call_count": 0, "timestamp": "2026-01-01T10:00:03", "observation": {"results": [{"content": "no"}]}, "extra": {"exec_exit_code": 2}}`), nil)
	m := run.Transcript.Measures()
	require.Equal(t, "Look\n[image]", run.Transcript.Prompt)
	require.Equal(t, []int{1, 1, 100}, []int{*m.Turns, *m.Calls, *m.InputTokens})
	require.Equal(t, &transcript.Result{Output: "no", ExitCode: 2, At: 3 * time.Second}, run.Transcript.Turns[0].Calls[0].Result)
	require.Nil(t, m.Cost)
	require.Nil(t, m.Edits)
}

func TestCommandsInTheTextLeaveRepetitionUnknown(t *testing.T) {
	m := read(t, document(`{"source": "agent", "message": "run ls", "observation": {"results": [{"content": "a"}]}}, {"source": "agent"}`), nil).Transcript.Measures()
	require.Equal(t, transcript.Measures{Turns: new(2)}, m)
}

func TestSubagentsArePaidForButAreNoTurns(t *testing.T) {
	const paid = `{"source": "agent", "metrics": {"cost_usd": 1}}`
	run := read(t, document(paid+`, {"source": "system", "observation": {"results": [
		{"subagent_trajectory_ref": {"trajectory_path": "sub.json"}},
		{"subagent_trajectory_ref": [{"trajectory_path": "sub.json"}, {"trajectory_path": "gone.json"}, {"trajectory_path": "../up.json"}, {"session_id": "s"}]}]}}`),
		map[string]string{"sub.json": document(paid), "../up.json": document(paid)})
	require.Len(t, run.Transcript.Turns, 1)
	require.Equal(t, 2.0, *run.Totals.Cost)
	require.Equal(t, []string{"gone.json"}, run.Missing)
	require.Len(t, run.Faults, 1)
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		turns := make([]transcript.Turn, random.IntN(6))
		for i := range turns {
			turns[i] = randomTurn(random, time.Duration(i+1))
		}
		before := transcript.FromTurns("Go.", turns, transcript.Stopped, transcript.Gaps{})
		before.AddSideTurns([]transcript.SideTurn{{Conversation: "title", After: len(turns), Turn: randomTurn(random, 1)}})
		text, err := json.MarshalIndent(From(before, before.Measures(), Label{Trial: "t", Ticket: 1}, Agent{}), "", " ")
		require.NoError(t, err)
		after := read(t, string(text), nil).Transcript
		require.Equal(t, before.Turns, after.Turns)
		require.Equal(t, before.SideTurns, after.SideTurns)
		require.Equal(t, before.Measures(), after.Measures())
	}
}

func randomTurn(random *rand.Rand, at time.Duration) transcript.Turn {
	turn := transcript.Turn{Text: "é\n", At: at}
	if random.IntN(5) > 0 {
		turn.Charge = transcript.Charge{Usage: &transcript.Usage{Input: random.IntN(99), CacheRead: 9, CacheWrite: 2}, Cost: new(float64(random.IntN(2)))}
	}
	for i := range random.IntN(3) {
		call := transcript.Call{ID: fmt.Sprint(i), Tool: "bash", Arguments: fmt.Sprintf(`{"command":"ls %d"}`, random.IntN(2))}
		switch random.IntN(4) {
		case 0:
			call.Arguments, call.Malformed, call.Result = []string{`{"cut`, ``, `{}`, `[]`}[random.IntN(4)], true, &transcript.Result{Output: "Again."}
		case 1, 2:
			call.Result = &transcript.Result{Output: "out", ExitCode: 1, Changed: []string{"a"}, At: at}
		}
		turn.Calls = append(turn.Calls, call)
	}
	if random.IntN(3) == 0 {
		turn.Fired = []transcript.Firing{{Rule: "nudge", Action: transcript.Say, Message: "Edit."}}
	}
	return turn
}
