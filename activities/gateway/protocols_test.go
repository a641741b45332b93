package gateway

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/scriptserver"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func sends(events ...string) http.HandlerFunc {
	return status(200, "data: "+strings.Join(events, "\n\ndata: ")+"\n\n")
}

func opensBlock(index int, block string) string {
	return fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, index, block)
}

func extendsBlock(index int, delta string) string {
	return fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":%s}`, index, delta)
}

func messageStops(reason string, events ...string) http.HandlerFunc {
	const start = `{"type":"message_start","message":{"usage":{"input_tokens":10,"cache_read_input_tokens":70,"cache_creation_input_tokens":20,"output_tokens":1}}}`
	return sends(append(append([]string{start, `{"type":"ping"}`}, events...),
		`{"type":"message_delta","delta":{"stop_reason":"`+reason+`"},"usage":{"input_tokens":null,"output_tokens":10}}`, `{"type":"message_stop"}`)...)
}

func responseEnds(state, reason string, items ...string) http.HandlerFunc {
	var events []string
	for _, item := range items {
		events = append(events, `{"type":"response.output_item.done","item":`+item+"}")
	}
	return sends(append(events, fmt.Sprintf(`{"type":"response.%s","response":{"status":%[1]q,"error":null,"incomplete_details":{"reason":%q},"output":[],`+
		`"usage":{"input_tokens":100,"input_tokens_details":{"cached_tokens":70,"cache_write_tokens":20},"output_tokens":10}}}`, state, reason))...)
}

const (
	thought    = `{"signature":"c2ln+/==","thinking":"a <b> \u00e9\ud83d\ude00","type":"thinking"}`
	breakpoint = `"cache_control":` + protocol.Ephemeral
	redacted   = `{"data":"ZW5j","type":"redacted_thinking"}`
	encrypted  = `{"id":"rs_1","type":"reasoning","summary":[{"text":"<\u00e9>"}],"encrypted_content":"gA/=="}`
)

var dialects = map[experiments.API]struct {
	thinks, done         http.HandlerFunc
	history, key, wanted string
}{
	experiments.Anthropic: {
		thinks: messageStops("tool_use",
			opensBlock(0, `{"type":"thinking","thinking":"","signature":""}`),
			extendsBlock(0, `{"type":"thinking_delta","thinking":"a <b> \u00e9\ud83d"}`), extendsBlock(0, `{"thinking":"\ude00"}`),
			extendsBlock(0, `{"type":"signature_delta","signature":"c2ln+/=="}`), opensBlock(1, redacted), opensBlock(2, `{"type":"text","text":""}`),
			opensBlock(3, `{"type":"tool_use","id":"a","name":"bash","input":{}}`),
			extendsBlock(3, `{"partial_json":"{\"command\":"}`), extendsBlock(3, `{"partial_json":"\"ls\"}"}`)),
		done:    messageStops("end_turn", opensBlock(0, `{"type":"text","text":"Done."}`)),
		history: "messages", key: "metadata.user_id",
		wanted: thought + "," + redacted + `,{"type":"tool_use","id":"a","name":"bash","input":{"command":"ls"}}]`,
	},
	experiments.OpenAIResponses: {
		thinks:  responseEnds("completed", "", encrypted, `{"type":"function_call","id":"fc_1","call_id":"a","name":"bash","arguments":"{\"command\":\"ls\"}"}`),
		done:    responseEnds("completed", "", `{"type":"message","content":[{"type":"output_text","text":"Done."}]}`),
		history: "input", key: "prompt_cache_key",
		wanted: encrypted + `,{"type":"function_call","call_id":"a","name":"bash","arguments":"{\"command\":\"ls\"}","id":"fc_1"}`,
	},
}

func rigOn(t *testing.T, api experiments.API, answers ...http.HandlerFunc) *rig {
	r := newRig(t, answers...)
	r.config.Model.API = api
	return r
}

