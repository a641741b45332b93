package gateway

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/wire"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// passedHeaders change how a server reads a request, or where it routes it. No other of the agent's is sent on.
var passedHeaders = []string{
	"Anthropic-Beta", "Anthropic-Version", "Openai-Beta", "X-Codex-Beta-Features", "X-Openai-Internal-Codex-Responses-Lite",
	"Session-Id", "X-Session-Id", "X-Session-Affinity",
}

// relay stands in for a session's protocol and reviewer during one request of
// an outside agent. It sends the agent's own request, edited, and keeps the reply as it came.
type relay struct {
	protocol // of the agent's dialect
	asked    *wire.Request
	splices  *splices // nil outside the main conversation
	webTools bool

	sent      wire.Edited
	settings  json.RawMessage
	heard     strings.Builder
	complaint string
}

// relay gets one reply for an outside agent, by the same steps as for the built-in one.
// The response is empty if the conversation has ended instead.
func (s *Session) relay(ctx context.Context, r *relay) (response, error) {
	if err := r.prepare(s); err != nil {
		return response{}, err
	}
	s.endpoint.protocol, s.reviewer = r, r
	s.tools = nil
	for _, name := range r.sent.Tools {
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

func (r *relay) prepare(s *Session) (err error) {
	model := s.config.Model
	if r.protocol, err = protocolOf(r.asked.Dialect, model); err != nil {
		return err
	}
	edit := wire.Edit{Model: model.ID, MaxTokens: model.MaxTokens, Effort: model.Effort, Allows: s.transcript.Allows, WebTools: r.webTools}
	if r.splices != nil {
		edit.Insert = r.splices.insertions()
	}
	r.sent = r.asked.Apply(edit)
	forced, err := forcedSettings(r.protocol, s.config)
	if err == nil {
		r.settings, err = overlay(r.sent.Settings, forced)
	}
	if err == nil {
		r.settings, err = overlay(r.settings, model.Extra)
	}
	return err
}

func protocolOf(dialect wire.Dialect, model experiments.Model) (protocol, error) {
	model.API = apis[dialect]
	return newProtocol(model)
}

// forcedSettings are those of the arm, spelt as for the built-in agent.
func forcedSettings(encoder protocol, config Config) (json.RawMessage, error) {
	if err := encoder.start("", "prompt", config.Conversation); err != nil {
		return nil, err
	}
	_, pieces, err := encoder.request()
	if err != nil {
		return nil, err
	}
	names := []string{"temperature", "seed", "reasoning", "reasoning_effort", "output_config", "thinking"}
	if config.Model.API == experiments.Scripted {
		names = append(names, "prompt_cache_key", "metadata") // a script draws its chances from these
	}
	var forced fields
	own := gjson.ParseBytes(slices.Concat(pieces...))
	for _, name := range names {
		forced.add(name, own.Get(name))
	}
	return forced.encode()
}

func (r *relay) request() (string, [][]byte, error) {
	return string(r.asked.Dialect), [][]byte{r.settings[:len(r.settings)-1], []byte(","), r.sent.History, []byte("}")}, nil
}

func (r *relay) passHeaders(header http.Header) {
	for _, name := range passedHeaders {
		if values := r.asked.Header[name]; values != nil {
			header[name] = values
		}
	}
}

// adapt leaves the mending to the agent: Claude Code, for one, drops the features that a server refuses.
func (r *relay) adapt(complaint string) bool {
	r.complaint = complaint
	return false
}

func (r *relay) read(body *bufio.Reader) (reply, error) {
	r.heard.Reset()
	return r.protocol.read(bufio.NewReader(io.TeeReader(body, &r.heard)))
}

// review corrects nothing, since how an agent copes with a faulty reply is part of what is measured.
func (r *relay) review(answer reply) transcript.Turn {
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

func (r *relay) added(text string) bool {
	switch {
	case r.splices == nil:
		return false
	case r.splices.turns == 0:
		return wire.Says(string(r.settings), text) || wire.Says("{"+string(r.sent.History)+"}", text)
	}
	return text == "" || slices.ContainsFunc(r.splices.latest, func(item string) bool { return wire.Says(item, text) })
}

func (r *relay) offersOnly(names []string) bool {
	return !slices.ContainsFunc(r.sent.Tools, func(tool string) bool { return !transcript.NamesTool(names, tool) })
}
