package gateway

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tmaxmax/go-sse"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// chatReply gathers the chunks of a stream. A plain reply is one chunk.
type chatReply struct {
	text    strings.Builder
	refusal strings.Builder
	calls   []*callParts
	byIndex map[int64]*callParts
	extra   fields
	finish  string
	usage   *transcript.Usage
}

type callParts struct {
	id, name  string
	arguments strings.Builder
	extra     fields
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

// skipSpace returns the next byte that matters, leaving it unread.
func skipSpace(body *bufio.Reader) (rune, error) {
	for {
		next, _, err := body.ReadRune()
		if err != nil {
			return 0, err
		}
		if !strings.ContainsRune(" \t\r\n\uFEFF", next) {
			return next, body.UnreadRune()
		}
	}
}

func (r *chatReply) readWhole(body io.Reader) error {
	text, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	return r.addChunk(string(text))
}

func (r *chatReply) readStream(body io.Reader) error {
	for event, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: maxReplyBytes}) {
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
	// No real prompt has 0 tokens: that is a server's way of not counting.
	if usage := chunk.Get("usage"); usage.Get("prompt_tokens").Int() > 0 {
		r.usage = &transcript.Usage{Input: int(usage.Get("prompt_tokens").Int()), Output: max(0, int(usage.Get("completion_tokens").Int()))}
	}
	if delta := choice.Get("delta"); delta.IsObject() {
		r.addMessage(delta, true)
	} else if message := choice.Get("message"); message.IsObject() {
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
			r.partsFor(gjson.Result{}, partial).addFunction(value)
		default:
			r.extra.add(key.Str, value)
		}
	}
}

// partsFor finds the call that a piece continues. Some servers give every call
// the same index or none, so a named piece with a new id also begins a call.
func (r *chatReply) partsFor(piece gjson.Result, partial bool) *callParts {
	index, id := piece.Get("index").Int(), piece.Get("id").Str
	parts := r.byIndex[index]
	if parts == nil || !partial || parts.name != "" && piece.Get("function.name").Str != "" && parts.isOver(id) {
		parts = &callParts{}
		r.byIndex[index] = parts
		r.calls = append(r.calls, parts)
	}
	return parts
}

func (p *callParts) isOver(nextID string) bool {
	if nextID != "" || p.id != "" {
		return nextID != "" && nextID != p.id
	}
	return strings.HasSuffix(p.arguments.String(), "}") && isObject(p.arguments.String())
}

func (p *callParts) add(piece gjson.Result) {
	if !piece.IsObject() {
		return
	}
	for key, value := range piece.ForEach {
		switch key.Str {
		case "index", "type":
		case "id":
			p.id = cmp.Or(p.id, value.Str)
		case "function":
			p.addFunction(value)
		default:
			p.extra.add(key.Str, value)
		}
	}
}

func (p *callParts) addFunction(function gjson.Result) {
	if name := function.Get("name").Str; name != p.name {
		p.name += name
	}
	p.arguments.WriteString(function.Get("arguments").String()) // an object in place of a string gives its JSON
}

func (r *chatReply) reply() (reply, error) {
	extra, err := r.extra.encode()
	if err != nil {
		return reply{}, err
	}
	answer := reply{
		Turn: transcript.Turn{
			Text:    r.text.String() + r.refusal.String(),
			Charge:  transcript.Charge{Usage: r.usage},
			Refused: r.finish == "content_filter" || r.refusal.Len() > 0,
			Extra:   extra,
		},
		reasoning: gjson.GetBytes(extra, "reasoning_content").Str + gjson.GetBytes(extra, "reasoning").Str,
		cut:       r.finish == "length",
		meantCall: r.finish == "tool_calls",
	}
	for _, parts := range r.calls {
		call := transcript.Call{ID: parts.id, Tool: parts.name, Arguments: parts.arguments.String()}
		if call.Extra, err = parts.extra.encode(); err != nil {
			return reply{}, err
		}
		answer.Calls = append(answer.Calls, call)
	}
	return answer, nil
}
