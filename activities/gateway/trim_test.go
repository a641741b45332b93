package gateway

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

var narrowsAfterTwoCalls = []rules.Rule{{Name: "narrow", When: "calls == 2", Tools: []string{"bash"}}}

func TestEachServersWayOfSayingThatTheContextIsFull(t *testing.T) {
	for _, words := range []string{
		"request (1521 tokens) exceeds the available context size (512 tokens), try increasing it",
		"Context size has been exceeded.",
		"context shift is disabled",
		"Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)",
		"Trying to keep the first 9 tokens when context the overflows. However, the model is loaded with context length of only 8 tokens",
		"This model's maximum context length is 4096 tokens.",
		"the input length exceeds the context length",
	} {
		r := newRig(t, callsLs, status(500, words))
		r.ends(transcript.ContextLimit)
		require.Len(t, r.requests(), 2)
	}
}

func TestATrimmedRequestIsTheSameAfterAResume(t *testing.T) {
	long := `{"command":"` + strings.Repeat("ls;", 100) + `"}`
	anthropicCall := messageStops("tool_use", opensBlock(0, `{"type":"tool_use","id":"a","name":"bash","input":`+long+"}"))
	responsesCall := responseEnds("completed", "", `{"type":"function_call","call_id":"a","name":"bash","arguments":`+rawjson.Encode(long)+"}")
	for api, calls := range map[experiments.API]http.HandlerFunc{
		experiments.OpenAIChat: callsWith("bash", long), experiments.Anthropic: anthropicCall, experiments.OpenAIResponses: responsesCall,
	} {
		t.Run(string(api), func(t *testing.T) {
			full := status(400, "prompt is too long")
			r := rigOn(t, api, calls, calls, calls, calls, full, status(400, "try later"), full)
			r.config.Trim, r.config.Rules = true, narrowsAfterTwoCalls
			require.ErrorContains(t, r.run(t.Context()), "try later")
			r.reopen()
			stored := r.ends(transcript.ContextLimit)
			sent := r.requests()
			require.Equal(t, sent[5], sent[6])
			require.True(t, gjson.Valid(sent[5]))
			last := sent[len(sent)-1]
			require.Equal(t, 1, strings.Count(last, `"prompt"`))
			require.Equal(t, 1, strings.Count(last, `"ok `))
			require.Contains(t, last, turnRemoved)
			require.Equal(t, transcript.Trim{After: 4, Outputs: 3, Turns: 3}, stored.Trimmed())
			require.Len(t, stored.Turns, 4)
		})
	}
}

func TestTrimsShrinkTheHistoryInOrderAndKeepWhatRulesSaid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		turns := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) transcript.Turn {
			output := strings.Repeat("x", rapid.IntRange(0, 900).Draw(t, "output"))
			turn := transcript.Turn{Calls: []transcript.Call{{Tool: "bash", Arguments: lsArguments, Result: &transcript.Result{Output: output}}}}
			if rapid.Bool().Draw(t, "fired") {
				turn.Fired = []transcript.Firing{{Action: transcript.Say, Message: "Decide."}}
			}
			return turn
		}), 1, 30).Draw(t, "turns")
		steps := 0
		for trim, found := nextTrim(turns, transcript.Trim{}); found; trim, found = nextTrim(turns, trim) {
			steps++
			require.Less(t, steps, 20)
			require.Less(t, trim.Turns, len(turns))
			require.True(t, trim.Turns == 0 || trim.Outputs >= len(turns)-1)
			for i, turn := range turns {
				sent, _ := trimmed(turn, i, trim)
				require.Equal(t, turn.Answer(), sent.Answer())
			}
		}
	})
}
