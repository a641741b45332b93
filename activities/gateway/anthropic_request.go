package gateway

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const (
	anthropicVersion = "2023-06-01"
	ephemeral        = `{"type":"ephemeral"}`
	breakpoint       = `"cache_control":` + ephemeral
	// noText stands in for a reply with nothing to send back: a message cannot be empty or end in thinking.
	noText = `{"type":"text","text":"(no text)"}`
)

// anthropic speaks Anthropic's Messages.
type anthropic struct {
	prefix
	settings anthropicSettings
	extra    json.RawMessage
	// breakpoints are the places in entries where the last two user messages end. The server looks only
	// 20 blocks back from a breakpoint, so the older one keeps the cache across a turn of many calls.
	breakpoints []int
}

type anthropicSettings struct {
	Model        string   `json:"model"`
	Stream       bool     `json:"stream"`
	MaxTokens    int      `json:"max_tokens"`
	Temperature  *float64 `json:"temperature,omitempty"`
	OutputConfig effort   `json:"output_config,omitzero"`
	Thinking     struct {
		Type string `json:"type"`
	} `json:"thinking,omitzero"`
	Metadata struct {
		UserID string `json:"user_id"`
	} `json:"metadata,omitzero"`
	System []json.RawMessage `json:"system,omitempty"`
	Tools  []anthropicTool   `json:"tools,omitempty"`
}

type effort struct {
	Effort string `json:"effort"`
}

type anthropicTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"input_schema"`
}

type anthropicMessage[Block any] struct {
	Role    string  `json:"role"`
	Content []Block `json:"content"`
}

type anthropicBlock struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   string          `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
}

func newAnthropic(model experiments.Model) *anthropic {
	a := &anthropic{extra: model.Extra, settings: anthropicSettings{
		Model: model.ID, Stream: true, MaxTokens: model.MaxTokens, Temperature: model.Temperature, OutputConfig: effort{model.Effort},
	}}
	if model.Effort != "" && !gjson.GetBytes(model.Extra, "thinking").Exists() {
		a.settings.Thinking.Type = "adaptive"
	}
	return a
}

func (a *anthropic) authorize(header http.Header, key string) { header.Set("X-Api-Key", key) }

// adapt changes nothing: every field that Messages could refuse is one that the user set.
func (a *anthropic) adapt(string) bool { return false }

func (a *anthropic) start(system, prompt, cacheKey string) error {
	a.restart(system)
	a.breakpoints, a.settings.Tools, a.settings.Metadata.UserID = nil, nil, cacheKey
	for _, tool := range a.tools {
		a.settings.Tools = append(a.settings.Tools, anthropicTool{tool.Name, tool.Description, tool.schema()})
	}
	if strings.TrimSpace(system) != "" {
		block, err := encodeObject(anthropicBlock{Type: "text", Text: system}, json.RawMessage("{"+breakpoint+"}"))
		if err != nil {
			return err
		}
		a.settings.System = []json.RawMessage{block}
	}
	return a.addUser([]anthropicBlock{{Type: "text", Text: prompt}})
}

func (a *anthropic) add(turn transcript.Turn) error {
	a.latest = len(a.entries)
	if err := a.addAssistant(turn); err != nil {
		return err
	}
	var blocks []anthropicBlock
	for _, call := range turn.Calls {
		blocks = append(blocks, anthropicBlock{Type: "tool_result", ToolUseID: call.ID, Content: call.Result.Output, IsError: call.Malformed || call.Denied})
	}
	if answer := a.answer(turn); answer != "" {
		blocks = append(blocks, anthropicBlock{Type: "text", Text: answer})
	}
	return a.addUser(blocks)
}

func (a *anthropic) addAssistant(turn transcript.Turn) error {
	var calls []json.RawMessage
	for _, call := range turn.Calls {
		function := wellFormed(call).Function
		encoded, err := encodeObject(anthropicBlock{Type: "tool_use", ID: call.ID, Name: function.Name, Input: json.RawMessage(function.Arguments)}, call.Extra)
		if err != nil {
			return err
		}
		calls = append(calls, encoded)
	}
	text, err := encodeObject(anthropicBlock{Type: "text", Text: turn.Text}, nil)
	if err != nil {
		return err
	}
	blocks := replayParts(turn, anthropicParts, text, calls)
	if len(blocks) == 0 || strings.HasSuffix(gjson.GetBytes(blocks[len(blocks)-1], "type").Str, "thinking") {
		blocks = append(blocks, json.RawMessage(noText))
	}
	return appendEntry(&a.prefix, anthropicMessage[json.RawMessage]{"assistant", blocks})
}

func (a *anthropic) addUser(blocks []anthropicBlock) error {
	if len(blocks) == 0 {
		return nil
	}
	if err := appendEntry(&a.prefix, anthropicMessage[anthropicBlock]{"user", blocks}); err != nil {
		return err
	}
	a.breakpoints = append(a.breakpoints[max(0, len(a.breakpoints)-1):], len(a.entries)-len("}]}"))
	return nil
}

func (a *anthropic) request() (string, [][]byte, error) {
	settings, err := openRequest(a.settings, a.extra)
	if err != nil {
		return "", nil, err
	}
	pieces, from := [][]byte{settings, []byte(`,"messages":[`)}, 0
	for _, at := range a.breakpoints {
		pieces, from = append(pieces, a.entries[from:at], []byte(","+breakpoint)), at
	}
	return "/messages", append(pieces, a.entries[from:], []byte("]}")), nil
}
