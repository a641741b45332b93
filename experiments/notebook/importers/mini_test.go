package importers

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const (
	miniCommand  = "```bash\\nls\\n```"
	miniMessages = `[{"role":"system","content":"Be brief."},{"role":"user","content":[{"type":"text","text":"List."}]},
		{"role":"assistant","content":"` + miniCommand + miniCommand + `"},{"role":"user","content":"One action."},
		{"role":"assistant","content":"` + miniCommand + `"},{"role":"user","content":"<returncode>2</returncode>"},{"role":"user","content":""}]`
	miniOne = `{"info":{"exit_status":"LimitsExceeded","model_stats":{"instance_cost":0.0},"config":{"agent":{"step_limit":2}}},
		"messages":` + miniMessages + `,"trajectory_format":"mini-swe-agent-1"}`
	miniTwo = `{"instance_id":"app-1","trajectory_format":"mini-swe-agent-1.1","info":{"mini_version":"2.0.0","exit_status":"Submitted",
		"submission":"diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+b\n","model_stats":{"instance_cost":0.75},"config":{"model":{"model_name":"lab/m"}}},
		"messages":[{"role":"user","content":"Fix."},
		{"role":"assistant","content":null,"extra":{"timestamp":1700000000,"cost":0.25,"actions":[{"command":"ls","tool_call_id":"a"},{"command":"ls","tool_call_id":"b"}],
			"response":{"usage":{"prompt_tokens":10,"completion_tokens":1,"prompt_tokens_details":{"cached_tokens":4}}}}},
		{"role":"tool","content":"one","extra":{"returncode":0}},{"role":"tool","content":"two","extra":{"returncode":1}},
		{"role":"user","content":"Call a tool.","extra":{"interrupt_type":"FormatError","cost":0.25,"response":{"usage":{"prompt_tokens":20,"completion_tokens":2}}}},
		{"object":"response","output":[{"type":"message","content":[{"type":"output_text","text":"Done."}]}],"usage":{"input_tokens":30,"output_tokens":3},
			"extra":{"timestamp":1700000009,"cost":0.25,"actions":[{"command":"submit"}]}},
		{"role":"exit","content":"diff","extra":{"exit_status":"Submitted"}}]}`
)

func TestMiniCommandsInText(t *testing.T) {
	for content, outcome := range map[string]transcript.Outcome{miniOne: transcript.TurnLimit, miniMessages: ""} {
		trials, _ := handed(t, "hello.traj.json", content)
		got, converter := trials[0], trials[0].tickets[0].transcript
		require.Equal(t, []string{"hello", "List.", "One action."}, []string{got.Task, converter.Prompt, converter.Turns[0].Correction})
		require.Equal(t, []int{2, 1, 1, 2}, []int{*got.Turns, *got.Calls, got.FormatFaults, converter.Turns[1].Calls[0].Result.ExitCode})
		require.Equal(t, outcome, converter.Outcome)
		require.Equal(t, []*float64{nil, nil, nil}, []*float64{got.Score, got.Cost, got.Seconds})
		require.Nil(t, got.InputTokens)
	}
}

func TestMiniCallsAreUnknownWithAPatternThatGoLacks(t *testing.T) {
	trials, _ := handed(t, "a.json", strings.Replace(miniOne, `"step_limit"`, `"action_regex":"(?<=run )(.*)","step_limit"`, 1))
	require.Nil(t, trials[0].Calls)
}

func TestMiniListedCommands(t *testing.T) {
	trials, _ := handed(t, "a.json", miniTwo)
	got, converter := trials[0], trials[0].tickets[0].transcript
	require.Equal(t, []string{"app-1", "mini-swe-agent:lab/m", "Done."}, []string{got.Task, got.Arm, converter.Turns[2].Text})
	require.Equal(t, []int{3, 3, 2, 1, 60, 6, 4}, []int{*got.Turns, *got.Calls, *got.MaxRepeat, got.FormatFaults, *got.InputTokens, *got.OutputTokens, got.CacheReadTokens})
	require.Equal(t, []float64{0.75, 9}, []float64{*got.Cost, *got.Seconds})
	require.Equal(t, &transcript.Result{Output: "two", ExitCode: 1}, converter.Turns[0].Calls[1].Result)
	require.Equal(t, transcript.Finished, converter.Outcome)
	require.NotNil(t, got.Diff)
	require.Nil(t, got.Score)

	_, f := handed(t, "a.json", miniTwo[:500])
	require.ErrorContains(t, f.faults[0], "cut short")
}
