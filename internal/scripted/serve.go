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
)

type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitempty"`
}

type choice struct {
	Index        int      `json:"index"`
	Message      *message `json:"message,omitempty"`
	Delta        *message `json:"delta,omitempty"`
	FinishReason string   `json:"finish_reason"`
}

type message struct {
	Role      string     `json:"role"`
	Content   *string    `json:"content"`
	ToolCalls []toolCall `json:"tool_calls,omitempty"`
}

type toolCall struct {
	Index    int      `json:"index"`
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
}

// ServeHTTP answers /chat/completions and /models, under any prefix.
func (s *Script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/chat/completions"):
		s.complete(w, r)
	case r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/models"):
		respond(w, "application/json", `{"object":"list","data":[{"id":"scripted","object":"model"}]}`)
	default:
		http.NotFound(w, r)
	}
}

func (s *Script) complete(w http.ResponseWriter, r *http.Request) {
	var body strings.Builder
	body.Grow(int(min(max(r.ContentLength, 0), maxRequestBytes)))
	if _, err := io.Copy(&body, http.MaxBytesReader(w, r.Body, maxRequestBytes)); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	request := gjson.Parse(body.String()).Map()
	if !request["messages"].IsArray() {
		http.Error(w, "the request needs a list of messages", http.StatusBadRequest)
		return
	}
	c := conversation{cacheKey: request["prompt_cache_key"].Str}
	c.read(request["messages"])
	next, delay := s.next(c)
	select {
	case <-r.Context().Done():
	case <-time.After(delay):
		answer(w, next, c.turns+1, body.Len(), request["stream"].Bool())
	}
}

func answer(w http.ResponseWriter, next step, turn, requestBytes int, stream bool) {
	said, finish := &message{Role: "assistant", Content: next.Say}, "stop"
	for _, call := range next.calls() {
		said.ToolCalls, finish = []toolCall{{ID: fmt.Sprintf("call_%d", turn), Type: "function", Function: call}}, "tool_calls"
	}
	used := &usage{Prompt: requestBytes / bytesPerToken, Completion: len(encode(said)) / bytesPerToken}
	used.Total = used.Prompt + used.Completion
	reply := completion{ID: fmt.Sprintf("scripted-%d", turn), Model: "scripted"}
	if !stream {
		reply.Object, reply.Choices, reply.Usage = "chat.completion", []choice{{Message: said, FinishReason: finish}}, used
		respond(w, "application/json", encode(reply))
		return
	}
	reply.Object, reply.Choices = "chat.completion.chunk", []choice{{Delta: said, FinishReason: finish}}
	last := reply
	last.Choices, last.Usage = []choice{}, used
	respond(w, "text/event-stream", "data: "+encode(reply)+"\n\ndata: "+encode(last)+"\n\ndata: [DONE]\n\n")
}

func respond(w http.ResponseWriter, contentType, body string) {
	w.Header().Set("Content-Type", contentType)
	_, _ = io.WriteString(w, body) // a client that has left cannot be told
}
