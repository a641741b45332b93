package chat

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// replyReader gathers the chunks of a stream. A plain reply is one chunk.
type replyReader struct {
	text     strings.Builder
	refusal  strings.Builder
	calls    []*callParts
	byIndex  map[int64]*callParts
	extra    rawjson.Object
	finish   string
	streamed bool // some text or call has come in a delta
	charge   transcript.Charge
	server   transcript.Server
}

func (format) ReadReply(body *bufio.Reader) (protocol.Reply, error) {
	whole, err := protocol.IsWhole(body)
	if err != nil {
		return protocol.Reply{}, err
	}
	r := replyReader{byIndex: map[int64]*callParts{}}
	if whole {
		err = r.readWhole(body)
	} else {
		err = r.readStream(body)
	}
	if err != nil {
		return protocol.Reply{}, err
	}
	return r.Reply()
}

func (r *replyReader) readWhole(body io.Reader) error {
	text, err := protocol.ReadWhole(body)
	if err != nil {
		return err
	}
	return r.addChunk(string(text))
}

func (r *replyReader) readStream(body io.Reader) error {
	for event, err := range protocol.Events(body) {
		if err != nil {
			return err
		}
		switch data := strings.TrimSpace(event.Data); {
		case data == "[DONE]":
			return nil
		case event.Type == "error":
			return protocol.ErrorInReply(gjson.Parse(data))
		case data != "" && event.Type != "ping":
			if err := r.addChunk(data); err != nil {
				return err
			}
		}
	}
	if r.finish == "" {
		return protocol.EndedEarly("Chat Completions")
	}
	return nil
}

func (r *replyReader) addChunk(text string) error {
	if !json.Valid([]byte(text)) {
		return errors.New("it is not valid JSON")
	}
	chunk := gjson.Parse(protocol.ValidText(text))
	choice := chunk.Get("choices.0")
	r.finish = cmp.Or(choice.Get("finish_reason").Str, r.finish)
	if chunk.Get("error").Type != gjson.Null || r.finish == "error" {
		return protocol.ErrorInReply(chunk)
	}
	if r.server.Model == "" {
		r.server = protocol.ReadServer(chunk)
	}
	if charge := protocol.ReadCharge(chunk.Get("usage")); charge != (transcript.Charge{}) {
		r.charge = charge
	}
	if delta := choice.Get("delta"); delta.IsObject() {
		r.addMessage(delta, true)
		r.streamed = r.text.Len() > 0 || len(r.calls) > 0
	} else if message := choice.Get("message"); message.IsObject() && !r.streamed { // after deltas, a whole message only repeats them
		r.addMessage(message, false)
	}
	return nil
}

func (r *replyReader) addMessage(message gjson.Result, partial bool) {
	for key, value := range message.ForEach {
		if value.Type == gjson.Null {
			continue
		}
		switch key.Str {
		case "role":
		case "content":
			r.text.WriteString(value.Str)
			for _, part := range value.Array() {
				r.text.WriteString(part.Get("text").Str)
			}
		case "refusal":
			r.refusal.WriteString(value.Str)
		case "tool_calls":
			for _, call := range value.Array() {
				r.partsFor(call, partial).add(call)
			}
		case "function_call": // the older form of one call, with no id
			if !message.Get("tool_calls.0").Exists() {
				r.partsFor(gjson.Result{}, partial).addFunction(value)
			}
		default:
			r.extra.Join(key.Str, value)
		}
	}
}

func (r *replyReader) Reply() (protocol.Reply, error) {
	joinReasoning(r.extra)
	extra := r.extra.Compact()
	answer := protocol.Reply{
		Turn: transcript.Turn{
			Text:    r.text.String() + r.refusal.String(),
			Charge:  r.charge,
			Server:  r.server,
			Refused: r.refusal.Len() > 0,
			Extra:   extra,
		},
		Reasoning: gjson.GetBytes(extra, "reasoning_content").Str + gjson.GetBytes(extra, "reasoning").Str,
	}
	for _, parts := range r.calls {
		if call := parts.call(); call.Tool != "" || call.Arguments != "" {
			answer.Calls = append(answer.Calls, call)
		}
	}
	return answer.Ended(r.finish)
}

// joinReasoning puts together the blocks of reasoning_details, which OpenRouter streams
// in pieces. A signature comes in the last piece, and holds only for the whole text.
func joinReasoning(extra rawjson.Object) {
	const name = "reasoning_details"
	var blocks []rawjson.Object
	var last gjson.Result
	for _, piece := range gjson.ParseBytes(extra[name]).Array() {
		if !continuesReasoning(last, piece) {
			blocks = append(blocks, rawjson.Object{})
		}
		block := blocks[len(blocks)-1]
		for key, value := range piece.ForEach {
			if key.Str != "text" && key.Str != "summary" && value.Type != gjson.Null && value.Raw != `""` {
				delete(block, key.Str)
			}
			block.Join(key.Str, value)
		}
		last = piece
	}
	if len(blocks) > 0 {
		extra.Set(name, rawjson.List(lists.Map(blocks, rawjson.Object.String)))
	}
}

func continuesReasoning(last, piece gjson.Result) bool {
	kind := piece.Get("type").Str
	return (kind == "reasoning.text" || kind == "reasoning.summary") && kind == last.Get("type").Str &&
		piece.Get("index").Raw == last.Get("index").Raw && last.Get("signature").Str == ""
}
