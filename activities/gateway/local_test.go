package gateway

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/chat"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

const (
	lsArguments = `{"command":"ls"}`
	lsHermes    = `<tool_call>{"name":"bash","arguments":{"command":"ls"}}</tool_call>`
	lsInTags    = "<function=bash>\n<parameter=command>ls</parameter>\n</function>"
)

func inContent(text string) string { return `"content":` + rawjson.Encode(text) }

func callsWith(name, arguments string) http.HandlerFunc {
	return streams("stop", call("a", name, arguments))
}

func TestCallsWithOneMeaningAreRunAndCounted(t *testing.T) {
	for kind, answers := range map[transcript.Fault][]http.HandlerFunc{
		transcript.CallInText: {
			streams("stop", inContent(lsHermes[:9]), inContent(lsHermes[9:])),
			streams("tool_calls", inContent("Looking.\n"+lsInTags)),
			streams("stop", inContent("Not <function=x>.\n</think>\n"+`{"name":"bash","parameters":{"command":"ls"}}`)),
		},
		transcript.CallInReasoning: {
			streams("stop", `"reasoning_content":`+rawjson.Encode("Let me look.\n"+lsHermes)),
			streams("stop", inContent("<think>Let me look.\n"+lsHermes+"</think>")),
		},
		transcript.BadToolName: {
			callsWith("functions.bash:0", lsArguments), callsWith("bash<|channel|>commentary", lsArguments),
			callsWith(" Bash\n", lsArguments), callsWith("bashbash", lsArguments),
		},
		transcript.BadEncoding: {
			streams("stop", `"tool_calls":[{"id":1,"function":{"name":"bash","arguments":{"command":"ls"}}}]`),
			callsWith("bash", rawjson.Encode(lsArguments)), callsWith("bash", `{"command":"ls",}`),
			callsWith("bash", `{"name":"bash","arguments":{"command":"ls"}}`),
			streams("stop", call("a", "bash", `{"comm`), call("a", "bash", `{"command":"l`), call("a", "bash", lsArguments)),
			streams("stop", call("a", "bash", "{}"), call("a", "bash", lsArguments)),
			streams("stop", call("a", "bash", lsArguments), call("a", "bash", lsArguments)),
		},
		transcript.BadArgument: {callsWith("bash", `{"command":"ls","lines":""}`)},
		transcript.BadCallID:   {streams("stop", call("", "bash", `{"comm`), call("", "bash", `and":"ls"}`))},
	} {
		for i, answer := range answers {
			t.Run(fmt.Sprint(kind, i), func(t *testing.T) {
				r := newRig(t, answer, done)
				stored := r.ends(transcript.Finished)
				require.Equal(t, transcript.Faults{kind: 1}, stored.Measures().FaultsRecovered)
				require.Nil(t, stored.Measures().FaultsCorrected)
				require.True(t, stored.Turns[0].Calls[0].Begun)
				sent := gjson.Get(r.requests()[1], "messages.2")
				require.Equal(t, `[{"name":"bash","arguments":"{\"command\":\"ls\"}"}]`, sent.Get("tool_calls.#.function").Raw)
				require.NotContains(t, sent.Get("content").Str, "command")
			})
		}
	}
}

func TestValuesTakeTheirParametersTypes(t *testing.T) {
	for written, want := range map[string]string{
		`{"command":"ls","lines":" 5"}`: `{"command":"ls","lines":5}`, `{"command":true,"lines":5.0}`: `{"command":"true","lines":5}`,
		`{"command":1.50}`: `{"command":"1.50"}`, `{"command":"ls","lines":"NaN"}`: "", `{"command":"ls","command":"pwd"}`: "",
	} {
		got, fault, _ := testTools[0].repair(written)
		require.Equal(t, want, got)
		require.Equal(t, transcript.BadArgument, fault)
	}
}

func TestPiecesOfAStreamFindTheirCalls(t *testing.T) {
	const pwd = `{"command":"pwd"}`
	for name, c := range map[string]struct {
		body string
		want []string
	}{
		"one index":        {delta(call("a", "bash", lsArguments)) + delta(call("b", "bash", pwd)), []string{lsArguments, pwd}},
		"one id":           {delta(call("a", "bash", lsArguments)) + delta(call("a", "bash", pwd)), []string{lsArguments, pwd}},
		"an id each piece": {delta(call("a", "bash", "")) + delta(call("b", "bash", `{"comm`)) + delta(call("c", "bash", `and":"ls"}`)), []string{lsArguments}},
		"repeated whole":   {delta(call("a", "bash", pwd)) + `data: {"choices":[{"message":{` + call("a", "bash", pwd) + "}}]}\n\n", []string{pwd}},
		"blank call":       {delta(`"function_call":{"name":"","arguments":""}`), nil},
	} {
		answer, err := chat.Protocol.ReadReply(bufio.NewReader(strings.NewReader(c.body + stops + "data: [DONE]\n\n")))
		require.NoError(t, err)
		var got []string
		for _, call := range answer.Calls {
			got = append(got, call.Arguments)
		}
		require.Equal(t, c.want, got, name)
	}
}

