package proxy

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/protocols"
	"github.com/nightlab-dev/nightlab/experiments"
)

// received sends a request through the proxy, and returns it as the server got it.
func received(t *testing.T, model experiments.Model, body string, header ...string) (*http.Request, gjson.Result) {
	var got *http.Request
	p := protocols.Of(model.API)
	r := newRig(t, func(w http.ResponseWriter, request *http.Request) {
		got = request
		status(200, p.Answer(protocol.Answer{Text: new("Done.")}))(w, request)
	})
	model.URL, model.KeyEnv = r.server.URL+"/v1"+model.URL, r.config.Model.KeyEnv
	r.config.Model = model
	code, text := serve(r).send(t.Context(), http.MethodPost, p.Path(), body, header...)
	require.Equal(t, http.StatusOK, code, text)
	return got, gjson.Parse(r.requests()[0])
}

const greeting = `"messages":[{"role":"user","content":"go"}]`

func TestHeadersAndAQueryReachTheServer(t *testing.T) {
	t.Setenv("TEAM", "team-0123456789\n")
	got, _ := received(t, experiments.Model{
		API: experiments.Anthropic, URL: "/?api-version=2026-10-01",
		Headers: map[string]string{"x-team": "Token ${TEAM}", "anthropic-beta": "b, a"},
	}, "{"+greeting+"}", "Anthropic-Beta", "c,a")
	require.Equal(t, "/v1/messages?api-version=2026-10-01", got.RequestURI)
	require.Equal(t, []string{"Token team-0123456789", "a,b,c"}, []string{got.Header.Get("X-Team"), got.Header.Get("Anthropic-Beta")})

	got, _ = received(t, experiments.Model{API: experiments.OpenAIChat, Provider: experiments.Azure}, "{"+greeting+"}")
	require.Equal(t, []string{plantedKey, ""}, []string{got.Header.Get("Api-Key"), got.Header.Get("Authorization")})
}

func TestAnOutsideAgentsPromptIsCached(t *testing.T) {
	const (
		marked = `{"role":"user","content":[{"type":"text","text":"go","cache_control":{"type":"ephemeral","ttl":"1h"}}]}`
		turn   = `{"role":"assistant","content":"hm"},{"role":"user","content":"on"}`
	)
	viaOpenRouter := func(api experiments.API, id string) experiments.Model {
		return experiments.Model{API: api, Provider: experiments.OpenRouter, ID: id}
	}
	for name, c := range map[string]struct {
		model experiments.Model
		body  string
		marks int
	}{
		"Claude on OpenRouter":    {viaOpenRouter(experiments.OpenAIChat, "anthropic/m"), greeting, 1},
		"the same, in Responses":  {viaOpenRouter(experiments.OpenAIResponses, "~anthropic/m"), `"input":"go"`, 1},
		"the agent asks itself":   {viaOpenRouter(experiments.OpenAIChat, "anthropic/m"), `"messages":[` + marked + `]`, 1},
		"a model that needs none": {viaOpenRouter(experiments.OpenAIChat, "openai/m"), greeting, 0},
		"Messages":                {experiments.Model{API: experiments.Anthropic}, `"messages":[{"role":"user","content":"go"},` + turn + "," + turn + `]`, 2},
		"Messages, marked":        {experiments.Model{API: experiments.Anthropic}, `"messages":[` + marked + "," + turn + `]`, 1},
	} {
		_, sent := received(t, c.model, "{"+c.body+"}")
		require.Equal(t, c.marks, strings.Count(sent.Raw, "cache_control"), name)
	}
}

func TestAnEffortKeepsTheRestOfAnAgentsThinkingAndRaisesItsCap(t *testing.T) {
	const thinking = `"thinking":{"type":"enabled","budget_tokens":2048,"block_binding":{"prefix_mismatch_behavior":"drop_block"}},`
	for _, c := range []struct {
		effort            string
		stated, own, want int
	}{{"high", 0, 50000, 50000}, {"max", 0, 32000, 64000}, {"xhigh", 0, 128000, 128000}, {"max", 9000, 32000, 9000}} {
		model := experiments.Model{API: experiments.Anthropic, Effort: c.effort, MaxTokens: c.stated}
		_, sent := received(t, model, fmt.Sprintf(`{"max_tokens":%d,%s%s}`, c.own, thinking, greeting))
		require.JSONEq(t, fmt.Sprintf(`[%d,%q,{"type":"adaptive","block_binding":{"prefix_mismatch_behavior":"drop_block"}}]`, c.want, c.effort),
			sent.Get("[max_tokens,output_config.effort,thinking]").Raw)
	}
}
