package messages

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

const (
	breakpoint = `"cache_control":` + protocol.Ephemeral
	// noText stands in for a reply with nothing to send back: a message cannot be empty or end in thinking.
	noText = `{"type":"text","text":"(no text)"}`
)

type conversation struct {
	protocol.Prefix
	settings settings
	extra    json.RawMessage
	// breakpoints are the places in Items where the last two user messages end. The server looks only
	// 20 blocks back from a breakpoint, so the older one keeps the cache across a turn of many calls.
	breakpoints []int
}

type settings struct {
	Model     string `json:"model"`
	Stream    bool   `json:"stream"`
	MaxTokens int    `json:"max_tokens"`
	tuning
	Metadata struct {
		UserID string `json:"user_id"`
	} `json:"metadata,omitzero"`
	System []json.RawMessage `json:"system,omitempty"`
	Tools  []tool            `json:"tools,omitempty"`
}

// tuning holds the settings that are also imposed on outside agents.
type tuning struct {
	Temperature  *float64        `json:"temperature,omitempty"`
	OutputConfig protocol.Effort `json:"output_config,omitzero"`
	Thinking     struct {
		Type string `json:"type"`
	} `json:"thinking,omitzero"`
}

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"input_schema"`
}

type message[Block any] struct {
	Role    string  `json:"role"`
	Content []Block `json:"content"`
}

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   string          `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
}

func tuningOf(model experiments.Model) tuning {
	t := tuning{Temperature: model.Temperature, OutputConfig: protocol.Effort{Effort: model.Effort}}
	if model.Effort != "" && !gjson.GetBytes(model.Extra, "thinking").Exists() {
		t.Thinking.Type = "adaptive"
	}
	return t
}

func (format) NewConversation(model experiments.Model) protocol.Conversation {
	return &conversation{extra: model.Extra, settings: settings{Model: model.ID, Stream: true, MaxTokens: model.MaxTokens, tuning: tuningOf(model)}}
}

// Adapt changes nothing: every field that Messages could refuse is one that the user set.
func (c *conversation) Adapt(string) bool { return false }

func (c *conversation) Start(system, prompt, cacheKey string) error {
	c.Restart(system)
	c.breakpoints, c.settings.Tools, c.settings.Metadata.UserID = nil, nil, cacheKey
	for _, offered := range c.Tools {
		c.settings.Tools = append(c.settings.Tools, tool{offered.Name, offered.Description, offered.Schema})
	}
	if strings.TrimSpace(system) != "" {
		encoded, err := rawjson.Marshal(block{Type: "text", Text: system}, json.RawMessage("{"+breakpoint+"}"))
		if err != nil {
			return err
		}
		c.settings.System = []json.RawMessage{encoded}
	}
	return c.addUser([]block{{Type: "text", Text: prompt}})
}

func (c *conversation) Add(turn transcript.Turn) error {
	c.BeginTurn()
	if err := c.addAssistant(turn); err != nil {
		return err
	}
	var blocks []block
	for _, call := range turn.Calls {
		blocks = append(blocks, block{Type: "tool_result", ToolUseID: call.ID, Content: call.Result.Output, IsError: call.Malformed || call.Denied})
	}
	if answer := c.MessageAfter(turn); answer != "" {
		blocks = append(blocks, block{Type: "text", Text: answer})
	}
	return c.addUser(blocks)
}

func (c *conversation) addAssistant(turn transcript.Turn) error {
	var calls []json.RawMessage
	for _, call := range turn.Calls {
		call = protocol.WellFormed(call)
		encoded, err := rawjson.Marshal(block{Type: "tool_use", ID: call.ID, Name: call.Tool, Input: json.RawMessage(call.Arguments)}, call.Extra)
		if err != nil {
			return err
		}
		calls = append(calls, encoded)
	}
	text, err := rawjson.Marshal(block{Type: "text", Text: turn.Text}, nil)
	if err != nil {
		return err
	}
	blocks := protocol.ReplayParts(turn, partsName, text, calls)
	if len(blocks) == 0 || strings.HasSuffix(gjson.GetBytes(blocks[len(blocks)-1], "type").Str, "thinking") {
		blocks = append(blocks, json.RawMessage(noText))
	}
	return protocol.Push(&c.History, message[json.RawMessage]{"assistant", blocks}, nil)
}

func (c *conversation) addUser(blocks []block) error {
	if len(blocks) == 0 {
		return nil
	}
	if err := protocol.Push(&c.History, message[block]{"user", blocks}, nil); err != nil {
		return err
	}
	c.breakpoints = append(c.breakpoints[max(0, len(c.breakpoints)-1):], len(c.Items)-len("}]}"))
	return nil
}

func (c *conversation) Body() ([][]byte, error) {
	opening, err := protocol.OpenRequest(c.settings, c.extra, historyField)
	if err != nil {
		return nil, err
	}
	pieces, from := [][]byte{opening}, 0
	for _, at := range c.breakpoints {
		pieces, from = append(pieces, c.Items[from:at], []byte(","+breakpoint)), at
	}
	return append(pieces, c.Items[from:], []byte(protocol.CloseRequest)), nil
}
