package gateway

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/protocols"
	"github.com/nightlab-dev/nightlab/activities/gateway/wire"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// bindingServer plays a model whose thinking is signed with all that came before it, in any protocol.
// It calls a tool in each reply. Its third request is too long, if full is set.
type bindingServer struct {
	protocol protocol.Protocol
	full     bool
	requests int
	refused  int
}

var signed = regexp.MustCompile(`signed-[0-9a-f]+`)

// signature covers the tools and what users and tools said, wherever the cache marks are.
func signature(request *wire.Request, items int) string {
	said := fmt.Sprint(request.Tools())
	for _, item := range request.Items[:items] {
		if item.Role != protocol.Model {
			said += item.Text() + gjson.Get(item.Raw, "[output,content.#.content]").Raw
		}
	}
	return fmt.Sprintf("signed-%x", sha256.Sum256([]byte(said)))
}

func (b *bindingServer) answer(w http.ResponseWriter, r *http.Request, body string) {
	request, _ := wire.Read(b.protocol, body)
	if b.requests++; b.full && b.requests == 3 {
		status(400, "prompt is too long")(w, r)
		return
	}
	drops := gjson.Get(body, "thinking.block_binding.prefix_mismatch_behavior").Str == "drop_block" &&
		strings.Contains(r.Header.Get("Anthropic-Beta"), "thinking-binding-controls-2026-08-01")
	for i, item := range request.Items {
		if found := signed.FindString(item.Raw); found != "" && found != signature(request, i) && !drops {
			b.refused++
			status(400, `{"error":{"message":"Invalid signature in thinking block. The block is bound to a different conversation."}}`)(w, r)
			return
		}
	}
	id, sign := fmt.Sprint("c", b.requests), signature(request, len(request.Items))
	switch b.protocol.API() {
	case experiments.Anthropic:
		messageStops("tool_use", opensBlock(0, `{"type":"thinking","thinking":"Hm.","signature":"`+sign+`"}`),
			opensBlock(1, `{"type":"tool_use","id":"`+id+`","name":"bash","input":`+lsArguments+`}`))(w, r)
	case experiments.OpenAIResponses:
		responseEnds("completed", "", `{"type":"reasoning","encrypted_content":"`+sign+`"}`,
			`{"type":"function_call","call_id":"`+id+`","name":"bash","arguments":`+rawjson.Encode(lsArguments)+`}`)(w, r)
	default:
		streams("tool_calls", `"reasoning_details":[{"type":"reasoning.text","signature":"`+sign+`"}]`, call(id, "bash", lsArguments))(w, r)
	}
}

func bindingRig(t *testing.T, server *bindingServer) *rig {
	var r *rig
	r = rigOn(t, server.protocol.API(), func(w http.ResponseWriter, request *http.Request) {
		server.answer(w, request, r.requests()[len(r.requests())-1])
	})
	r.config.Budget.TicketTurns = 6
	return r
}

// workWithTwoTools answers each call with enough for a trim to remove.
func workWithTwoTools(r *rig) {
	s, err := r.gateway.Open(r.config)
	require.NoError(r.t, err)
	require.NoError(r.t, s.Start("system", "prompt", []Tool{testTools[0], echoTool}))
	require.NoError(r.t, playWith(r.t.Context(), s, func() string { return strings.Repeat("output ", 30) }))
}

func TestBoundThinkingEndsNoTrialThatIsTrimmed(t *testing.T) {
	for _, p := range protocols.All() {
		t.Run(string(p.API()), func(t *testing.T) {
			server := &bindingServer{protocol: p, full: true}
			r := bindingRig(t, server)
			r.config.Trim = true
			workWithTwoTools(r)
			stored := storedAt(t, r.path)
			require.Equal(t, transcript.TurnLimit, stored.Outcome)
			require.Equal(t, []int{1, 1}, []int{len(stored.Trims), server.refused})
			require.Regexp(t, signed, r.requests()[server.requests-1], "later thinking still goes back")
		})
	}
}

var narrows = []rules.Rule{{Name: "narrow", When: "calls >= 2", Times: 1, Tools: []string{"bash"}}}

func TestBoundThinkingEndsNoTrialWhoseToolsARuleTakes(t *testing.T) {
	for _, p := range protocols.All() {
		t.Run(string(p.API()), func(t *testing.T) {
			r := bindingRig(t, &bindingServer{protocol: p})
			r.config.Rules = narrows
			workWithTwoTools(r)
			require.Equal(t, transcript.TurnLimit, storedAt(t, r.path).Outcome)
		})
	}
}

// NarrowAnOutsideAgent is the same test through a proxy. This package cannot import the proxy, so start makes one.
func NarrowAnOutsideAgent(t *testing.T, p protocol.Protocol, start func(g *Gateway, config Config, key string) (url string, finish func() error)) {
	server := &bindingServer{protocol: p}
	r, agent := bindingRig(t, server), newRig(t)
	r.config.Rules = narrows
	t.Setenv("MADE_UP", "made-up")
	url, finish := start(r.gateway, r.config, "made-up")
	agent.config.Model = experiments.Model{API: p.API(), URL: url, ID: "theirs", KeyEnv: "MADE_UP"}
	workWithTwoTools(agent)
	require.NoError(t, finish())
	stored := storedAt(t, r.path)
	require.Equal(t, transcript.TurnLimit, stored.Outcome)
	require.Equal(t, r.config.Journal.Transcript().Measures(), stored.Measures())
	require.Equal(t, []string{"rule:narrow"}, stored.Delivered())
	require.Equal(t, 1, server.refused)
}
