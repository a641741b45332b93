package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func TestTransientFailuresAreRetried(t *testing.T) {
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		lost   int
	}{
		"408":          {status(408, ""), 0},
		"429":          {status(429, "tokens exceed the limit for this context window"), 0},
		"503":          {status(503, "<html>down</html>"), 0},
		"dropped":      {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 1},
		"half a body":  {status(200, `{"choices":[{"mess`), 1},
		"half stream":  {status(200, delta(`"content":"Do"`)), 1},
		"no body":      {status(200, ""), 1},
		"stream error": {status(200, delta(`"content":"Do"`)+`data: {"error":{"message":"overloaded"}}`+"\n\ndata: [DONE]\n\n"), 1},
		"stalled":      {hangs, 1},

		"in-flight budget": {status(402, `{"error":{"metadata":{"reason":"in_flight_budget_exhausted"}}}`), 0},
		"network error":    {streams("network_error", `"content":"Do"`), 1},
		"no resource":      {streams("insufficient_system_resource", `"content":"Do"`), 1},
		"aborted call":     {streams("abort", call("a", "bash", `{"command":"ls"}`)), 1},
		"no finish reason": {status(200, delta(`"content":"Do"`)+"data: [DONE]\n\n"), 1},
		"only [DONE]":      {status(200, "data: [DONE]\n\n"), 1},
		"an empty object":  {status(200, "{}"), 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.answer, done)
			if name == "stalled" {
				r.gateway.stall = 500 * time.Millisecond
			}
			stored := r.ends(transcript.Finished)
			require.Len(t, stored.Turns, 1)
			require.Equal(t, "Done.", stored.Turns[0].Text)
			require.Equal(t, c.lost, stored.Measures().LostRequests)
		})
	}
}

func TestErrorsThatEndATicket(t *testing.T) {
	for want, answers := range map[transcript.Outcome][]http.HandlerFunc{
		transcript.ContextLimit: {
			status(400, `{"error":{"code":"context_length_exceeded"}}`),
			status(500, `{"error":{"code":500,"type":"exceed_context_size_error"}}`),
			status(200, `data: {"error":{"code":400,"message":"Context size has been exceeded"}}`+"\n\n"),
			status(413, "<html>Too large</html>"),
			status(400, "This model's maximum prompt length is 131072 but the request contains 140000 tokens."),
			status(400, "Range of input length should be [1, 258048]"),
			status(400, "Your request exceeded model token limit: 262144"),
			status(500, "template: no user query found in messages"),
			streams("model_context_window_exceeded", `"content":"I will"`),
		},
		transcript.Refused: {
			streams("sensitive", `"content":"I will"`),
			status(403, `{"error":{"message":"Blocked by a guardrail"}}`),
			status(200, `data: {"error":{"code":"cyber_policy"}}`+"\n\n"),
			status(200, `data: {"error":{"code":"invalid_prompt"}}`+"\n\n"),
			status(400, `{"error":{"code":"content_filter"}}`),
			streams("content_filter", call("a", "bash", `{"command":"ls"}`)),
			streams("stop", `"refusal":"No."`),
		},
	} {
		for _, answer := range answers {
			r := newRig(t, callsLs, answer)
			require.Equal(t, 1, *r.ends(want).Measures().Calls)
			require.Len(t, r.requests(), 2)
		}
	}
}

func TestFatalErrorsGiveTheFixAndHideTheKey(t *testing.T) {
	elsewhere := newRig(t, done)
	for fix, answer := range map[string]http.HandlerFunc{
		"valid key in PLANTED_KEY": status(401, `{"error":{"message":"bad \u001b[2J key `+plantedKey+`"}}`),
		"check the model's id":     status(404, `{"detail":"sk-planted\/0123456789"}`),
		"add credit":               status(429, `{"error":{"code":"insufficient_quota"}}`),
		"final address":            status(307, "", "Location", elsewhere.server.URL),
	} {
		r := newRig(t, answer)
		err := r.run(t.Context())
		require.ErrorAs(t, err, new(*FatalError))
		require.ErrorContains(t, err, fix)
		require.Len(t, r.requests(), 1)
		journal, readErr := os.ReadFile(r.path)
		require.NoError(t, readErr)
		shown := fmt.Sprintf("%v %s %#v", err, journal, *r.session().endpoint)
		require.NotContains(t, shown, "0123456789")
		require.NotContains(t, shown, "\x1b")
	}
	require.Empty(t, elsewhere.requests())
}