func TestReasoningAndThePrefixSurviveRulesAndAResume(t *testing.T) {
	for api, d := range dialects {
		t.Run(string(api), func(t *testing.T) {
			r := rigOn(t, api, d.thinks, d.thinks, status(400, "interrupted"), d.done)
			r.config.Model.Price = &experiments.Price{Input: 1e6, Output: 1e6, CacheRead: new(1e5), CacheWrite: new(2e6)}
			r.config.Rules = []rules.Rule{{Name: "narrow", When: "turn == 1", Times: 1, Say: "Decide.", Tools: []string{"bash"}}}
			run := func() (err error) {
				s, err := r.gateway.Open(r.config)
				require.NoError(t, err)
				require.NoError(t, s.Start("system", "prompt", append([]Tool{{Name: "read"}}, testTools...)))
				return play(t.Context(), s)
			}
			require.ErrorContains(t, run(), "interrupted")
			r.reopen()
			require.NoError(t, run())

			sent := r.requests()
			require.Equal(t, sent[2], sent[3])
			require.Contains(t, sent[3], d.wanted)
			require.Contains(t, sent[1], `Decide.\n\n`+protocol.ToolsLeft([]string{"bash"}))
			bare := func(request string) string {
				return strings.TrimSuffix(strings.ReplaceAll(gjson.Get(request, d.history).Raw, ","+breakpoint, ""), "]")
			}
			for i, request := range sent[1:] {
				require.True(t, json.Valid([]byte(request)))
				require.True(t, strings.HasPrefix(bare(request), bare(sent[i])))
				require.Equal(t, gjson.Get(sent[0], "[tools,system,instructions]").Raw, gjson.Get(request, "[tools,system,instructions]").Raw)
				require.Equal(t, "conversation", gjson.Get(request, d.key).Str)
			}
			if api == experiments.Anthropic {
				require.Equal(t, 3, strings.Count(sent[3], breakpoint))
			} else {
				require.Equal(t, `[false,["reasoning.encrypted_content"],["bash"]]`, gjson.Get(sent[3], "[store,include,tool_choice.tools.#.name]").Raw)
			}
			stored := r.config.Journal.Transcript()
			require.Equal(t, []string{"rule:narrow"}, stored.Delivered())
			require.Equal(t, &transcript.Usage{Input: 100, Output: 10, CacheRead: 70, CacheWrite: 20}, stored.Turns[0].Usage)
			require.InDelta(t, 10+7+40+10, *stored.Turns[0].Cost, 1e-9)
			require.Equal(t, 210, stored.Measures().CacheReadTokens)
		})
	}
}

func TestEachProtocolOnTheScriptedServer(t *testing.T) {
	script, err := scriptserver.Parse("s", []byte(`behaviours: [{when: {system: system, ticket: prompt}, steps: [{say: 100%, bash: ls}, {call: {tool: bash, arguments: '{"comm'}}]}]`))
	require.NoError(t, err)
	var header http.Header
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		header = request.Header
		script.ServeHTTP(w, request)
	}))
	defer server.Close()
	for api, want := range map[experiments.API][]string{
		experiments.Anthropic:       {"", plantedKey, "2023-06-01"},
		experiments.OpenAIResponses: {"Bearer " + plantedKey, "", ""},
	} {
		r := rigOn(t, api)
		r.config.Model.URL = server.URL + "/v1"
		require.NoError(t, r.gateway.Probe(t.Context(), r.config.Model))
		turns := r.ends(transcript.Finished).Turns
		require.Equal(t, []string{"100%", "ls", "Done."}, []string{turns[0].Text, turns[0].Calls[0].Command(), turns[2].Text})
		require.True(t, turns[1].Calls[0].Malformed)
		require.Equal(t, want, []string{header.Get("Authorization"), header.Get("X-Api-Key"), header.Get("Anthropic-Version")})
	}
}

