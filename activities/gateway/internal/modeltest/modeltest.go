// Package modeltest is a mock model server for the tests of the gateway and the proxy.
package modeltest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/nightlab-dev/nightlab/experiments"
)

// Key is the key of the server's model.
const Key = "sk-planted/0123456789"

// Server gives its answers in order, and then repeats the last.
type Server struct {
	*httptest.Server
	Model experiments.Model

	mu     sync.Mutex
	bodies []string
}

// NewServer starts a server that ends with the test.
func NewServer(t testing.TB, answers ...http.HandlerFunc) *Server {
	t.Setenv("PLANTED_KEY", Key+"\r\n")
	s := &Server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		s.mu.Lock()
		s.bodies = append(s.bodies, string(body))
		answer := answers[min(len(s.bodies), len(answers))-1]
		s.mu.Unlock()
		answer(w, request)
	}))
	t.Cleanup(s.Close)
	s.Model = experiments.Model{
		API: experiments.OpenAIChat, URL: s.URL + "/v1/", ID: "m", KeyEnv: "PLANTED_KEY",
		Price: &experiments.Price{Input: 10_000, Output: 100_000}, // 2 dollars a reply
	}
	return s
}

// Requests lists the bodies received so far.
func (s *Server) Requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bodies
}

// Status answers with a code, a body and at most one header.
func Status(code int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if len(header) > 0 {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

// Delta is one chunk of a stream.
func Delta(fields string) string { return `data: {"choices":[{"delta":{` + fields + "}}]}\n\n" }

// Streams answers with one chunk for each set of fields.
func Streams(finish string, deltas ...string) http.HandlerFunc {
	body := ": keep-alive\n\n"
	for _, fields := range deltas {
		body += Delta(fields)
	}
	return Status(200, body+fmt.Sprintf(`data: {"choices":[{"delta":{},"finish_reason":%q}],"usage":null}`, finish)+
		"\r\n\r\n"+`data: {"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":10}}`+"\n\ndata: [DONE]\n\n")
}

// Call is the fields of a chunk that calls a tool.
func Call(id, name, arguments string) string {
	return fmt.Sprintf(`"tool_calls":[{"index":0,"id":%q,"function":{"name":%q,"arguments":%q}}]`, id, name, arguments)
}
