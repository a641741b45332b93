package gateway

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments"
)

// chatTuning is the part of a Chat Completions request that OpenRouter words in its own way.
type chatTuning struct {
	Seed            *int64          `json:"seed,omitempty"`
	ReasoningEffort string          `json:"reasoning_effort,omitempty"`
	Reasoning       effort          `json:"reasoning,omitzero"`
	CacheControl    json.RawMessage `json:"cache_control,omitempty"`
}

func tuningOf(model experiments.Model) chatTuning {
	if model.Provider != experiments.OpenRouter {
		return chatTuning{Seed: model.Seed, ReasoningEffort: model.Effort}
	}
	tuning := chatTuning{Seed: model.Seed, Reasoning: effort{model.Effort}}
	if strings.HasPrefix(strings.TrimPrefix(model.ID, "~"), "anthropic/") { // these cache nothing unless asked
		tuning.CacheControl = json.RawMessage(ephemeral)
	}
	return tuning
}

// joinReasoning puts together the blocks of reasoning_details, which OpenRouter streams
// in pieces. A signature comes in the last piece, and holds only for the whole text.
func joinReasoning(extra fields) error {
	const name = "reasoning_details"
	var blocks []fields
	var last gjson.Result
	for _, piece := range gjson.ParseBytes(extra[name]).Array() {
		if !continuesReasoning(last, piece) {
			blocks = append(blocks, fields{})
		}
		block := blocks[len(blocks)-1]
		for key, value := range piece.ForEach {
			if key.Str != "text" && key.Str != "summary" && value.Type != gjson.Null && value.Raw != `""` {
				delete(block, key.Str)
			}
			block.add(key.Str, value)
		}
		last = piece
	}
	if len(blocks) == 0 {
		return nil
	}
	var err error
	extra[name], err = encodeObject(blocks, nil)
	return err
}

func continuesReasoning(last, piece gjson.Result) bool {
	kind := piece.Get("type").Str
	return (kind == "reasoning.text" || kind == "reasoning.summary") && kind == last.Get("type").Str &&
		piece.Get("index").Raw == last.Get("index").Raw && last.Get("signature").Str == ""
}
