package scripted

import (
	"fmt"
	"net/http"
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

func answerChat(w http.ResponseWriter, a answer) {
	said, finish := &message{Role: "assistant", Content: a.text}, "stop"
	if a.call != nil {
		said.ToolCalls, finish = []toolCall{{ID: a.callID(), Type: "function", Function: a.call.function}}, "tool_calls"
	}
	used := &usage{Prompt: a.inputTokens, Completion: tokens(said)}
	used.Total = used.Prompt + used.Completion
	reply := completion{ID: fmt.Sprintf("scripted-%d", a.turn), Model: "scripted"}
	if !a.stream {
		reply.Object, reply.Choices, reply.Usage = "chat.completion", []choice{{Message: said, FinishReason: finish}}, used
		respond(w, "application/json", encode(reply))
		return
	}
	reply.Object, reply.Choices = "chat.completion.chunk", []choice{{Delta: said, FinishReason: finish}}
	last := reply
	last.Choices, last.Usage = []choice{}, used
	respond(w, "text/event-stream", "data: "+encode(reply)+"\n\ndata: "+encode(last)+"\n\ndata: [DONE]\n\n")
}
