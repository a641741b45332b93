package responses

import (
	"bufio"
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// partsName is where a turn's Extra keeps the items of a reply.
const partsName = "responses_output"

// replyReader gathers the finished items of a Responses stream. It needs none of the deltas.
type replyReader struct {
	items    []gjson.Result
	response gjson.Result
}

func (format) ReadReply(body *bufio.Reader) (protocol.Reply, error) {
	return protocol.ReadEvents(body, &replyReader{}, "Responses")
}

func (r *replyReader) AddEvent(kind string, event gjson.Result) (bool, error) {
	switch kind {
	case "response.output_item.done":
		r.items = append(r.items, event.Get("item"))
	case "response.failed":
		return true, protocol.ErrorInReply(event.Get("response"))
	case "response.completed", "response.incomplete":
		r.response = event.Get("response")
		return true, nil
	}
	return false, nil
}

func (r *replyReader) AddWhole(response gjson.Result) error {
	if status := response.Get("status").Str; status != "completed" && status != "incomplete" {
		return errors.New("it is not a finished response; the url may not be a Responses server")
	}
	r.response = response
	return nil
}

func (r *replyReader) Reply() (protocol.Reply, error) {
	// Some servers leave the closing event's list empty, and some announce no item.
	if output := r.response.Get("output").Array(); len(output) > len(r.items) {
		r.items = output
	}
	answer, finish := protocol.Reply{Turn: transcript.Turn{Charge: protocol.ReadCharge(r.response.Get("usage")), Server: protocol.ReadServer(r.response)}}, "stop"
	var text strings.Builder
	var kept []string
	plain := true
	for _, item := range r.items {
		switch kind := item.Get("type").Str; {
		case kind == "function_call" || kind == "custom_tool_call":
			answer.Calls, kept = append(answer.Calls, readCall(item)), append(kept, protocol.CallMark)
			continue
		case kind == "message":
			finish = "stop"
			if item.Get("phase").Str == "commentary" { // it is not the model's last word
				finish = "pause_turn"
			}
			for _, part := range item.Get("content").Array() {
				text.WriteString(part.Get("text").Str + part.Get("refusal").Str)
				answer.Refused = answer.Refused || part.Get("type").Str == "refusal"
			}
		case kind == "", kind == "reasoning" && item.Get("encrypted_content").Str == "" && !item.Get("content.0").Exists():
			continue // it is only an id, of something that the server did not store
		}
		kept, plain = append(kept, item.Raw), false
	}
	answer.Text = text.String()
	if !plain {
		answer.Extra = protocol.KeepParts(partsName, kept)
	}
	if r.response.Get("status").Str == "incomplete" {
		finish = cmp.Or(r.response.Get("incomplete_details.reason").Str, "max_output_tokens")
	}
	return answer.Ended(finish)
}

// readCall returns a freeform tool's text as the argument "input".
func readCall(item gjson.Result) (call transcript.Call) {
	call = transcript.Call{ID: item.Get("call_id").Str, Tool: item.Get("name").Str, Arguments: item.Get("arguments").String()}
	var extra rawjson.Object
	for key, value := range item.ForEach {
		switch key.Str {
		case "type", "call_id", "name", "arguments":
		case "input":
			call.Arguments = `{"input":` + value.Raw + "}"
		default:
			extra.Join(key.Str, value)
		}
	}
	call.Extra = extra.Compact()
	return call
}
