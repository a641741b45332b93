package gateway

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// anthropicReply gathers the events of a Messages stream.
type anthropicReply struct {
	blocks  []*blockParts
	byIndex map[int64]*blockParts
	stop    string
	usage   fields
	server  transcript.Server
}

type blockParts struct {
	fields fields
	input  strings.Builder // JSON, which the output cap may cut short
}

func (a *anthropic) read(body *bufio.Reader) (reply, error) {
	return readEvents(body, &anthropicReply{byIndex: map[int64]*blockParts{}}, "Messages")
}

func (r *anthropicReply) addWhole(message gjson.Result) error {
	if !message.Get("content").IsArray() {
		return errors.New("it has no content; the url may not be a Messages server")
	}
	r.addMessage(message)
	return nil
}

func (r *anthropicReply) addMessage(message gjson.Result) {
	for i, block := range message.Get("content").Array() {
		r.open(int64(i), block)
	}
	r.server = readServer(message)
	r.note(message.Get("stop_reason").Str, message.Get("usage"))
}

// note takes counts that are totals so far: each replaces the one before.
func (r *anthropicReply) note(stop string, usage gjson.Result) {
	r.stop = cmp.Or(stop, r.stop)
	for key, value := range usage.ForEach {
		r.usage.add(key.Str, value)
	}
}

func (r *anthropicReply) open(index int64, block gjson.Result) {
	parts := &blockParts{fields: fields{}}
	for key, value := range block.ForEach {
		parts.fields.add(key.Str, value)
	}
	r.blocks, r.byIndex[index] = append(r.blocks, parts), parts
}

func (r *anthropicReply) addEvent(kind string, event gjson.Result) (bool, error) {
	switch kind {
	case "message_start":
		r.addMessage(event.Get("message"))
	case "content_block_start":
		r.open(event.Get("index").Int(), event.Get("content_block"))
	case "content_block_delta":
		parts := r.byIndex[event.Get("index").Int()]
		if parts == nil {
			return false, errors.New("it continues a content block that it never began")
		}
		parts.add(event.Get("delta"))
	case "message_delta":
		r.note(event.Get("delta.stop_reason").Str, event.Get("usage"))
	}
	return kind == "message_stop", nil
}

func (p *blockParts) add(delta gjson.Result) {
	for key, value := range delta.ForEach {
		switch key.Str {
		case "type":
		case "partial_json":
			p.input.WriteString(value.Str)
		case "citation":
			p.fields.add("citations", gjson.Parse("["+value.Raw+"]"))
		default:
			p.fields.add(key.Str, value)
		}
	}
}

func (p *blockParts) text(name string) string { return gjson.ParseBytes(p.fields[name]).Str }

func (p *blockParts) call() transcript.Call {
	return transcript.Call{ID: p.text("id"), Tool: p.text("name"), Arguments: cmp.Or(p.input.String(), string(p.fields["input"]))}
}

// refusedBack reports whether the API would reject the block in a request.
func (p *blockParts) refusedBack() bool {
	switch p.text("type") {
	case "text":
		return strings.TrimSpace(p.text("text")) == ""
	case "thinking":
		return p.text("signature") == ""
	}
	return p.text("type") == ""
}

func (p *blockParts) encode() (json.RawMessage, error) {
	if isObject(p.input.String()) { // a tool that the server ran
		p.fields["input"] = json.RawMessage(p.input.String())
	}
	return p.fields.encode()
}

func (r *anthropicReply) reply() (reply, error) {
	usage, err := r.usage.encode()
	if err != nil {
		return reply{}, err
	}
	answer := reply{Turn: transcript.Turn{Charge: readCharge(gjson.ParseBytes(usage)), Server: r.server}}
	if err := r.addContent(&answer); err != nil {
		return reply{}, err
	}
	return answer.ended(r.stop)
}

func (r *anthropicReply) addContent(answer *reply) error {
	var text strings.Builder
	var kept []string
	plain := true
	for _, block := range r.blocks {
		text.WriteString(block.text("text"))
		if block.text("type") == "tool_use" {
			answer.Calls, kept = append(answer.Calls, block.call()), append(kept, callMark)
		} else if !block.refusedBack() {
			wire, err := block.encode()
			if err != nil {
				return err
			}
			kept, plain = append(kept, string(wire)), plain && block.text("type") == "text"
		}
	}
	answer.Text = text.String()
	if !plain {
		answer.Extra = keepParts(anthropicParts, kept)
	}
	return nil
}
