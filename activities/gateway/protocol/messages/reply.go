package messages

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// partsName is where a turn's Extra keeps the blocks of a reply.
const partsName = "anthropic_content"

// replyReader gathers the events of a Messages stream.
type replyReader struct {
	blocks  []*blockParts
	byIndex map[int64]*blockParts
	stop    string
	usage   rawjson.Object
	server  transcript.Server
}

type blockParts struct {
	fields rawjson.Object
	input  strings.Builder // JSON, which the output cap may cut short
}

func (format) ReadReply(body *bufio.Reader) (protocol.Reply, error) {
	return protocol.ReadEvents(body, &replyReader{byIndex: map[int64]*blockParts{}}, "Messages")
}

func (r *replyReader) AddWhole(message gjson.Result) error {
	if !message.Get("content").IsArray() {
		return errors.New("it has no content; the url may not be a Messages server")
	}
	r.addMessage(message)
	return nil
}

func (r *replyReader) addMessage(message gjson.Result) {
	for i, block := range message.Get("content").Array() {
		r.open(int64(i), block)
	}
	r.server = protocol.ReadServer(message)
	r.note(message.Get("stop_reason").Str, message.Get("usage"))
}

// note records the stop reason and the usage. Counts are running totals, so each replaces the one before.
func (r *replyReader) note(stop string, usage gjson.Result) {
	r.stop = cmp.Or(stop, r.stop)
	for key, value := range usage.ForEach {
		r.usage.Join(key.Str, value)
	}
}

func (r *replyReader) open(index int64, block gjson.Result) {
	parts := &blockParts{fields: rawjson.Object{}}
	for key, value := range block.ForEach {
		parts.fields.Join(key.Str, value)
	}
	r.blocks, r.byIndex[index] = append(r.blocks, parts), parts
}

func (r *replyReader) AddEvent(kind string, event gjson.Result) (bool, error) {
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
			p.fields.Join("citations", gjson.Parse("["+value.Raw+"]"))
		default:
			p.fields.Join(key.Str, value)
		}
	}
}

func (p *blockParts) text(name string) string { return p.fields.Get(name).Str }

func (p *blockParts) call() transcript.Call {
	return transcript.Call{ID: p.text("id"), Tool: p.text("name"), Arguments: cmp.Or(p.input.String(), string(p.fields["input"]))}
}

// invalidInRequest reports whether the API would reject the block if it were sent back.
func (p *blockParts) invalidInRequest() bool {
	switch p.text("type") {
	case "text":
		return strings.TrimSpace(p.text("text")) == ""
	case "thinking":
		return p.text("signature") == ""
	}
	return p.text("type") == ""
}

func (p *blockParts) encode() string {
	if rawjson.IsObject(p.input.String()) { // a tool that the server ran
		p.fields["input"] = json.RawMessage(p.input.String())
	}
	return string(p.fields.Compact())
}

func (r *replyReader) Reply() (protocol.Reply, error) {
	answer := protocol.Reply{Turn: transcript.Turn{Charge: protocol.ReadCharge(gjson.Parse(r.usage.String())), Server: r.server}}
	r.addContent(&answer)
	return answer.Ended(r.stop)
}

func (r *replyReader) addContent(answer *protocol.Reply) {
	var text strings.Builder
	var kept []string
	plain := true
	for _, block := range r.blocks {
		text.WriteString(block.text("text"))
		if block.text("type") == "tool_use" {
			answer.Calls, kept = append(answer.Calls, block.call()), append(kept, protocol.CallMark)
		} else if !block.invalidInRequest() {
			kept, plain = append(kept, block.encode()), plain && block.text("type") == "text"
		}
	}
	answer.Text = text.String()
	if !plain {
		answer.Extra = protocol.KeepParts(partsName, kept)
	}
}
