package gateway

import (
	"bufio"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/chat"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

func TestHistoryGoesBackUnchangedEvenAfterARestart(t *testing.T) {
	var authorization string
	r := newRig(t, streams("tool_calls",
		`"role":"assistant","content":null,"reasoning_content":"a <b> \ud83d","details":[{"z":1.0,"a":2}]`,
		`"reasoning_content":"\ude00\/","details":[{"n":3}],"content":"Look"`,
		`"tool_calls":[{"index":0,"id":"a","type":"function","function":{"name":"bash","arguments":"{\"comm"},"signature":{"s":"x"}}]`,
		`"tool_calls":[{"index":1,"id":"b","function":{"name":"bash","arguments":{"command":"pwd"}}}]`,
		`"tool_calls":[{"index":0,"function":{"arguments":"and\":\"ls\"}"}}]`,
	), status(400, "try later"), func(w http.ResponseWriter, request *http.Request) {
		authorization = request.URL.Path + " " + request.Header.Get("Authorization")
		status(200, `{"choices":[{"message":{"content":"Done."},"finish_reason":"stop"}],"usage":{"prompt_tokens":200,"completion_tokens":0}}`)(w, request)
	})
	r.config.Model.MaxTokens, r.config.Model.Temperature = 77, new(0.0)
	require.ErrorContains(t, r.run(t.Context()), "try later")
	r.reopen()
	stored := r.ends(transcript.Finished)

	require.Equal(t, "/v1/chat/completions Bearer "+plantedKey, authorization)
	sent := r.requests()
	require.Equal(t, sent[1], sent[2])
	require.Equal(t, `["m",true,77,0,"conversation",["command"]]`,
		gjson.Get(sent[2], "[model,stream_options.include_usage,max_tokens,temperature,prompt_cache_key,tools.0.function.parameters.required]").Raw)
	require.Equal(t, `{"role":"assistant","content":"Look","tool_calls":[`+
		`{"id":"a","type":"function","function":{"name":"bash","arguments":"{\"command\":\"ls\"}"},"signature":{"s":"x"}},`+
		`{"id":"b","type":"function","function":{"name":"bash","arguments":"{\"command\":\"pwd\"}"}}],`+
		`"details":[{"z":1.0,"a":2},{"n":3}],"reasoning_content":"a <b> \ud83d\ude00\/"}`, gjson.Get(sent[2], "messages.2").Raw)
	require.Equal(t, `["a","b"]`, gjson.Get(sent[2], "messages.#.tool_call_id").Raw)
	require.Equal(t, new(300), stored.Measures().InputTokens)
	require.Equal(t, new(4.0), stored.Measures().Cost)
	require.Equal(t, 4.0, r.meter.spent)
}

func TestFaultsBecomeCorrections(t *testing.T) {
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		told   string
	}{
		"broken arguments":  {streams("tool_calls", call("a", "bash", `{"command":"l`)), "not a valid JSON object"},
		"no arguments":      {streams("tool_calls", call("a", "bash", `{}`)), `"command" is missing`},
		"wrong type":        {streams("tool_calls", call("a", "bash", `{"command":["ls"]}`)), "must be a string"},
		"fraction":          {streams("tool_calls", call("a", "bash", `{"command":"ls","lines":1.5}`)), "whole number"},
		"NUL":               {streams("tool_calls", call("a", "bash", `{"command":"l\u0000s"}`)), "NUL"},
		"unknown tool":      {streams("tool_calls", call("a", "run it!", `{}`)), "the tools are bash"},
		"cut call":          {streams("length", call("a", "bash", `{"comm`)), "output limit"},
		"cut text":          {streams("length", `"content":"First I"`), "output limit"},
		"cut reasoning":     {streams("length", `"reasoning":"First I"`), "output limit"},
		"markup":            {streams("stop", `"content":"<tool_call>ls</tool_call>"`), "came as text"},
		"JSON as text":      {streams("stop", `"content":"I ran {\"name\": \"bash\", \"arguments\": {}}"`), "came as text"},
		"call in reasoning": {streams("stop", `"reasoning_content":"<function=bash>"`), "came as text"},
		"call promised":     {streams("tool_calls", `"content":"Looking."`), "came as text"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.answer, done)
			stored := r.ends(transcript.Finished)
			require.Equal(t, 1, stored.Measures().FormatFaults)
			next := r.requests()[1]
			require.True(t, json.Valid([]byte(next)))
			require.Contains(t, gjson.Get(next, "messages.3.content").Str, c.told)
			for _, function := range gjson.Get(next, "messages.2.tool_calls.#.function").Array() {
				require.True(t, rawjson.IsObject(function.Get("arguments").Str))
				require.Regexp(t, `^[\w-]{1,64}$`, function.Get("name").Str)
				require.False(t, stored.Turns[0].Calls[0].Begun)
			}
			require.Len(t, newRig(t, c.answer).ends(transcript.FormatError).Turns, maxFaultyTurns)
		})
	}
}

