package gateway

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// responses speaks OpenAI's Responses, and has the server store nothing.
type responses struct {
	prefix
	settings     responsesSettings
	extra        json.RawMessage
	noToolChoice bool // the server refused it
}

type responsesSettings struct {
	Model           string          `json:"model"`
	Stream          bool            `json:"stream"`
	Store           bool            `json:"store"`
	Include         []string        `json:"include,omitempty"`
	MaxOutputTokens int             `json:"max_output_tokens,omitempty"`
	Temperature     *float64        `json:"temperature,omitempty"`
	Reasoning       effort          `json:"reasoning,omitzero"`
	PromptCacheKey  string          `json:"prompt_cache_key,omitempty"`
	Instructions    string          `json:"instructions,omitempty"`
	Tools           []responsesTool `json:"tools,omitempty"`
	ToolChoice      *allowedTools   `json:"tool_choice,omitempty"`
}

type toolName struct {
	Type string `json:"type"`
	Name string `json:"name"`
}

type responsesTool struct {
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

type responsesItem struct {
	Type      string  `json:"type"`
	Role      string  `json:"role,omitempty"`
	Content   *string `json:"content,omitempty"`
	CallID    string  `json:"call_id,omitempty"`
	Name      string  `json:"name,omitempty"`
	Arguments string  `json:"arguments,omitempty"`
	Output    *string `json:"output,omitempty"`
}

func newResponses(model experiments.Model) *responses {
	return &responses{extra: model.Extra, settings: responsesSettings{
		Model: model.ID, Stream: true, Include: []string{"reasoning.encrypted_content"},
		MaxOutputTokens: model.MaxTokens, Temperature: model.Temperature, Reasoning: effort{model.Effort},
	}}
}

func (r *responses) authorize(header http.Header, key string) {
	header.Set("Authorization", "Bearer "+key)
}

func (r *responses) start(system, prompt, cacheKey string) error {
	if r.restart(system) { // a later start must not bring back a key that the server refused
		r.settings.PromptCacheKey = cacheKey
	}
	r.settings.Instructions, r.settings.Tools = system, nil
	for _, tool := range r.tools {
		r.settings.Tools = append(r.settings.Tools, responsesTool{toolName: toolName{"function", tool.Name}, Description: tool.Description, Parameters: tool.schema()})
	}
	return r.addUser(prompt)
}

func (r *responses) addUser(text string) error {
	return appendEntry(&r.prefix, responsesItem{Type: "message", Role: "user", Content: &text})
}

func (r *responses) add(turn transcript.Turn) error {
	r.latest = len(r.entries)
	if err := r.addAssistant(turn); err != nil {
		return err
	}
	for _, call := range turn.Calls {
		if err := appendEntry(&r.prefix, responsesItem{Type: "function_call_output", CallID: call.ID, Output: &call.Result.Output}); err != nil {
			return err
		}
	}
	if answer := r.answer(turn); answer != "" {
		return r.addUser(answer)
	}
	return nil
}

func (r *responses) addAssistant(turn transcript.Turn) error {
	var calls []json.RawMessage
	for _, call := range turn.Calls {
		function := wellFormed(call).Function
		encoded, err := encodeObject(responsesItem{Type: "function_call", CallID: call.ID, Name: function.Name, Arguments: function.Arguments}, call.Extra)
		if err != nil {
			return err
		}
		calls = append(calls, encoded)
	}
	text, err := encodeObject(responsesItem{Type: "message", Role: "assistant", Content: &turn.Text}, nil)
	if err != nil {
		return err
	}
	items := replayParts(turn, responsesParts, text, calls)
	// The API rejects reasoning that nothing follows, as when the output cap cut it off.
	for len(items) > 0 && gjson.GetBytes(items[len(items)-1], "type").Str == "reasoning" {
		items = items[:len(items)-1]
	}
	for _, item := range items {
		if err := appendEntry(&r.prefix, item); err != nil {
			return err
		}
	}
	return nil
}

func (r *responses) request() (string, [][]byte, error) {
	settings := r.settings
	if len(r.allowed) > 0 && !r.noToolChoice {
		settings.ToolChoice = &allowedTools{Type: "allowed_tools", Mode: "auto"}
		for _, name := range r.allowed {
			settings.ToolChoice.Tools = append(settings.ToolChoice.Tools, toolName{"function", name})
		}
	}
	opening, err := openRequest(settings, r.extra)
	return "/responses", [][]byte{opening, []byte(`,"input":[`), r.entries, []byte("]}")}, err
}

// adapt drops fields that the user did not ask for, and that models without reasoning or other servers refuse.
func (r *responses) adapt(complaint string) bool {
	s := &r.settings
	switch complaint = strings.ToLower(complaint); {
	case s.Include != nil && strings.Contains(complaint, "encrypted") && strings.Contains(complaint, "support"):
		s.Include = nil
	case s.PromptCacheKey != "" && strings.Contains(complaint, "prompt_cache_key"):
		s.PromptCacheKey = ""
	case r.allowed != nil && !r.noToolChoice && (strings.Contains(complaint, "tool_choice") || strings.Contains(complaint, "allowed_tools")):
		r.noToolChoice = true
	default:
		return false
	}
	return true
}
