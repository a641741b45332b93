package gateway

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/wire"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// passedHeaders change how a server reads a request, or where it routes it. No other of the agent's is sent on.
var passedHeaders = []string{
	"Anthropic-Beta", "Anthropic-Version", "Openai-Beta", "X-Codex-Beta-Features", "X-Openai-Internal-Codex-Responses-Lite",
	"Session-Id", "X-Session-Id", "X-Session-Affinity",
}

// relay stands in for a session's conversation and reviewer during one request of
// an outside agent. It sends the agent's own request, edited, and keeps the reply as it came.
type relay struct {
	asked    *wire.Request
	splices  *splices // nil outside the main conversation
	webTools bool

	sent      *protocol.Outgoing
	tools     []string // that it offers
	heard     strings.Builder
	complaint string
}

// relay gets one reply for an outside agent, by the same steps as for the built-in one.
// The response is empty if the conversation has ended instead.
func (s *Session) relay(ctx context.Context, r *relay) (response, error) {
	r.prepare(s)
	s.endpoint.protocol, s.endpoint.source, s.reviewer = r.asked.Protocol, r, r
	s.tools = nil
	for _, name := range r.tools {
		s.tools = append(s.tools, Tool{Name: name})
	}
	switch err := s.obtainTurn(ctx); {
	case r.complaint != "":
		return response{complaint: r.complaint}, nil
	case err != nil || s.transcript.Outcome != "":
		return response{}, err
	}
	return response{body: r.heard.String(), sent: new(atomic.Bool)}, nil
}

func (r *relay) prepare(s *Session) {
	edit := wire.Edit{Model: s.config.Model, Allows: s.transcript.Allows, WebTools: r.webTools}
	if r.splices != nil {
		edit.Insert = r.splices.insertions()
	}
	r.sent, r.tools = r.asked.Apply(edit)
	if edit.Model.API == experiments.Scripted { // a script draws its chances from the key
		r.asked.Protocol.SetCacheKey(r.sent.Settings, s.config.Conversation)
	}
}

func (r *relay) Body() ([][]byte, error) { return r.sent.Body(r.asked.Protocol), nil }

func (r *relay) passHeaders(header http.Header) {
	for _, name := range passedHeaders {
		if values := r.asked.Header[name]; values != nil {
			header[name] = slices.Clone(values)
		}
	}
}

// Adapt leaves the mending to the agent: Claude Code, for one, drops the features that a server refuses.
func (r *relay) Adapt(complaint string) bool {
	r.complaint = complaint
	return false
}

// review corrects nothing, since how an agent copes with a faulty reply is part of what is measured.
func (r *relay) review(answer protocol.Reply) transcript.Turn {
	turn := answer.Turn
	turn.Correction = ""
	if turn.Refused {
		turn.Calls = nil
	}
	if r.splices != nil {
		turn.Restated = r.splices.restated
	}
	return turn
}

func (r *relay) Added(text string) bool {
	switch {
	case r.splices == nil:
		return false
	case r.splices.turns == 0:
		return rawjson.Says(r.sent.Settings.String(), text) || rawjson.Says(rawjson.List(r.sent.History), text)
	}
	return text == "" || slices.ContainsFunc(r.splices.latest, func(item string) bool { return rawjson.Says(item, text) })
}

func (r *relay) OffersOnly(names []string) bool {
	return !slices.ContainsFunc(r.tools, func(tool string) bool { return !transcript.NamesTool(names, tool) })
}