func TestHowRepliesEnd(t *testing.T) {
	const messages, responses = experiments.Anthropic, experiments.OpenAIResponses
	for name, c := range map[string]struct {
		api     experiments.API
		first   http.HandlerFunc
		outcome transcript.Outcome
		next    string // in the second request
	}{
		"refusal":         {messages, messageStops("refusal"), transcript.Refused, ""},
		"pause":           {messages, messageStops("pause_turn"), transcript.Finished, protocol.PauseCorrection},
		"cut in thinking": {messages, messageStops("max_tokens", opensBlock(0, `{"type":"thinking","thinking":"a"}`)), transcript.Finished, `"content":[{"type":"text","text":"(no text)"}`},
		"cut in a call": {messages, messageStops("max_tokens", opensBlock(0, `{"type":"tool_use","id":"a","name":"bash","input":{}}`),
			extendsBlock(0, `{"partial_json":"{\"comm"}`)), transcript.Finished, `"input":{}}`},
		"unknown reason": {messages, messageStops("melted", opensBlock(0, `{"type":"text","text":"Do"}`)), transcript.Finished, "prompt"},
		"context ends":   {messages, messageStops("model_context_window_exceeded"), transcript.ContextLimit, ""},
		"commentary":     {responses, responseEnds("completed", "", `{"type":"message","phase":"commentary","content":[{"text":"Looking."}]}`), transcript.Finished, protocol.PauseCorrection},
		"overloaded":     {messages, status(529, `{"error":{"type":"overloaded_error"}}`), transcript.Finished, "prompt"},
		"late overload":  {messages, sends(opensBlock(0, redacted), `{"type":"error","error":{"type":"overloaded_error"}}`), transcript.Finished, "prompt"},
		"half a stream":  {messages, sends(opensBlock(0, `{"type":"text","text":"Done."}`)), transcript.Finished, "prompt"},
		"told to retry":  {messages, status(400, "{}", "x-should-retry", "true"), transcript.Finished, "prompt"},
		"conflict":       {messages, status(409, "{}", "retry-after-ms", "2"), transcript.Finished, "prompt"},
		"full":           {messages, status(400, "input length and `max_tokens` exceed context limit"), transcript.ContextLimit, ""},
		"not streamed":   {messages, status(200, `{"content": [{"type": "tool_use", "id": "a", "name": "bash", "input": {"command": "ls"}}]}`), transcript.Finished, `"tool_use_id":"a"`},
		"filter":         {responses, responseEnds("incomplete", "content_filter"), transcript.Refused, ""},
		"refusal part":   {responses, responseEnds("completed", "", `{"type":"message","content":[{"type":"refusal","refusal":"No."}]}`), transcript.Refused, ""},
		"only reasoning": {responses, responseEnds("incomplete", "max_output_tokens", encrypted), transcript.Finished, `"prompt"},{"type":"message","role":"user"`},
		"failed":         {responses, sends(`{"type":"response.failed","response":{"error":{"code":"server_error"}}}`), transcript.Finished, "prompt"},
		"late full":      {responses, sends(`{"type":"error","code":"context_length_exceeded"}`), transcript.ContextLimit, ""},
		"no reasoning":   {responses, status(400, "Encrypted content is not supported with this model."), transcript.Finished, `"store":false,"prompt_cache_key"`},
	} {
		t.Run(name, func(t *testing.T) {
			answers := []http.HandlerFunc{c.first, dialects[c.api].done}
			if c.outcome == transcript.ContextLimit { // at the first request, that halts the run
				answers = []http.HandlerFunc{dialects[c.api].thinks, c.first}
			}
			r := rigOn(t, c.api, answers...)
			r.ends(c.outcome)
			if c.next != "" {
				require.Contains(t, r.requests()[1], c.next)
			}
		})
	}
}

func TestATrimStartsTheRequestAfresh(t *testing.T) {
	for api, d := range dialects {
		r := rigOn(t, api, d.thinks, d.thinks, d.thinks, status(400, "prompt is too long"), d.done)
		r.config.Trim = true
		r.ends(transcript.Finished)
		full, cut := r.requests()[3], r.requests()[4]
		require.True(t, json.Valid([]byte(cut)))
		require.Less(t, len(cut), len(full))
		require.Equal(t, gjson.Get(full, "tools").Raw, gjson.Get(cut, "tools").Raw)
	}
}

func TestWhatIsNotRetried(t *testing.T) {
	for _, answer := range []http.HandlerFunc{
		status(500, "hopeless", "x-should-retry", "false"),
		sends(`{"type":"error","error":{"type":"invalid_request_error","message":"hopeless"}}`),
	} {
		r := rigOn(t, experiments.Anthropic, answer)
		require.ErrorContains(t, r.run(t.Context()), "hopeless")
		require.Len(t, r.requests(), 1)
	}
}