func TestBackOffIsSharedAndIsNotAgentTime(t *testing.T) {
	r := newRig(t, status(429, "slow down", "Retry-After", "3600"))
	r.config.Model.Patience = 2 * time.Hour
	r.config.Budget.TicketTime = time.Minute
	other := newRig(t, done)
	other.gateway, other.config.Model = r.gateway, r.config.Model
	for _, each := range []*rig{r, other} {
		ctx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		require.ErrorIs(t, each.run(ctx), context.DeadlineExceeded)
		cancel()
		require.Len(t, each.meter.waits, 2)
		require.Contains(t, each.meter.waits[0], "slow down")
		require.Empty(t, each.meter.waits[1])
		require.Zero(t, each.config.Journal.Transcript().Elapsed())
	}
	require.Len(t, r.requests(), 1)
}

func TestRetryAfter(t *testing.T) {
	require.Equal(t, 1500*time.Millisecond, retryAfter(http.Header{"Retry-After": {"1.5"}}))
	require.Equal(t, 20*time.Millisecond, retryAfter(http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"20"}}))
	require.Zero(t, retryAfter(http.Header{"Retry-After": {"NaN"}}))
	date := time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)
	require.InDelta(t, 60, retryAfter(http.Header{"Retry-After": {date}}).Minutes(), 1)
}

func TestAnOutageBeyondPatienceLosesNoWork(t *testing.T) {
	down := status(502, "down")
	r := newRig(t, callsLs, down, down, down, down, down, down, status(503, "down", "Retry-After", "7200"), done)
	err := r.run(t.Context())
	require.ErrorContains(t, err, "outlasts the patience of 30m0s")
	require.False(t, errors.As(err, new(*FatalError)))
	r.gateway = New(r.gateway.log)
	r.reopen()
	require.Len(t, r.ends(transcript.Finished).Turns, 2)
}

func TestARequestThatFailsAloneIsGivenUp(t *testing.T) {
	r := newRig(t, status(500, "template error"))
	server := r.session().endpoint.server
	r.meter.admit = func() error { server.answered(time.Now()); return nil }
	require.ErrorContains(t, r.run(t.Context()), "answers other requests")
	require.Len(t, r.requests(), 1+maxIsolatedFailures)
}

func TestLimits(t *testing.T) {
	r := newRig(t, callsLs)
	r.config.Budget.TicketTurns = 3
	require.NotNil(t, r.ends(transcript.TurnLimit).Turns[2].Calls[0].Result)
	require.Len(t, r.requests(), 3)

	r = newRig(t, callsLs)
	r.config.Budget.TrialCost, r.config.SpentBefore = 10, 7
	require.Len(t, r.ends(transcript.CostLimit).Turns, 2)

	r = newRig(t, hangs)
	r.config.Budget.TicketTime = 300 * time.Millisecond
	stored := r.ends(transcript.TimeLimit)
	require.Empty(t, stored.Turns)
	require.GreaterOrEqual(t, stored.Elapsed(), r.config.Budget.TicketTime)
	require.Equal(t, 1, stored.Measures().LostRequests)
}

func TestAdmitIsAskedBeforeEveryRetry(t *testing.T) {
	r := newRig(t, status(500, ""), done)
	paused := errors.New("paused")
	r.meter.admit = func() error {
		if len(r.requests()) > 0 {
			return paused
		}
		return nil
	}
	require.Same(t, paused, r.run(t.Context()))
	r.meter.admit = func() error { return nil }
	require.Zero(t, r.ends(transcript.Finished).Measures().LostRequests)
}

func TestUnknownCostIsNeverZeroAndStopsADollarBudget(t *testing.T) {
	unmetered := status(200, delta(`"content":"Done."`)+stops+"data: [DONE]\n\n")
	require.Nil(t, newRig(t, unmetered).ends(transcript.Finished).Measures().Cost)

	r := newRig(t, unmetered, unmetered, done)
	r.config.Metered = true
	require.ErrorAs(t, r.run(t.Context()), new(*FatalError))
	require.Equal(t, 2, r.ends(transcript.Finished).Measures().LostRequests)

	r = newRig(t, unmetered)
	r.config.Budget.TrialCost, r.config.Model.Price = 1, nil
	_, err := r.gateway.Open(r.config)
	require.ErrorContains(t, err, "needs the model's price")
	r.config.Model.Price = &experiments.Price{}
	require.Equal(t, new(0.0), r.ends(transcript.Finished).Measures().Cost)
}

func TestProbe(t *testing.T) {
	r := newRig(t, status(200, "{}"), status(404, ""), status(401, plantedKey))
	probe := func() error { return r.gateway.Probe(t.Context(), r.config.Model) }
	require.NoError(t, probe())
	require.NoError(t, probe())
	require.ErrorContains(t, probe(), "[key]; put a valid key in PLANTED_KEY")
	require.Equal(t, []string{"", "", ""}, r.requests())
	r.server.Close()
	require.ErrorContains(t, probe(), "start the server")
	t.Setenv("PLANTED_KEY", "")
	require.ErrorContains(t, probe(), "PLANTED_KEY is not set")
}
