package wire

import (
	"fmt"
	"strings"
)

// Final is a made-up reply with text and no call: the one way to stop that agents take cleanly.
func (r *Request) Final(text string) string {
	model, said := quote(r.Model()), quote(text)
	switch r.Dialect {
	case Messages:
		return finalMessage(model, said, r.Stream)
	case Responses:
		return finalResponse(model, said, r.Stream)
	}
	const completion = `{"id":"chatcmpl-nightlab","object":%q,"created":0,"model":%s,` +
		`"choices":[{"index":0,%q:{"role":"assistant","content":%s},"finish_reason":"stop"}],` +
		`"usage":{"prompt_tokens":0,"completion_tokens":0,"total_tokens":0}}`
	if !r.Stream {
		return fmt.Sprintf(completion, "chat.completion", model, "message", said)
	}
	return "data: " + fmt.Sprintf(completion, "chat.completion.chunk", model, "delta", said) + "\n\ndata: [DONE]\n\n"
}

func finalMessage(model, said string, stream bool) string {
	const usage = `"usage":{"input_tokens":0,"output_tokens":0}`
	message := func(content, reason string) string {
		return `{"id":"msg_nightlab","type":"message","role":"assistant","model":` + model +
			`,"content":[` + content + `],"stop_reason":` + reason + `,"stop_sequence":null,` + usage + `}`
	}
	if !stream {
		return message(`{"type":"text","text":`+said+`}`, `"end_turn"`)
	}
	return event("message_start", `"message":`+message("", "null")) +
		event("content_block_start", `"index":0,"content_block":{"type":"text","text":""}`) +
		event("content_block_delta", `"index":0,"delta":{"type":"text_delta","text":`+said+`}`) +
		event("content_block_stop", `"index":0`) +
		event("message_delta", `"delta":{"stop_reason":"end_turn","stop_sequence":null},`+usage) +
		event("message_stop")
}

func finalResponse(model, said string, stream bool) string {
	part := func(text string) string { return `{"type":"output_text","annotations":[],"text":` + text + `}` }
	message := func(status, content string) string {
		return `{"id":"msg_nightlab","type":"message","role":"assistant","status":"` + status + `","content":[` + content + `]}`
	}
	response := func(status, output string) string {
		return `{"id":"resp_nightlab","object":"response","created_at":0,"model":` + model + `,"status":"` + status +
			`","output":[` + output + `],"usage":{"input_tokens":0,"output_tokens":0,"total_tokens":0}}`
	}
	whole := message("completed", part(said))
	if !stream {
		return response("completed", whole)
	}
	const at = `"item_id":"msg_nightlab","output_index":0,"content_index":0`
	return event("response.created", `"response":`+response("in_progress", "")) +
		event("response.output_item.added", `"output_index":0,"item":`+message("in_progress", "")) +
		event("response.content_part.added", at, `"part":`+part(`""`)) +
		event("response.output_text.delta", at, `"delta":`+said) +
		event("response.output_item.done", `"output_index":0,"item":`+whole) +
		event("response.completed", `"response":`+response("completed", whole))
}

func event(name string, fields ...string) string {
	return "event: " + name + "\ndata: {" + strings.Join(append([]string{`"type":"` + name + `"`}, fields...), ",") + "}\n\n"
}

// KeepAlive may go before the reply any number of times without changing it.
func (r *Request) KeepAlive() string {
	switch {
	case !r.Stream:
		return "\n"
	case r.Dialect == Messages:
		return event("ping")
	case r.Dialect == Responses:
		return event("keepalive") // Codex does not count a comment as a sign of life
	}
	return ": waiting\n\n"
}

// Error is an error that clients of every dialect can read.
func Error(message string) string {
	return `{"type":"error","error":{"type":"invalid_request_error","message":` + quote(message) + `}}`
}

// LateError is an error for when the status of success has been sent already.
func (r *Request) LateError(message string) string {
	if !r.Stream {
		return Error(message)
	}
	return "event: error\ndata: " + Error(message) + "\n\n"
}

// Models lists one model, for clients of every dialect.
func Models(id string) string {
	return `{"object":"list","has_more":false,"models":[],"data":[{"id":` + quote(id) + `,"object":"model","type":"model"}]}`
}
