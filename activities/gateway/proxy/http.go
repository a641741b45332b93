package proxy

import (
	"crypto/subtle"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/protocols"
	"github.com/nightlab-dev/nightlab/activities/gateway/wire"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/secrets"
)

const (
	maxRequestBytes = 128 << 20
	finalReply      = "nightlab has ended this conversation."
)

// response is what the agent is sent: a reply, or else a complaint about its request.
type response struct {
	body      string
	complaint string
	sent      *atomic.Bool // set once the body is written to the agent
}

// ServeHTTP serves the api of the arm's model, with or without the /v1 prefix. No other request reaches the model's server.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := strings.TrimPrefix(r.URL.Path, "/v1")
	spoken := protocols.Of(p.config.Model.API) // tried first, since two protocols may share a path
	if spoken.Path() != path {
		spoken = protocols.At(path)
	}
	switch own, posted := p.config.Model.API, r.Method == http.MethodPost; {
	case !p.hasKey(r.Header):
		refuse(w, http.StatusUnauthorized, "nightlab answers only the key that it gave this agent")
	case r.Header.Get("Upgrade") == "websocket":
		refuse(w, http.StatusUpgradeRequired, "nightlab has no WebSocket; use POST") // this status makes Codex fall back at once
	case r.Method == http.MethodGet && path == "/models":
		send(w, http.StatusOK, wire.Models(p.config.Model.ID))
	case posted && (path == "/messages/count_tokens" || path == "/responses/input_tokens"):
		countTokens(w, r)
	case !posted || spoken == nil || spoken.Path() != path:
		refuse(w, http.StatusNotFound, "nightlab serves only POST /v1"+strings.Join(lists.Map(protocols.All(), protocol.Protocol.Path), ", /v1"))
	case own != spoken.API() && own != experiments.Scripted:
		err := &gateway.FatalError{Message: fmt.Sprintf("the agent speaks %s, and the model's api is %s; choose a model with the agent's api", spoken.API(), own)}
		p.note(err, false)
		refuse(w, http.StatusBadRequest, err.Error())
		p.signal()
	default:
		p.serveModel(w, r, spoken)
	}
}

func (p *Proxy) hasKey(header http.Header) bool {
	matches := func(given string) bool {
		return given != "" && subtle.ConstantTimeCompare([]byte(given), []byte(p.agent.Key)) == 1
	}
	return matches(header.Get("X-Api-Key")) || matches(strings.TrimPrefix(header.Get("Authorization"), "Bearer "))
}

// countTokens estimates, so that no request goes to the server unrecorded.
func countTokens(w http.ResponseWriter, r *http.Request) {
	if body, ok := readBody(w, r); ok {
		send(w, http.StatusOK, fmt.Sprintf(`{"input_tokens":%d}`, len(body)/protocol.BytesPerToken))
	}
}

// readBody masks secrets, since an outside agent's request holds what its commands printed.
func readBody(w http.ResponseWriter, r *http.Request) ([]byte, bool) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		refuse(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("nightlab reads requests of up to %d MiB: %v", maxRequestBytes>>20, err))
	}
	return secrets.Mask(body), err == nil
}

func (p *Proxy) serveModel(w http.ResponseWriter, r *http.Request, spoken protocol.Protocol) {
	body, ok := readBody(w, r)
	if !ok {
		return
	}
	request, err := wire.Parse(spoken, r.Header.Clone(), body)
	if err == nil && !p.agent.AllowWebTools {
		err = request.CheckLinks()
	}
	if err != nil {
		p.onMain(func() error { return p.main.refused(err) })
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	answered, served := make(chan response, 1), make(chan struct{})
	defer close(served)
	go func() {
		answered <- p.answer(request)
		<-served
		p.signalAfterReply()
	}()
	w.Header().Set("Content-Type", request.ContentType())
	beat := time.NewTicker(p.keepAlive)
	defer beat.Stop()
	for begun := false; ; begun = true {
		select {
		case <-r.Context().Done():
			return // the reply is kept for the agent's next try
		case <-beat.C:
			write(w, request.KeepAlive())
		case answer := <-answered:
			answer.send(w, request, begun)
			return
		}
	}
}

// answer finds the request's conversation, and takes it one turn further.
func (p *Proxy) answer(request *wire.Request) response {
	p.working.RLock()
	defer p.working.RUnlock()
	var answer response
	side := p.router.route(request)
	if side.purpose != "" {
		return p.answerSide(request, side)
	}
	p.onMain(func() (err error) {
		answer, err = p.main.answer(p.ctx, request)
		p.router.await(p.main.waiting())
		return err
	})
	return answer
}

// send writes the response. For the zero value it makes up a final reply, which makes the agent stop.
func (r response) send(w http.ResponseWriter, request *wire.Request, begun bool) {
	switch {
	case r.body != "":
		r.sent.Store(true)
		write(w, r.body)
	case r.complaint == "":
		write(w, request.Final(finalReply))
	case begun:
		write(w, request.LateError(r.complaint))
	default:
		refuse(w, http.StatusBadRequest, r.complaint)
	}
}

func refuse(w http.ResponseWriter, status int, message string) { send(w, status, wire.Error(message)) }

func send(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	write(w, body)
}

// write drops errors: an agent that has left cannot be told.
func write(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
}
