package scripted

import (
	"fmt"
	"net/http"
	"strings"
)

// response builds a reply of OpenAI's Responses, and its stream.
type response struct {
	answer
	events events
	items  []string
}

func answerResponses(w http.ResponseWriter, a answer) {
	r := response{answer: a}
	opening := r.object("in_progress", "", "null")
	r.event("created", `"response":%s`, opening)
	r.event("in_progress", `"response":%s`, opening)
	if a.text != nil {
		r.addText(encode(*a.text))
	}
	if a.call != nil {
		r.addCall()
	}
	output := strings.Join(r.items, ",")
	written := len(output) / bytesPerToken
	whole := r.object("completed", output, fmt.Sprintf(`{"input_tokens":%d,"input_tokens_details":{"cached_tokens":0},"output_tokens":%d,`+
		`"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}`, a.inputTokens, written, a.inputTokens+written))
	if !a.stream {
		respond(w, "application/json", whole)
		return
	}
	r.event("completed", `"response":%s`, whole)
	respond(w, "text/event-stream", r.events.text.String())
}

func (r *response) object(status, output, usage string) string {
	return fmt.Sprintf(`{"id":"resp_scripted_%d","object":"response","created_at":1,"model":"scripted","status":%q,`+
		`"error":null,"incomplete_details":null,"output":[%s],"usage":%s}`, r.turn, status, output, usage)
}

func (r *response) event(kind, fields string, args ...any) {
	r.events.add("response."+kind, `,"sequence_number":%d,%s`, r.events.count, fmt.Sprintf(fields, args...))
}

func (r *response) addText(text string) {
	const (
		item = `{"id":%q,"type":"message","role":"assistant","status":%q,"content":[%s]}`
		part = `{"type":"output_text","annotations":[],"logprobs":[],"text":%s}`
	)
	id := fmt.Sprintf("msg_scripted_%d", r.turn)
	at := fmt.Sprintf(`"item_id":%q,"output_index":%d,"content_index":0`, id, len(r.items))
	r.open(fmt.Sprintf(item, id, "in_progress", ""))
	r.event("content_part.added", `%s,"part":`+part, at, `""`)
	r.event("output_text.delta", `%s,"logprobs":[],"delta":%s`, at, text)
	r.event("output_text.done", `%s,"logprobs":[],"text":%s`, at, text)
	r.event("content_part.done", `%s,"part":`+part, at, text)
	r.finish(fmt.Sprintf(item, id, "completed", fmt.Sprintf(part, text)))
}

func (r *response) addCall() {
	id, kind, field := "fc_"+r.callID(), "function_call", "arguments"
	if r.call.freeform {
		id, kind, field = "ctc_"+r.callID(), "custom_tool_call", "input"
	}
	item := func(status, arguments string) string {
		return fmt.Sprintf(`{"id":%q,"type":%q,"status":%q,"call_id":%q,"name":%s,%q:%s}`,
			id, kind, status, r.callID(), encode(r.call.Name), field, arguments)
	}
	at, arguments := fmt.Sprintf(`"item_id":%q,"output_index":%d`, id, len(r.items)), encode(r.call.Arguments)
	r.open(item("in_progress", `""`))
	r.event(kind+"_"+field+".delta", `%s,"delta":%s`, at, arguments)
	r.event(kind+"_"+field+".done", `%s,%q:%s`, at, field, arguments)
	r.finish(item("completed", arguments))
}

func (r *response) open(item string) {
	r.event("output_item.added", `"output_index":%d,"item":%s`, len(r.items), item)
}

func (r *response) finish(item string) {
	r.event("output_item.done", `"output_index":%d,"item":%s`, len(r.items), item)
	r.items = append(r.items, item)
}
