// Package scriptserver serves a script as a model, in every protocol.
package scriptserver

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/protocols"
	"github.com/nightlab-dev/nightlab/activities/gateway/wire"
	"github.com/nightlab-dev/nightlab/internal/scripted"
)

const (
	maxRequestBytes = 256 << 20
	modelName       = "scripted"
)

// Server answers each protocol's path, and /models, under any prefix. It is safe for concurrent use.
type Server struct{ script *scripted.Script }

// Parse reads a script. name is the file that errors blame.
func Parse(name string, text []byte) (*Server, error) {
	script, err := scripted.Parse(name, text)
	if err != nil {
		return nil, err
	}
	return &Server{script}, nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch p := protocols.At(r.URL.Path); {
	case r.Method == http.MethodPost && p != nil:
		s.serve(w, r, p)
	case r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/models"):
		respond(w, "application/json", wire.Models(modelName))
	default:
		http.NotFound(w, r)
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, p protocol.Protocol) {
	var body strings.Builder
	body.Grow(int(min(max(r.ContentLength, 0), maxRequestBytes)))
	if _, err := io.Copy(&body, http.MaxBytesReader(w, r.Body, maxRequestBytes)); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request, err := wire.Read(p, body.String())
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	c := conversationOf(request)
	reply, turn := s.script.Reply(c), c.Turns+1
	answer := protocol.Answer{
		ID: fmt.Sprintf("scripted_%d", turn), Model: modelName, Text: reply.Text,
		InputTokens: body.Len() / protocol.BytesPerToken, Stream: request.Stream,
	}
	if call := reply.Call; call != nil {
		answer.Call = &protocol.AnswerCall{ID: fmt.Sprintf("call_%d", turn), Tool: call.Tool, Arguments: call.Arguments, Freeform: request.IsFreeform(call.Tool)}
	}
	select {
	case <-r.Context().Done():
	case <-time.After(reply.Delay):
		respond(w, request.ContentType(), p.Answer(answer))
	}
}

func conversationOf(r *wire.Request) scripted.Conversation {
	c := scripted.Conversation{CacheKey: r.Protocol.CacheKey(r.Settings), System: r.Protocol.System(r.Settings), Tools: r.Tools()}
	for i, item := range r.Items {
		switch {
		case r.BeginsTurn(i):
			c.Turns++
		case item.Role == protocol.System:
			c.System += item.Text()
		case item.Role == protocol.User && c.Turns == 0:
			c.Ticket += item.Text()
		case item.Role == protocol.User:
			if text := item.Text(); text != "" {
				c.Later = append(c.Later, scripted.Message{Text: text, Turns: c.Turns})
			}
		}
	}
	return c
}

func respond(w http.ResponseWriter, contentType, body string) {
	w.Header().Set("Content-Type", contentType)
	_, _ = io.WriteString(w, body) // a client that has left cannot be told
}
