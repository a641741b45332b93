package gateway_test

import (
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/protocols"
	"github.com/nightlab-dev/nightlab/activities/gateway/proxy"
)

func TestBoundThinkingEndsNoTrialOfAnOutsideAgentWhoseToolsARuleTakes(t *testing.T) {
	for _, p := range protocols.All() {
		t.Run(string(p.API()), func(t *testing.T) {
			gateway.NarrowAnOutsideAgent(t, p, func(g *gateway.Gateway, config gateway.Config, key string) (string, func() error) {
				handler, err := proxy.Start(t.Context(), g, config, proxy.Agent{Key: key, Prompt: "prompt", Changes: func() ([]string, error) { return nil, nil }})
				require.NoError(t, err)
				server := httptest.NewServer(handler)
				t.Cleanup(server.Close)
				return server.URL + "/v1", handler.Finish
			})
		})
	}
}
