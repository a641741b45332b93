package responses

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

// conversation sends the whole history each time, and has the server store nothing.
type conversation struct {
	protocol.Prefix
	settings     settings
	extra        json.RawMessage
	noToolChoice bool // the server refused it
}

type settings struct {
	Model   string   `json:"model"`
	Stream  bool     `json:"stream"`
	Store   bool     `json:"store"`
	Include []string `json:"include,omitempty"`
	tuning
	CacheControl   json.RawMessage `json:"cache_control,omitempty"`
	PromptCacheKey string          `json:"prompt_cache_key,omitempty"`
	Instructions   string          `json:"instructions,omitempty"`
	Tools          []tool          `json:"tools,omitempty"`
	ToolChoice     *allowedTools   `json:"tool_choice,omitempty"`
}

// tuning holds the settings that are also imposed on outside agents.
type tuning struct {
	MaxOutputTokens int             `json:"max_output_tokens,omitempty"`
	Temperature     *float64        `json:"temperature,omitempty"`
	Reasoning       protocol.Effort `json:"reasoning,omitzero"`
}

type toolName struct {
	Type string `json:"type"`
	Name string `json:"name"`
}

type tool struct {
	toolName
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	Strict      bool            `json:"strict"` // left out, it may be on, which makes optional arguments required
}

type allowedTools struct {
	Type  string     `json:"type"`
	Mode  string     `json:"mode"`
	Tools []toolName `json:"tools"`
}

type item struct {
	Type      string  `json:"type"`
	Role      string  `json:"role,omitempty"`
	Content   *string `json:"content,omitempty"`
	CallID    string  `json:"call_id,omitempty"`
	Name      string  `json:"name,omitempty"`
	Arguments string  `json:"arguments,omitempty"`
	Output    *string `json:"output,omitempty"`
}

func tuningOf(model experiments.Model) tuning {
	return tuning{MaxOutputTokens: model.MaxTokens, Temperature: model.Temperature, Reasoning: protocol.Effort{Effort: model.Effort}}
}

func (format) NewConversation(model experiments.Model) protocol.Conversation {
	return &conversation{extra: model.Extra, settings: settings{
		Model: model.ID, Stream: true, Include: []string{"reasoning.encrypted_content"},
		tuning: tuningOf(model), CacheControl: protocol.CacheControl(model),
	}}
}

func (c *conversation) Start(system, prompt, cacheKey string) error {
	if c.Restart(system) { // a later start must not bring back a key that the server refused
		c.settings.PromptCacheKey = cacheKey
	}
	c.settings.Instructions, c.settings.Tools = system, nil
	for _, offered := range c.Tools {
		c.settings.Tools = append(c.settings.Tools, tool{toolName: toolName{"function", offered.Name}, Description: offered.Description, Parameters: offered.Schema})
	}
	return c.addUser(prompt)
}

func (c *conversation) addUser(text string) error {
	return protocol.Push(&c.History, item{Type: "message", Role: "user", Content: &text}, nil)
}

func (c *conversation) Add(turn transcript.Turn) error {
	c.BeginTurn()
	if err := c.addAssistant(turn); err != nil {
		return err
	}
	for _, call := range turn.Calls {
		if err := protocol.Push(&c.History, item{Type: "function_call_output", CallID: call.ID, Output: &call.Result.Output}, nil); err != nil {
			return err
		}
	}
	if answer := c.MessageAfter(turn); answer != "" {
		return c.addUser(answer)
	}
	return nil
}

func (c *conversation) addAssistant(turn transcript.Turn) error {
	var calls []json.RawMessage
	for _, call := range turn.Calls {
		call = protocol.WellFormed(call)
		encoded, err := rawjson.Marshal(item{Type: "function_call", CallID: call.ID, Name: call.Tool, Arguments: call.Arguments}, call.Extra)
		if err != nil {
			return err
		}
		calls = append(calls, encoded)
	}
	text, err := rawjson.Marshal(item{Type: "message", Role: "assistant", Content: &turn.Text}, nil)
	if err != nil {
		return err
	}
	items := protocol.ReplayParts(turn, partsName, text, calls)
	// The API rejects reasoning that nothing follows, as when the output cap cut it off.
	for len(items) > 0 && gjson.GetBytes(items[len(items)-1], "type").Str == "reasoning" {
		items = items[:len(items)-1]
	}
	for _, encoded := range items {
		if err := protocol.Push(&c.History, encoded, nil); err != nil {
			return err
		}
	}
	return nil
}

func (c *conversation) Body() ([][]byte, error) {
	settings := c.settings
	if len(c.Allowed) > 0 && !c.noToolChoice {
		settings.ToolChoice = &allowedTools{Type: "allowed_tools", Mode: "auto"}
		for _, name := range c.Allowed {
			settings.ToolChoice.Tools = append(settings.ToolChoice.Tools, toolName{"function", name})
		}
	}
	opening, err := protocol.OpenRequest(settings, c.extra, historyField)
	return [][]byte{opening, c.Items, []byte(protocol.CloseRequest)}, err
}

// Adapt drops fields that the user did not ask for, and that models without reasoning or other servers refuse.
func (c *conversation) Adapt(complaint string) bool {
	s := &c.settings
	switch complaint = strings.ToLower(complaint); {
	case s.Include != nil && strings.Contains(complaint, "encrypted") && strings.Contains(complaint, "support"):
		s.Include = nil
	case s.PromptCacheKey != "" && strings.Contains(complaint, "prompt_cache_key"):
		s.PromptCacheKey = ""
	case c.Allowed != nil && !c.noToolChoice && (strings.Contains(complaint, "tool_choice") || strings.Contains(complaint, "allowed_tools")):
		c.noToolChoice = true
	default:
		return false
	}
	return true
}