func TestDoubtfulCallsAreNeverRun(t *testing.T) {
	for kind, answers := range map[transcript.Fault][]http.HandlerFunc{
		transcript.CutOff: {streams("length", call("a", "bash", lsArguments)), streams("length", inContent(lsHermes))},
		transcript.CallInText: {
			streams("stop", inContent("I ran:\n"+lsHermes+"\nAll done.")),
			streams("stop", inContent("I ran:\n```json\n"+`{"name":"bash","arguments":{"command":"ls"}}`+"\n```")),
		},
		transcript.CallInReasoning: {streams("stop", inContent("<think>"+lsHermes+"</think>Let me see."))},
		transcript.MissingCall:     {streams("tool_calls", inContent("Looking."))},
		transcript.EmptyReply:      {streams("stop", inContent("<think>Hmm.</think>\n"))},
		transcript.UnparsedCall: {
			status(500, `{"error":{"code":500,"message":"Failed to parse input at pos 9: grep insufficient_quota"}}`),
			status(500, `{"error":{"message":"error parsing tool call: raw='{', err=unexpected end of JSON input"}}`),
			status(200, delta(inContent("Now"))+`data: {"error":"XML syntax error on line 7: unexpected EOF"}`+"\n\n"),
		},
	} {
		for i, answer := range answers {
			t.Run(fmt.Sprint(kind, i), func(t *testing.T) {
				r := newRig(t, answer, done)
				r.config.Metered = true
				stored := r.ends(transcript.Finished)
				require.Equal(t, transcript.Faults{kind: 1}, stored.Measures().FaultsCorrected)
				require.Empty(t, stored.Commands())
				require.Empty(t, r.meter.waits)
				newRig(t, answer).ends(transcript.FormatError)
			})
		}
	}
}

func TestASummaryThatQuotesACallFinishes(t *testing.T) {
	for _, text := range []string{"I ran `" + lsHermes + "`", `{"name":"quiz","parameters":{"winners":3}}`, "<think>Done?</think>Done."} {
		stored := newRig(t, streams("stop", inContent(text))).ends(transcript.Finished)
		require.Equal(t, text, stored.Turns[0].Text)
		require.Zero(t, stored.Measures().FormatFaults)
	}
}

func TestTextCallsOnEveryProtocol(t *testing.T) {
	for api, says := range map[experiments.API]func(quoted string) http.HandlerFunc{
		experiments.OpenAIChat: func(quoted string) http.HandlerFunc { return streams("stop", `"content":`+quoted) },
		experiments.Anthropic: func(quoted string) http.HandlerFunc {
			return messageStops("end_turn", opensBlock(0, `{"type":"thinking","thinking":"Hm.","signature":"s"}`), opensBlock(1, `{"type":"text","text":`+quoted+"}"))
		},
		experiments.OpenAIResponses: func(quoted string) http.HandlerFunc {
			return responseEnds("completed", "", `{"type":"message","id":"m","role":"assistant","content":[{"type":"output_text","text":`+quoted+"}]}")
		},
	} {
		t.Run(string(api), func(t *testing.T) {
			looks := says(rawjson.Encode("Looking.\n" + lsInTags))
			r := rigOn(t, api, looks, looks, status(400, "prompt is too long"), status(400, "try later"), says(`"Done."`))
			r.config.Model.Calls, r.config.Trim = experiments.TextCalls, true
			r.config.Rules = narrowsAfterTwoCalls
			require.ErrorContains(t, r.run(t.Context()), "try later")
			r.reopen()
			stored := r.ends(transcript.Finished)
			require.Equal(t, []int{2, 2, 0}, []int{len(stored.Commands()), *stored.Measures().MaxRepeat, stored.Measures().FormatFaults})
			require.Equal(t, []string{"rule:narrow"}, stored.Delivered())

			sent := r.requests()
			require.Equal(t, sent[3], sent[4])
			require.NotRegexp(t, `"tools"|tool_calls|tool_use|function_call`, sent[2])
			for text, times := range map[string]int{"parameter lines (optional)": 1, "<parameter=command>ls<": 2, `<result of=bash>\nok`: 2, "only tools are bash": 1} {
				require.Equal(t, times, strings.Count(sent[2], text), text)
			}
		})
	}
}

func FuzzAnyReplyLeavesAWellFormedHistory(f *testing.F) {
	for _, fields := range []string{inContent(lsHermes), inContent("<think>" + lsInTags), call("", "functions.bash", `{"command":1,"lines":"2",}`)} {
		f.Add(fields, call("a", "bash", `{"comm`))
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		conversation := chat.Protocol.NewConversation(experiments.Model{})
		answer, err := chat.Protocol.ReadReply(bufio.NewReader(strings.NewReader(delta(first) + delta(second) + "data: [DONE]\n\n")))
		if err != nil {
			return
		}
		turn := newReviewer(testTools, nil).review(answer)
		for i, call := range turn.Calls {
			turn.Calls[i].Result = &transcript.Result{}
			require.True(t, call.Malformed || call.Tool == "bash" && gjson.Get(call.Arguments, "command").Type == gjson.String)
		}
		require.NoError(t, conversation.Add(turn))
		pieces, err := conversation.Body()
		require.NoError(t, err)
		body := string(slices.Concat(pieces...))
		require.True(t, json.Valid([]byte(body)))
		for _, function := range gjson.Get(body, "messages.0.tool_calls.#.function").Array() {
			require.True(t, rawjson.IsObject(function.Get("arguments").Str))
			require.Regexp(t, `^[\w-]{1,64}$`, function.Get("name").Str)
		}
	})
}
