package responses

import (
	"fmt"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// answerWriter builds a reply and its stream.
type answerWriter struct {
	protocol.Answer
	events protocol.EventWriter
	items  []string
}

func (format) Answer(a protocol.Answer) string {
	w := answerWriter{Answer: a}
	opening := w.response("in_progress", "", "null")
	w.event("created", `"response":%s`, opening)
	w.event("in_progress", `"response":%s`, opening)
	if a.Text != nil {
		w.addText(rawjson.Encode(*a.Text))
	}
	if a.Call != nil {
		w.addCall(*a.Call)
	}
	output := strings.Join(w.items, ",")
	written := a.OutputTokens(output)
	whole := w.response("completed", output, fmt.Sprintf(`{"input_tokens":%d,"input_tokens_details":{"cached_tokens":0,"cache_write_tokens":0},`+
		`"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}`, a.InputTokens, written, a.InputTokens+written))
	if !a.Stream {
		return whole
	}
	w.event("completed", `"response":%s`, whole)
	return w.events.String()
}

// KeepAlive is a comment, since OpenAI's SDK fails on any event before response.created.
func (format) KeepAlive() string { return protocol.Comment }

func (w *answerWriter) response(status, output, usage string) string {
	return fmt.Sprintf(`{"id":"resp_%s","object":"response","created_at":1,"model":%s,"status":%q,"error":null,"incomplete_details":null,`+
		`"parallel_tool_calls":true,"tool_choice":"auto","tools":[],"output":[%s],"usage":%s}`, w.ID, rawjson.Encode(w.Model), status, output, usage)
}

func (w *answerWriter) event(kind, fields string, args ...any) {
	w.events.Add("response."+kind, `,"sequence_number":%d,%s`, w.events.Count, fmt.Sprintf(fields, args...))
}

func (w *answerWriter) addText(text string) {
	const (
		item = `{"id":%q,"type":"message","role":"assistant","status":%q,"content":[%s]}`
		part = `{"type":"output_text","annotations":[],"logprobs":[],"text":%s}`
	)
	id := "msg_" + w.ID
	at := fmt.Sprintf(`"item_id":%q,"output_index":%d,"content_index":0`, id, len(w.items))
	w.open(fmt.Sprintf(item, id, "in_progress", ""))
	w.event("content_part.added", `%s,"part":`+part, at, `""`)
	w.event("output_text.delta", `%s,"logprobs":[],"delta":%s`, at, text)
	w.event("output_text.done", `%s,"logprobs":[],"text":%s`, at, text)
	w.event("content_part.done", `%s,"part":`+part, at, text)
	w.finish(fmt.Sprintf(item, id, "completed", fmt.Sprintf(part, text)))
}

func (w *answerWriter) addCall(call protocol.AnswerCall) {
	id, kind, field := "fc_"+call.ID, "function_call", "arguments"
	if call.Freeform {
		id, kind, field = "ctc_"+call.ID, "custom_tool_call", "input"
	}
	name, arguments := rawjson.Encode(call.Tool), rawjson.Encode(call.Arguments)
	item := func(status, arguments string) string {
		return fmt.Sprintf(`{"id":%q,"type":%q,"status":%q,"call_id":%q,"name":%s,%q:%s}`, id, kind, status, call.ID, name, field, arguments)
	}
	at := fmt.Sprintf(`"item_id":%q,"output_index":%d`, id, len(w.items))
	w.open(item("in_progress", `""`))
	w.event(kind+"_"+field+".delta", `%s,"delta":%s`, at, arguments)
	w.event(kind+"_"+field+".done", `%s,"name":%s,%q:%s`, at, name, field, arguments)
	w.finish(item("completed", arguments))
}

func (w *answerWriter) open(item string) {
	w.event("output_item.added", `"output_index":%d,"item":%s`, len(w.items), item)
}

func (w *answerWriter) finish(item string) {
	w.event("output_item.done", `"output_index":%d,"item":%s`, len(w.items), item)
	w.items = append(w.items, item)
}
