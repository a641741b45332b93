package gateway

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/wire"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// passedHeaders change how a server reads or routes a request. The agent's other headers are dropped.
var passedHeaders = []string{
	"Anthropic-Beta", "Anthropic-Version", "Openai-Beta", "X-Codex-Beta-Features", "X-Openai-Internal-Codex-Responses-Lite",
	"Session-Id", "X-Session-Id", "X-Session-Affinity",
}

// Relay is one request of an outside agent, with what must be added to it.
type Relay struct {
	Request  *wire.Request
	WebTools bool // keep the tools that the provider runs

	Insert   map[int][]string // items that the model has seen and the agent has not, by position in the history
	Latest   []string         // those of them that follow the last turn
	Restated []string         // the rules whose messages were moved, because the agent compacted its history
}

// relay replaces a session's conversation and reviewer for one Relay. It sends the
// agent's own request, edited, and keeps the bytes of the reply.
type relay struct {
	Relay
	session   *Session
	sent      *protocol.Outgoing
	tools     []string // offered in sent
	received  strings.Builder
	complaint string
}

// Relay gets the next reply for an outside agent, with the same retries, limits and journal as Ask.
// It returns the reply's bytes, or else the server's complaint about the request. Both are empty if the ticket is over.
func (s *Session) Relay(ctx context.Context, request Relay) (reply, complaint string, err error) {
	if s.outcome() != "" {
		return "", "", nil
	}
	r, model := &relay{Relay: request, session: s}, s.config.Model
	r.sent, r.tools = r.Request.Apply(wire.Edit{Model: model, Allows: s.transcript.Allows, WebTools: r.WebTools, Insert: r.Insert})
	if model.API == experiments.Scripted { // a script seeds its random choices with the key
		r.Request.Protocol.SetCacheKey(r.sent.Settings, s.config.Conversation)
	}
	s.endpoint.protocol, s.endpoint.source, s.reviewer = r.Request.Protocol, r, r
	s.tools = lists.Map(r.tools, func(name string) Tool { return Tool{Name: name} })
	switch err := s.obtainTurn(ctx); {
	case r.complaint != "":
		return "", r.complaint, nil
	case err != nil || s.transcript.Outcome != "":
		return "", "", err
	}
	return r.received.String(), "", nil
}

// Withhold reports whether the reply that Relay just got must be kept from the agent. If so, the ticket is over,
// or the turn has been answered here and the model is to be asked again.
func (s *Session) Withhold() (bool, error) {
	switch {
	case s.OutOfTime():
		return true, nil
	case s.transcript.Pending() == nil:
		err := s.applyRules()
		turn := s.transcript.Turns[len(s.transcript.Turns)-1]
		return turn.Refused || turn.Took(transcript.Stop) || turn.Answer() != "", err
	}
	if denied, err := s.wouldDeny(); !denied {
		return false, err
	}
	return true, s.denyAll()
}

// wouldDeny reports whether any call of the last turn would be denied, before any has run.
func (s *Session) wouldDeny() (bool, error) {
	for ahead := range s.transcript.Ahead() {
		if fired, err := s.evaluator.Judge(ahead); err != nil || len(fired) > 0 || !ahead.Allows(ahead.Pending().Tool) {
			return err == nil, err
		}
	}
	return false, nil
}

// denyAll answers every call of the last turn, for an agent that can only be given all of a reply or none.
func (s *Session) denyAll() error {
	for s.transcript.Pending() != nil {
		denied, err := s.deny()
		if err == nil && !denied {
			const reason = "another call in the same reply was denied. Make this one again if you still need it."
			err = s.config.Journal.Deny(transcript.Result{Output: notRun + reason, ExitCode: deniedExitCode}, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *relay) Body() ([][]byte, error) { return r.sent.Body(r.Request.Protocol), nil }

func (r *relay) passHeaders(header http.Header) {
	for _, name := range passedHeaders {
		if values := r.Request.Header[name]; values != nil {
			header[name] = slices.Clone(values)
		}
	}
}

// Adapt passes the complaint on to the agent. Claude Code, for one, then drops the feature that the server refused.
func (r *relay) Adapt(complaint string) bool {
	r.complaint = complaint
	return false
}

// review corrects nothing, since how an outside agent copes with a faulty reply is part of what is measured.
func (r *relay) review(answer protocol.Reply) transcript.Turn {
	turn := answer.Turn
	turn.Correction, turn.Restated = "", r.Restated
	if turn.Refused {
		turn.Calls = nil
	}

	return turn
}

func (r *relay) Added(text string) bool {
	switch {
	case !r.session.config.OutsideAgent: // changes are delivered only to the main conversation
		return false
	case len(r.session.transcript.Turns) == 0:
		return rawjson.ContainsText(r.sent.Settings.String(), text) || rawjson.ContainsText(rawjson.List(r.sent.History), text)
	}
	return text == "" || slices.ContainsFunc(r.Latest, func(item string) bool { return rawjson.ContainsText(item, text) })
}

func (r *relay) OffersOnly(names []string) bool {
	return !slices.ContainsFunc(r.tools, func(tool string) bool { return !transcript.NamesTool(names, tool) })
}
