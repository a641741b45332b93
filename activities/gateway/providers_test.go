package gateway

import (
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func TestWhatCanNeverWorkHaltsTheRunAtOnce(t *testing.T) {
	for words, code := range map[string]int{
		"maximum context length is 32768 tokens":      400,
		"`temperature` is deprecated for this model":  400,
		"your specified workspace API usage limits":   400,
		"error_code: enforced_spend_limit_reached":    429,
		"code: organization_spend_limit_exceeded now": 500,
	} {
		r := newRig(t, status(code, `{"error":{"message":"Provider returned error","metadata":{"raw":"`+words+`"}}}`))
		err := r.run(t.Context())
		require.ErrorAs(t, err, new(*FatalError), words)
		require.ErrorContains(t, err, words)
		require.Len(t, r.requests(), 1)
		require.Empty(t, r.config.Journal.Transcript().Outcome)
	}
}

func TestABrokenReplyIsPaidForByTheExperimentAlone(t *testing.T) {
	r := newRig(t, streams("abort", `"content":"Do"`), done)
	used := r.ends(transcript.Finished).Measures()
	require.Equal(t, []float64{2, 2, 4}, []float64{*used.Cost, used.Discarded.Cost, r.meter.spent})
}

func TestTimeOnARequestThatGaveNoReplyIsGivenBack(t *testing.T) {
	keepsAlive := func(w http.ResponseWriter, request *http.Request) {
		for lines := []string{": waiting\n\n", "event: ping\ndata: {\"type\": \"ping\"}\n\n", "\n"}; request.Context().Err() == nil; time.Sleep(10 * time.Millisecond) {
			_, _ = io.WriteString(w, lines[0])
			_ = http.NewResponseController(w).Flush()
			lines = append(lines[1:], lines[0])
		}
	}
	silent := func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() }
	for _, answer := range []http.HandlerFunc{keepsAlive, silent} {
		r := newRig(t, answer, done)
		r.config.Budget.TicketTime, r.gateway.stall = time.Second, 1500*time.Millisecond
		require.Equal(t, 1, r.ends(transcript.Finished).Measures().LostRequests)
	}
}

func TestEachModelHasItsOwnHealthAndTheAddressOneLimit(t *testing.T) {
	r := newRig(t, done)
	first := r.session().endpoint.server
	r.config.Model.ID = "another"
	second := r.session().endpoint.server
	first.pause("down", time.Hour)
	until, _ := second.pausedUntil()
	require.Zero(t, until)
	require.Same(t, first.inFlight, second.inFlight)
}

func TestUsageIsReadInEachServersFields(t *testing.T) {
	for usage, want := range map[string]transcript.Usage{
		`{"prompt_tokens":100,"completion_tokens":10,"total_tokens":110}`:                                        {Input: 100, Output: 10},
		`{"prompt_tokens":100,"completion_tokens":10,"total_tokens":200}`:                                        {Input: 100, Output: 100},
		`{"prompt_tokens":100,"completion_tokens":10,"prompt_cache_hit_tokens":60}`:                              {Input: 100, Output: 10, CacheRead: 60},
		`{"prompt_tokens":100,"completion_tokens":10,"cached_tokens":60}`:                                        {Input: 100, Output: 10, CacheRead: 60},
		`{"input_tokens":40,"cache_read_input_tokens":60,"output_tokens":10,"total_tokens":110}`:                 {Input: 100, Output: 10, CacheRead: 60},
		`{"input_tokens":40,"cache_creation_input_tokens":60,"cache_creation":{"ephemeral_1h_input_tokens":50}}`: {Input: 100, CacheWrite: 60, CacheWriteHour: 50},
	} {
		require.Equal(t, &want, protocol.ReadCharge(gjson.Parse(usage)).Usage, usage)
	}
}

func TestCachedTokensWithNoPriceHaveNoCost(t *testing.T) {
	cached := status(200, delta(`"content":"Done."`)+stops+`data: {"usage":{"prompt_tokens":100,"cached_tokens":60}}`+"\n\ndata: [DONE]\n\n")
	r := newRig(t, cached)
	r.config.Model.Price = &experiments.Price{Input: 1, Output: 1}
	require.Nil(t, r.ends(transcript.Finished).Measures().Cost)

	r = newRig(t, cached)
	r.config.Model.Price, r.config.Metered = &experiments.Price{Input: 1, Output: 1}, true
	require.ErrorAs(t, r.run(t.Context()), new(*FatalError))
	require.Len(t, r.requests(), 1)
}

func TestWhoAnsweredIsStored(t *testing.T) {
	for api, body := range map[experiments.API]string{
		experiments.OpenAIChat:      `"choices":[{"message":{"content":"Done."},"finish_reason":"stop"}]`,
		experiments.Anthropic:       `"content":[{"type":"text","text":"Done."}],"stop_reason":"end_turn"`,
		experiments.OpenAIResponses: `"status":"completed","output":[{"type":"message","content":[{"text":"Done."}]}]`,
	} {
		r := rigOn(t, api, status(200, `{"model":"standby","provider":"Elsewhere",`+body+"}"))
		require.Equal(t, transcript.Server{Model: "standby", Provider: "Elsewhere"}, r.ends(transcript.Finished).Turns[0].Server, api)
	}
}
