package scripted

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const (
	maxRequestBytes = 256 << 20
	bytesPerToken   = 4
	plainAnswer     = "A scripted conversation."
)

// answer is one reply, in no protocol's terms.
type answer struct {
	text        *string
	call        *call
	turn        int // from 1
	inputTokens int
	stream      bool
}

type call struct {
	function
	freeform bool // its arguments are plain text
}

func (a answer) callID() string { return fmt.Sprintf("call_%d", a.turn) }

func tokens[T any](said T) int { return len(encode(said)) / bytesPerToken }

// ServeHTTP answers /chat/completions, /messages, /responses and /models, under any prefix.
func (s *Script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	is := func(method, path string) bool { return r.Method == method && strings.HasSuffix(r.URL.Path, path) }
	switch {
	case is(http.MethodPost, "/chat/completions"):
		s.serve(w, r, "messages", answerChat)
	case is(http.MethodPost, "/messages"):
		s.serve(w, r, "messages", answerMessages)
	case is(http.MethodPost, "/responses"):
		s.serve(w, r, "input", answerResponses)
	case is(http.MethodGet, "/models"):
		respond(w, "application/json", `{"object":"list","data":[{"id":"scripted","object":"model"}]}`)
	default:
		http.NotFound(w, r)
	}
}

func (s *Script) serve(w http.ResponseWriter, r *http.Request, historyField string, write func(http.ResponseWriter, answer)) {
	var body strings.Builder
	body.Grow(int(min(max(r.ContentLength, 0), maxRequestBytes)))
	if _, err := io.Copy(&body, http.MaxBytesReader(w, r.Body, maxRequestBytes)); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request := gjson.Parse(body.String()).Map()
	if !request[historyField].Exists() {
		http.Error(w, "the request has no "+historyField, http.StatusBadRequest)
		return
	}
	c := readConversation(request)
	next, delay := s.next(c)
	a := answer{
		text: next.Say, call: next.callFor(c.tools), turn: c.turns + 1,
		inputTokens: body.Len() / bytesPerToken, stream: request["stream"].Bool(),
	}
	if a.call != nil && len(c.tools) == 0 { // a side request, such as for a title
		a.text, a.call, delay = new(plainAnswer), nil, 0
	}
	select {
	case <-r.Context().Done():
	case <-time.After(delay):
		write(w, a)
	}
}

// events is a stream of named server-sent events.
type events struct {
	text  strings.Builder
	count int
}

// add writes an event whose JSON fields, after its type, are given by a format.
func (e *events) add(kind, fields string, args ...any) {
	fmt.Fprintf(&e.text, "event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, fmt.Sprintf(fields, args...))
	e.count++
}

func respond(w http.ResponseWriter, contentType, body string) {
	w.Header().Set("Content-Type", contentType)
	_, _ = io.WriteString(w, body) // a client that has left cannot be told
}
