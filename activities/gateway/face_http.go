package gateway

import (
	"crypto/subtle"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol/protocols"
	"github.com/nightlab-dev/nightlab/activities/gateway/wire"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/secrets"
)

const (
	maxRequestBytes = 128 << 20
	lastWords       = "nightlab has ended this conversation."
)

// response is what the agent is sent: a reply, or else a complaint about its request.
type response struct {
	body      string
	complaint string
	sent      *atomic.Bool // whether the agent was still there for the body
}

// ServeHTTP answers the arm's own api, with or without /v1 before it. Nothing else reaches the model's server.
func (f *Face) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := strings.TrimPrefix(r.URL.Path, "/v1")
	spoken := protocols.At(path)
	switch own, posted := f.config.Model.API, r.Method == http.MethodPost; {
	case !f.hasKey(r.Header):
		refuse(w, http.StatusUnauthorized, "nightlab answers only the key that it gave this agent")
	case r.Header.Get("Upgrade") == "websocket":
		refuse(w, http.StatusUpgradeRequired, "nightlab has no WebSocket; use POST") // on which Codex falls back at once
	case r.Method == http.MethodGet && path == "/models":
		send(w, http.StatusOK, wire.Models(f.config.Model.ID))
	case posted && (path == "/messages/count_tokens" || path == "/responses/input_tokens"):
		countTokens(w, r)
	case !posted || spoken == nil || spoken.Path() != path:
		refuse(w, http.StatusNotFound, "nightlab serves only POST /v1"+strings.Join(lists.Map(protocols.All(), protocol.Protocol.Path), ", /v1"))
	case own != spoken.API() && own != experiments.Scripted:
		err := fatalf("the agent speaks %s, and the model's api is %s; choose a model with the agent's api", spoken.API(), own)
		f.note(err, false)
		refuse(w, http.StatusBadRequest, err.Error())
		f.signal()
	default:
		f.serveModel(w, r, spoken)
	}
}

func (f *Face) hasKey(header http.Header) bool {
	matches := func(given string) bool {
		return given != "" && subtle.ConstantTimeCompare([]byte(given), []byte(f.outside.Key)) == 1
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

func (f *Face) serveModel(w http.ResponseWriter, r *http.Request, spoken protocol.Protocol) {
	body, ok := readBody(w, r)
	if !ok {
		return
	}
	request, err := wire.Parse(spoken, r.Header.Clone(), body)
	if err == nil && !f.outside.AllowWebTools {
		err = request.CheckLinks()
	}
	if err != nil {
		f.onMain(func() error { return f.main.refused(err) })
		refuse(w, http.StatusBadRequest, err.Error())
		return
	}
	answered, served := make(chan response, 1), make(chan struct{})
	defer close(served)
	go func() {
		answered <- f.answer(request)
		<-served
		f.signalAfterReply()
	}()
	w.Header().Set("Content-Type", request.ContentType())
	beat := time.NewTicker(f.keepAlive)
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
func (f *Face) answer(request *wire.Request) response {
	f.working.RLock()
	defer f.working.RUnlock()
	var answer response
	side := f.threads.place(request)
	if side.purpose != "" {
		return f.answerAside(request, side)
	}
	f.onMain(func() (err error) {
		answer, err = f.main.answer(f.ctx, request)
		f.threads.await(f.main.waiting())
		return err
	})
	return answer
}

// send makes up a last reply for the zero value.
func (r response) send(w http.ResponseWriter, request *wire.Request, begun bool) {
	switch {
	case r.body != "":
		r.sent.Store(true)
		write(w, r.body)
	case r.complaint == "":
		write(w, request.Final(lastWords))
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
