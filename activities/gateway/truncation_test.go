package gateway

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.uber.org/zap"
	"pgregory.net/rapid"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// droppingServer plays Ollama. A word is a token, and a request that is too long loses its oldest
// messages, or else half of its last. It calls a tool in each reply.
type droppingServer struct {
	context int
	loaded  bool
	replies int
	blind   []string // the ids of the calls that it made without having seen the whole request
}

func (d *droppingServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch r.URL.Path {
	case "/v1/models":
		status(200, `{"data":[{"id":"m:latest","owned_by":"library"}]}`)(w, r)
	case "/api/generate":
		d.loaded = true
	case "/api/ps":
		if d.loaded {
			status(200, fmt.Sprintf(`{"models":[{"name":"other:latest","context_length":1},{"name":"m:latest","context_length":%d}]}`, d.context))(w, r)
		}
	default:
		d.chat(w, r)
	}
}

func (d *droppingServer) chat(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var sizes []int
	tokens := 0
	for _, content := range gjson.GetBytes(body, "messages.#.content").Array()[1:] {
		sizes = append(sizes, 3+len(strings.Fields(content.Str)))
		tokens += sizes[len(sizes)-1]
	}
	d.loaded = true
	d.replies++
	id := fmt.Sprint("c", d.replies)
	if tokens > d.context {
		d.blind = append(d.blind, id)
	}
	for ; tokens > d.context && len(sizes) > 1; sizes = sizes[1:] {
		tokens -= sizes[0]
	}
	if tokens > d.context {
		tokens = d.context / 2
	}
	status(200, delta(call(id, "bash", lsArguments))+fmt.Sprintf(`data: {"usage":{"prompt_tokens":%d}}`, tokens)+"\n\ndata: [DONE]\n\n")(w, r)
}

func droppingRig(t testing.TB, context int) (*rig, *droppingServer) {
	r, played := newRig(t), &droppingServer{context: context}
	server := httptest.NewServer(played)
	t.Cleanup(server.Close)
	r.config.Model = experiments.Model{API: experiments.OpenAIChat, Provider: experiments.Ollama, URL: server.URL + "/v1", ID: "m", Price: &experiments.Price{}}
	return r, played
}

func words(n int) string { return strings.Repeat("a ", n) }

func TestAReplyToATruncatedRequestIsNeverATurn(t *testing.T) {
	const context = 500
	rapid.Check(t, func(rt *rapid.T) {
		r, server := droppingRig(t, context)
		r.config.Model.ContextTokens, r.config.Budget.TicketTurns, r.config.Trim = context, 12, rapid.Bool().Draw(rt, "trim")
		outputs := rapid.OneOf(rapid.IntRange(0, 40), rapid.IntRange(0, 2*context))
		require.NoError(rt, playWith(t.Context(), r.session(), func() string { return words(outputs.Draw(rt, "output")) }))

		stored := storedAt(rt, r.path)
		for _, turn := range stored.Turns {
			require.NotContains(rt, server.blind, turn.Calls[0].ID)
		}
		if stored.Outcome == transcript.ContextLimit || len(stored.Trims) > 0 {
			require.NotEmpty(rt, server.blind, "a context that had room was taken for full")
		}
	})
}

func TestATicketThatIsTruncatedAtOnceHaltsTheRun(t *testing.T) {
	r, _ := droppingRig(t, minContext)
	s, err := r.gateway.Open(r.config)
	require.NoError(t, err)
	require.NoError(t, s.Start("system", words(minContext), testTools))
	require.ErrorAs(t, s.Ask(t.Context()), new(*FatalError))
	require.Empty(t, r.config.Journal.Transcript().Turns)
}

func TestAnUnknownServerIsTestedWhenItsCountFalls(t *testing.T) {
	r, server := droppingRig(t, 100)
	r.config.Model.Provider = ""
	require.NoError(t, playWith(t.Context(), r.session(), func() string { return words(70 - 30*(server.replies%2)) }))
	require.Equal(t, transcript.ContextLimit, r.config.Journal.Transcript().Outcome)

	counts := func(tokens int) http.HandlerFunc {
		return status(200, delta(call("", "bash", lsArguments))+fmt.Sprintf(`data: {"usage":{"prompt_tokens":%d}}`, tokens)+"\n\ndata: [DONE]\n\n")
	}
	onlyUncached := newRig(t, counts(900), counts(50), counts(982), counts(40), counts(30), done)
	require.Len(t, onlyUncached.ends(transcript.Finished).Turns, 5)
	require.Len(t, onlyUncached.requests(), 6, "it is tested once")
}

func TestAContextTooSmallIsRefusedBeforeAnyReply(t *testing.T) {
	for _, provider := range []experiments.Provider{experiments.Ollama, ""} {
		r, server := droppingRig(t, 4096)
		r.config.Model.Provider = provider
		err := r.gateway.Probe(t.Context(), r.config.Model)
		require.ErrorAs(t, err, new(*FatalError))
		require.ErrorContains(t, err, "OLLAMA_CONTEXT_LENGTH")
		require.Zero(t, server.replies)
		require.ErrorAs(t, r.run(t.Context()), new(*FatalError), "as on a worker, or after the server restarts")

		for stated, accepted := range map[int]bool{2048: true, 4096: true, 4097: false} {
			r.config.Model.ContextTokens = stated
			require.Equal(t, accepted, r.gateway.Probe(t.Context(), r.config.Model) == nil, stated)
		}
	}
}

func TestEachLocalServerTellsItsContext(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status(200, map[string]string{
			"/api/ps":        `{"models":[{"name":"Q:latest","context_length":10001}]}`,
			"/props":         `{"default_generation_settings":{"n_ctx":10002}}`,
			"/v1/models":     `{"data":[{"id":"other","max_model_len":1},{"id":"q","max_model_len":10003}]}`,
			"/api/v0/models": `{"data":[{"id":"q","max_context_length":131072,"loaded_context_length":10004}]}`,
		}[r.URL.Path])(w, r)
	}))
	defer server.Close()
	for provider, want := range map[experiments.Provider]int{
		experiments.Ollama: 10001, experiments.LlamaCpp: 10002, experiments.VLLM: 10003, experiments.LMStudio: 10004, "": 0,
	} {
		size, err := New(zap.NewNop()).ContextSize(t.Context(), experiments.Model{API: experiments.OpenAIChat, Provider: provider, URL: server.URL + "/v1", ID: "q"})
		require.NoError(t, err)
		require.Equal(t, want, size, provider)
	}
}

func TestAnErrorThatOllamaLeavesOutOfAStreamIsAskedFor(t *testing.T) {
	endsEarly := status(200, delta(`"content":"Now"`)+delta(`"content":""`))
	for words, want := range map[string]transcript.Faults{
		"error parsing tool call: raw='{'":      {transcript.UnparsedCall: 1},
		"model runner has unexpectedly stopped": nil,
	} {
		r := newRig(t, endsEarly, status(500, `{"error":{"message":"`+words+`"}}`), done)
		r.config.Model.Provider = experiments.Ollama
		require.Equal(t, want, r.ends(transcript.Finished).Measures().FaultsCorrected)
		require.False(t, gjson.Get(r.requests()[1], "stream").Exists())
	}
}
