package gateway

import (
	"bufio"
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// responsesReply gathers the finished items of a Responses stream. It needs none of the deltas.
type responsesReply struct {
	items    []gjson.Result
	response gjson.Result
}

func (r *responses) read(body *bufio.Reader) (reply, error) {
	return readEvents(body, &responsesReply{}, "Responses")
}

func (r *responsesReply) addEvent(kind string, event gjson.Result) (bool, error) {
	switch kind {
	case "response.output_item.done":
		r.items = append(r.items, event.Get("item"))
	case "response.failed":
		return true, errorInReply(event.Get("response"))
	case "response.completed", "response.incomplete":
		r.response = event.Get("response")
		return true, nil
	}
	return false, nil
}

func (r *responsesReply) addWhole(response gjson.Result) error {
	if status := response.Get("status").Str; status != "completed" && status != "incomplete" {
		return errors.New("it is not a finished response; the url may not be a Responses server")
	}
	r.response = response
	return nil
}

func (r *responsesReply) reply() (reply, error) {
	// Some servers leave the closing event's list empty, and some announce no item.
	if output := r.response.Get("output").Array(); len(output) > len(r.items) {
		r.items = output
	}
	answer, finish := reply{Turn: transcript.Turn{Charge: readCharge(r.response.Get("usage")), Server: readServer(r.response)}}, "stop"
	var text strings.Builder
	var kept []string
	plain := true
	for _, item := range r.items {
		switch kind := item.Get("type").Str; {
		case kind == "function_call" || kind == "custom_tool_call":
			call, err := readResponsesCall(item)
			if err != nil {
				return reply{}, err
			}
			answer.Calls, kept = append(answer.Calls, call), append(kept, callMark)
			continue
		case kind == "message":
			if finish = "stop"; item.Get("phase").Str == "commentary" { // it is not the model's last word
				finish = "pause_turn"
			}
			for _, part := range item.Get("content").Array() {
				text.WriteString(part.Get("text").Str + part.Get("refusal").Str)
				answer.Refused = answer.Refused || part.Get("type").Str == "refusal"
			}
		case kind == "", kind == "reasoning" && item.Get("encrypted_content").Str == "" && !item.Get("content.0").Exists():
			continue // it would only be an id, of something that the server did not store
		}
		kept, plain = append(kept, item.Raw), false
	}
	answer.Text = text.String()
	if !plain {
		answer.Extra = keepParts(responsesParts, kept)
	}
	if r.response.Get("status").Str == "incomplete" {
		finish = cmp.Or(r.response.Get("incomplete_details.reason").Str, "max_output_tokens")
	}
	return answer.ended(finish)
}

// readResponsesCall gives a freeform tool's text as the argument "input".
func readResponsesCall(item gjson.Result) (call transcript.Call, err error) {
	call = transcript.Call{ID: item.Get("call_id").Str, Tool: item.Get("name").Str, Arguments: item.Get("arguments").String()}
	var extra fields
	for key, value := range item.ForEach {
		switch key.Str {
		case "type", "call_id", "name", "arguments":
		case "input":
			call.Arguments = `{"input":` + value.Raw + "}"
		default:
			extra.add(key.Str, value)
		}
	}
	call.Extra, err = extra.encode()
	return call, err
}
