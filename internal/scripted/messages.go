package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// block is a content block of Anthropic's Messages: as it opens, its one delta, and whole.
type block struct{ start, delta, whole string }

func blocks(a answer) []block {
	const text, use = `{"type":"text","text":%s}`, `{"type":"tool_use","id":%q,"name":%s,"input":%s}`
	var all []block
	if a.text != nil {
		said := encode(*a.text)
		all = append(all, block{fmt.Sprintf(text, `""`), `{"type":"text_delta","text":` + said + "}", fmt.Sprintf(text, said)})
	}
	if a.call != nil {
		name, input := encode(a.call.Name), a.call.Arguments
		if !json.Valid([]byte(input)) {
			input = encode(input) // only a stream can carry broken JSON as it is
		}
		all = append(all, block{
			fmt.Sprintf(use, a.callID(), name, "{}"),
			`{"type":"input_json_delta","partial_json":` + encode(a.call.Arguments) + "}",
			fmt.Sprintf(use, a.callID(), name, input),
		})
	}
	return all
}

func answerMessages(w http.ResponseWriter, a answer) {
	all, stop := blocks(a), `"end_turn"`
	if a.call != nil {
		stop = `"tool_use"`
	}
	var whole []string
	for _, b := range all {
		whole = append(whole, b.whole)
	}
	content := strings.Join(whole, ",")
	message := func(content, stop string, output int) string {
		return fmt.Sprintf(`{"id":"msg_scripted_%d","type":"message","role":"assistant","model":"scripted","content":[%s],`+
			`"stop_reason":%s,"stop_sequence":null,"usage":{"input_tokens":%d,"cache_creation_input_tokens":0,`+
			`"cache_read_input_tokens":0,"output_tokens":%d}}`, a.turn, content, stop, a.inputTokens, output)
	}
	output := len(content) / bytesPerToken
	if !a.stream {
		respond(w, "application/json", message(content, stop, output))
		return
	}
	var stream events
	stream.add("message_start", `,"message":%s`, message("", "null", 1))
	for i, b := range all {
		stream.add("content_block_start", `,"index":%d,"content_block":%s`, i, b.start)
		stream.add("content_block_delta", `,"index":%d,"delta":%s`, i, b.delta)
		stream.add("content_block_stop", `,"index":%d`, i)
	}
	stream.add("message_delta", `,"delta":{"stop_reason":%s,"stop_sequence":null},"usage":{"output_tokens":%d}`, stop, output)
	stream.add("message_stop", "")
	respond(w, "text/event-stream", stream.text.String())
}
