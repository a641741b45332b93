package gateway

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

var echoes = streams("tool_calls", call("a", "echo", `{"word":"ready"}`))

func TestASmokeTestSaysWhyNoToolWasCalled(t *testing.T) {
	try := func(answers ...http.HandlerFunc) error {
		r := newRig(t, answers...)
		return r.gateway.SmokeTest(t.Context(), r.config.Model, SmokeOptions{})
	}
	require.NoError(t, try(status(400, "unknown field stream_options"), echoes))
	for want, answer := range map[string]http.HandlerFunc{
		"made none":       done,
		"malformed":       callsLs,
		"as text":         streams("stop", `"content":"<tool_call>echo"`),
		"raise max_token": streams("length", `"content":"Hmm"`),
		"PLANTED_KEY":     status(401, "no"),
		"try again":       status(503, "loading"),
	} {
		require.ErrorContains(t, try(answer), want)
	}
}

func TestASmokeTestSendsResultsAndTheArmsChanges(t *testing.T) {
	for _, c := range []struct {
		options SmokeOptions
		second  http.HandlerFunc
		want    string // of the third request: its roles, its first result and its tools
	}{
		{SmokeOptions{}, echoes, `[["system","user","assistant","tool","assistant","tool"],"` + smokeResult + `",["echo","idle"]]`},
		{SmokeOptions{}, done, `[["system","user","assistant","tool","assistant","user"],"` + smokeResult + `",["echo","idle"]]`},
		{SmokeOptions{Trims: true}, echoes, `[["system","user","assistant","tool","assistant","tool"],"` + outputRemoved + `",["echo","idle"]]`},
		{SmokeOptions{Says: true, Narrows: true}, echoes, `[["system","user","assistant","tool","assistant","tool","user"],"` + smokeResult + `",["echo"]]`},
	} {
		r := newRig(t, echoes, c.second, done)
		require.NoError(t, r.gateway.SmokeTest(t.Context(), r.config.Model, c.options))
		require.Len(t, r.requests(), 3)
		require.JSONEq(t, c.want, gjson.Get(r.requests()[2], "[messages.#.role,messages.3.content,tools.#.function.name]").Raw)
	}
}

func TestASmokeTestFailsWhereALaterTurnIsRefused(t *testing.T) {
	refuses := status(400, "Unexpected role 'user' after role 'tool'")
	for _, answers := range [][]http.HandlerFunc{{echoes, refuses}, {echoes, echoes, refuses}} {
		r := newRig(t, answers...)
		err := r.gateway.SmokeTest(t.Context(), r.config.Model, SmokeOptions{Says: true})
		require.ErrorAs(t, err, new(*FatalError))
		require.ErrorContains(t, err, "Unexpected role")
		require.Len(t, r.requests(), len(answers))
	}
}