func TestOnlyFaultsInARowEndATicket(t *testing.T) {
	bad := streams("length", `"content":"x"`)
	quoting := streams("stop", "\"content\":\"I fixed the `<tool_call>` parser.\"")
	require.Len(t, newRig(t, bad, bad, bad, bad, callsLs, bad, bad, quoting).ends(transcript.Finished).Turns, 8)
}

func TestCallsWithoutIDsOfTheirOwnAreRenamedAndRun(t *testing.T) {
	nameless := call("", "bash", `{"command":"ls"}`)
	r := newRig(t, callsLs, callsLs, streams("tool_calls", nameless, nameless), done)
	stored := r.ends(transcript.Finished)
	require.Equal(t, 3, stored.Measures().FormatFaults)
	require.True(t, stored.Turns[2].Calls[1].Begun)
	require.Equal(t, `["a","call00001","call00002","call00003"]`, gjson.Get(r.requests()[3], "messages.#.tool_call_id").Raw)
}

func TestEmptyRepliesAreRetriedAndPaidFor(t *testing.T) {
	empty := streams("stop", `"content":"\n"`)
	r := newRig(t, empty, done)
	require.Len(t, r.ends(transcript.Finished).Turns, 1)
	require.Equal(t, r.requests()[0], r.requests()[1])

	m := newRig(t, empty).ends(transcript.FormatError).Measures()
	require.Equal(t, maxEmpty, m.FormatFaults)
	require.Equal(t, new(8.0), m.Cost)
}

func TestFieldsThatAServerRefusesAreChanged(t *testing.T) {
	r := newRig(t, status(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
		status(422, "extra field prompt_cache_key"), done)
	r.config.Model.MaxTokens = 9000000
	r.ends(transcript.Finished)
	require.Equal(t, `{"max_completion_tokens":9000000}`, gjson.Get(r.requests()[2], "{max_tokens,max_completion_tokens,prompt_cache_key}").Raw)
}

func TestAStreamSplitAnywhereReadsTheSameAndACutOneNeverPasses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOfN(rapid.String(), 1, 6).Draw(t, "pieces")
		var body string
		for _, piece := range pieces {
			quoted, err := json.Marshal(piece)
			require.NoError(t, err)
			body += delta(strings.ReplaceAll(`"content":@,"reasoning":@,"tool_calls":[{"index":0,"function":{"name":"bash","arguments":@}}]`, "@", string(quoted)))
		}
		read := func(text string) (protocol.Reply, error) {
			return chat.Protocol.ReadReply(bufio.NewReader(strings.NewReader(text)))
		}
		answer, err := read(body + "data: [DONE]\n\n")
		require.NoError(t, err)
		whole := strings.Join(pieces, "")
		require.Equal(t, []string{whole, whole, whole}, []string{answer.Text, answer.Reasoning, answer.Calls[0].Arguments})

		_, err = read(body[:rapid.IntRange(0, len(body)).Draw(t, "cut")])
		require.Error(t, err)
		require.False(t, errors.As(err, new(*protocol.ServerError)))
	})
}

func TestAReplyThatFillsTheCapIsNotFinishedWhateverTheServerSays(t *testing.T) {
	r := newRig(t, done)
	r.config.Model.MaxTokens = 1
	require.Equal(t, cutCorrection, r.ends(transcript.FormatError).Turns[0].Correction)
}
