package messages

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// streamedBlock is a content block as it opens, its one delta, and whole.
type streamedBlock struct{ start, delta, whole string }

func answerBlocks(a protocol.Answer) []streamedBlock {
	const text, use = `{"type":"text","text":%s}`, `{"type":"tool_use","id":%q,"name":%s,"input":%s}`
	var blocks []streamedBlock
	if a.Text != nil {
		said := rawjson.Encode(*a.Text)
		blocks = append(blocks, streamedBlock{fmt.Sprintf(text, `""`), `{"type":"text_delta","text":` + said + "}", fmt.Sprintf(text, said)})
	}
	if a.Call != nil {
		name, input := rawjson.Encode(a.Call.Tool), a.Call.Arguments
		if !json.Valid([]byte(input)) {
			input = rawjson.Encode(input) // only a stream can carry broken JSON as it is
		}
		blocks = append(blocks, streamedBlock{
			fmt.Sprintf(use, a.Call.ID, name, "{}"),
			`{"type":"input_json_delta","partial_json":` + rawjson.Encode(a.Call.Arguments) + "}",
			fmt.Sprintf(use, a.Call.ID, name, input),
		})
	}
	return blocks
}

func (format) Answer(a protocol.Answer) string {
	blocks, stop := answerBlocks(a), `"end_turn"`
	if a.Call != nil {
		stop = `"tool_use"`
	}
	content := strings.Join(lists.Map(blocks, func(b streamedBlock) string { return b.whole }), ",")
	message := func(content, stop string, output int) string {
		return fmt.Sprintf(`{"id":"msg_%s","type":"message","role":"assistant","model":%s,"content":[%s],`+
			`"stop_reason":%s,"stop_sequence":null,"usage":{"input_tokens":%d,"cache_creation_input_tokens":0,`+
			`"cache_read_input_tokens":0,"output_tokens":%d}}`, a.ID, rawjson.Encode(a.Model), content, stop, a.InputTokens, output)
	}
	output := a.OutputTokens(content)
	if !a.Stream {
		return message(content, stop, output)
	}
	var stream protocol.EventWriter
	stream.Add("message_start", `,"message":%s`, message("", "null", min(output, 1)))
	for i, b := range blocks {
		stream.Add("content_block_start", `,"index":%d,"content_block":%s`, i, b.start)
		stream.Add("content_block_delta", `,"index":%d,"delta":%s`, i, b.delta)
		stream.Add("content_block_stop", `,"index":%d`, i)
	}
	stream.Add("message_delta", `,"delta":{"stop_reason":%s,"stop_sequence":null},"usage":{"output_tokens":%d}`, stop, output)
	stream.Add("message_stop", "")
	return stream.String()
}

func (format) KeepAlive() string { return "event: ping\ndata: {\"type\":\"ping\"}\n\n" }
