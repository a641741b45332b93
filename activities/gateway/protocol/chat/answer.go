package chat

import (
	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int      `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitempty"`
}

type choice struct {
	Index        int            `json:"index"`
	Message      *answerMessage `json:"message,omitempty"`
	Delta        *answerMessage `json:"delta,omitempty"`
	FinishReason string         `json:"finish_reason"`
}

type answerMessage struct {
	Role      string        `json:"role"`
	Content   *string       `json:"content"`
	ToolCalls []indexedCall `json:"tool_calls,omitempty"`
}

type indexedCall struct {
	Index int `json:"index"`
	toolCall
}

type usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
}

func (format) Answer(a protocol.Answer) string {
	said, finish := &answerMessage{Role: "assistant", Content: a.Text}, "stop"
	if a.Call != nil {
		call := toolCall{ID: a.Call.ID, Type: "function", Function: function{a.Call.Tool, a.Call.Arguments}}
		said.ToolCalls, finish = []indexedCall{{toolCall: call}}, "tool_calls"
	}
	used := &usage{Prompt: a.InputTokens, Completion: a.OutputTokens(rawjson.Encode(said))}
	used.Total = used.Prompt + used.Completion
	reply := completion{ID: "chatcmpl-" + a.ID, Created: 1, Model: a.Model}
	if !a.Stream {
		reply.Object, reply.Choices, reply.Usage = "chat.completion", []choice{{Message: said, FinishReason: finish}}, used
		return rawjson.Encode(reply)
	}
	reply.Object, reply.Choices = "chat.completion.chunk", []choice{{Delta: said, FinishReason: finish}}
	last := reply
	last.Choices, last.Usage = []choice{}, used
	return "data: " + rawjson.Encode(reply) + "\n\ndata: " + rawjson.Encode(last) + "\n\ndata: [DONE]\n\n"
}

func (format) KeepAlive() string { return protocol.Comment }
