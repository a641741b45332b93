package gateway

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// chatReply gathers the chunks of a stream. A plain reply is one chunk.
type chatReply struct {
	text     strings.Builder
	refusal  strings.Builder
	calls    []*callParts
	byIndex  map[int64]*callParts
	extra    fields
	finish   string
	streamed bool // some text or call has come in a delta
	charge   transcript.Charge
	server   transcript.Server
}

// read goes by the body, not its content type, which local servers get wrong.
func (c *chat) read(body *bufio.Reader) (reply, error) {
	first, err := skipSpace(body)
	if err != nil {
		return reply{}, err
	}
	r := chatReply{byIndex: map[int64]*callParts{}}
	if first == '{' {
		err = r.readWhole(body)
	} else {
		err = r.readStream(body)
	}
	if err != nil {
		return reply{}, err
	}
	return r.reply()
}

func (r *chatReply) readWhole(body io.Reader) error {
	text, err := readWholeBody(body)
	if err != nil {
		return err
	}
	return r.addChunk(string(text))
}

func (r *chatReply) readStream(body io.Reader) error {
	for event, err := range serverEvents(body) {
		if err != nil {
			return err
		}
		switch data := strings.TrimSpace(event.Data); {
		case data == "[DONE]":
			return nil
		case event.Type == "error":
			return errorInReply(gjson.Parse(data))
		case data != "" && event.Type != "ping":
			if err := r.addChunk(data); err != nil {
				return err
			}
		}
	}
	if r.finish == "" {
		return errors.New("the stream ended early, or the url is not a Chat Completions server")
	}
	return nil
}

func (r *chatReply) addChunk(text string) error {
	if !json.Valid([]byte(text)) {
		return errors.New("it is not valid JSON")
	}
	chunk := gjson.Parse(validText(text))
	choice := chunk.Get("choices.0")
	r.finish = cmp.Or(choice.Get("finish_reason").Str, r.finish)
	if chunk.Get("error").Type != gjson.Null || r.finish == "error" {
		return errorInReply(chunk)
	}
	if r.server.Model == "" {
		r.server = readServer(chunk)
	}
	if charge := readCharge(chunk.Get("usage")); charge != (transcript.Charge{}) {
		r.charge = charge
	}
	if delta := choice.Get("delta"); delta.IsObject() {
		r.addMessage(delta, true)
		r.streamed = r.text.Len() > 0 || len(r.calls) > 0
	} else if message := choice.Get("message"); message.IsObject() && !r.streamed { // or else it repeats the stream
		r.addMessage(message, false)
	}
	return nil
}

func (r *chatReply) addMessage(message gjson.Result, partial bool) {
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
			r.extra.add(key.Str, value)
		}
	}
}

func (r *chatReply) reply() (reply, error) {
	if err := joinReasoning(r.extra); err != nil {
		return reply{}, err
	}
	extra, err := r.extra.encode()
	if err != nil {
		return reply{}, err
	}
	answer := reply{
		Turn: transcript.Turn{
			Text:    r.text.String() + r.refusal.String(),
			Charge:  r.charge,
			Server:  r.server,
			Refused: r.refusal.Len() > 0,
			Extra:   extra,
		},
		reasoning: gjson.GetBytes(extra, "reasoning_content").Str + gjson.GetBytes(extra, "reasoning").Str,
	}
	for _, parts := range r.calls {
		call, err := parts.call()
		if err != nil {
			return reply{}, err
		}
		if call.Tool != "" || call.Arguments != "" {
			answer.Calls = append(answer.Calls, call)
		}
	}
	return answer.ended(r.finish)
}