func TestSettingsReachTheRequest(t *testing.T) {
	for _, c := range []struct {
		model  experiments.Model
		answer http.HandlerFunc
		want   string
	}{
		{experiments.Model{API: experiments.OpenAIChat, Seed: new(int64(0)), Extra: []byte(`{"top_k":5,"stream_options":null}`)}, done,
			`{"max_tokens":99,"reasoning_effort":"high","seed":0,"top_k":5}`},
		{experiments.Model{API: experiments.OpenAIChat, Provider: experiments.OpenRouter, ID: "anthropic/m"}, done,
			`{"max_tokens":99,"reasoning":{"effort":"high"},"cache_control":{"type":"ephemeral"},"stream_options":{"include_usage":true}}`},
		{experiments.Model{API: experiments.OpenAIResponses, Temperature: new(0.0), Extra: []byte(`{"reasoning":{"summary":"auto"}}`)}, dialects[experiments.OpenAIResponses].done,
			`{"max_output_tokens":99,"temperature":0,"reasoning":{"effort":"high","summary":"auto"}}`},
		{experiments.Model{API: experiments.Anthropic}, dialects[experiments.Anthropic].done,
			`{"max_tokens":99,"output_config":{"effort":"high"},"thinking":{"type":"adaptive"}}`},
	} {
		r := newRig(t, c.answer)
		c.model.URL, c.model.Effort, c.model.MaxTokens = r.server.URL, "high", 99
		r.config.Model = c.model
		r.ends(transcript.Finished)
		require.JSONEq(t, c.want, gjson.Get(r.requests()[0],
			"{max_tokens,max_output_tokens,temperature,seed,top_k,reasoning,reasoning_effort,output_config,thinking,cache_control,stream_options}").Raw)
	}
}

func TestOpenRouterStatesCostAndStreamsReasoningInPieces(t *testing.T) {
	piece := func(fields string) string {
		return delta(`"reasoning_details":[{"type":"reasoning.text","format":"f","index":0,` + fields + "}]")
	}
	billed := func(deltas, usage string) http.HandlerFunc {
		return status(200, deltas+`data: {"usage":{"prompt_tokens":9,"prompt_tokens_details":{"cached_tokens":4},`+usage+"}}\n\ndata: [DONE]\n\n")
	}
	r := newRig(t,
		billed(piece(`"text":"a ","signature":""`)+piece(`"text":"b"`)+piece(`"signature":"s"`)+delta(call("a", "bash", `{"command":"ls"}`)), `"cost":0.25`),
		billed(delta(`"content":"Done."`)+stops, `"cost":0.5,"is_byok":true,"cost_details":{"upstream_inference_cost":1}`))
	r.config.Model.Provider, r.config.Model.Price, r.config.Metered = experiments.OpenRouter, nil, true
	require.Equal(t, 8, r.ends(transcript.Finished).Measures().CacheReadTokens)
	require.InDelta(t, 1.75, r.meter.spent, 1e-9)
	require.JSONEq(t, `[{"type":"reasoning.text","format":"f","index":0,"text":"a b","signature":"s"}]`, gjson.Get(r.requests()[1], "messages.2.reasoning_details").Raw)
	require.Nil(t, costOf(experiments.Model{}, transcript.Charge{Cost: new(1.0)}), "another server's figure may be in any unit")
}

func TestAQueueKeepsTheLimitAndCostsNoTime(t *testing.T) {
	const limit, queued = 2, time.Second
	var inFlight, over atomic.Int32
	first := newRig(t, func(w http.ResponseWriter, request *http.Request) {
		if inFlight.Add(1) > limit {
			over.Add(1)
		}
		time.Sleep(10 * time.Millisecond)
		inFlight.Add(-1)
		done(w, request)
	})
	e, err := first.gateway.endpoint(first.config.Model)
	require.NoError(t, err)
	release, err := e.server.acquire(t.Context(), 1)
	require.NoError(t, err)
	var sessions sync.WaitGroup
	for range 6 {
		r := newRig(t)
		r.gateway, r.config.Model = first.gateway, first.config.Model
		r.config.Model.Concurrency, r.config.Budget.TicketTime = limit, queued
		sessions.Go(func() { r.ends(transcript.Finished) })
	}
	time.Sleep(queued)
	require.Empty(t, first.requests())
	release()
	sessions.Wait()
	require.Zero(t, over.Load())
}
