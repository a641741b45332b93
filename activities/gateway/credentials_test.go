package gateway

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// A result may come from an MCP server, which no sandbox's capture has seen.
func TestAKeyInAReplyOrAResultIsMasked(t *testing.T) {
	const masked = "REDACTEDxxxxxxxxxxxxx"
	r := newRig(t, streams("tool_calls", `"content":"`+plantedKey+`"`, call("a", "bash", `{"command":"ls"}`)), done)
	s := r.session()
	require.NoError(t, s.Ask(t.Context()))
	_, err := s.BeginCall()
	require.NoError(t, err)
	require.NoError(t, s.FinishCall(transcript.Result{Output: plantedKey}, 0))
	require.NoError(t, s.Ask(t.Context()))

	turn := storedAt(t, r.path).Turns[0]
	require.Equal(t, []string{masked, masked}, []string{turn.Text, turn.Calls[0].Result.Output})
	require.NotContains(t, r.requests()[1], plantedKey)
}

func TestAComplaintLosesAKeyButNotAStandIn(t *testing.T) {
	const complaint = "ollama: context exceeded for token-abc123"
	for key, want := range map[string]string{"x": complaint, "ollama": complaint, "token-abc123": "ollama: context exceeded for [key]"} {
		t.Setenv("KEY", key)
		require.Equal(t, want, (&endpoint{model: experiments.Model{KeyEnv: "KEY"}}).redact(complaint))
	}
}

func TestAHeadersVariableMustBeSetAndIsNeverStored(t *testing.T) {
	r := newRig(t, status(400, "no such team: aaaaaaaaaa"))
	r.config.Model.Headers = map[string]string{"X-Team": "$TEAM"}
	_, err := r.gateway.Open(r.config)
	require.ErrorAs(t, err, new(*FatalError))
	require.ErrorContains(t, err, "TEAM")

	t.Setenv("TEAM", "aaaaaaaaaa")
	require.ErrorContains(t, r.run(t.Context()), "no such team: [key]")
	journal, err := os.ReadFile(r.path)
	require.NoError(t, err)
	require.NotContains(t, string(journal), "aaaaaaaaaa")
}
