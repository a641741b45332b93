package chat

import (
	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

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
