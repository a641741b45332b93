package chat

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/rawjson"
)

type conversation struct {
	protocol.History
	settings settings
	extra    json.RawMessage
}

type settings struct {
	tuning
	Model               string          `json:"model"`
	Stream              bool            `json:"stream"`
	StreamOptions       json.RawMessage `json:"stream_options,omitempty"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	CacheControl        json.RawMessage `json:"cache_control,omitempty"`
	PromptCacheKey      string          `json:"prompt_cache_key,omitempty"`
	Tools               []tool          `json:"tools,omitempty"`
}

type tool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
	} `json:"function"`
}

type message struct {
	Role       string            `json:"role"`
	Content    string            `json:"content"`
	ToolCalls  []json.RawMessage `json:"tool_calls,omitempty"`
	ToolCallID string            `json:"tool_call_id,omitempty"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// tuning holds the settings that are also imposed on outside agents.
type tuning struct {
	Seed            *int64          `json:"seed,omitempty"`
	Temperature     *float64        `json:"temperature,omitempty"`
	ReasoningEffort string          `json:"reasoning_effort,omitempty"`
	Reasoning       protocol.Effort `json:"reasoning,omitzero"` // OpenRouter's form of it
}

func tuningOf(model experiments.Model) tuning {
	if model.Provider == experiments.OpenRouter {
		return tuning{Seed: model.Seed, Temperature: model.Temperature, Reasoning: protocol.Effort{Effort: model.Effort}}
	}
	return tuning{Seed: model.Seed, Temperature: model.Temperature, ReasoningEffort: model.Effort}
}

func (format) NewConversation(model experiments.Model) protocol.Conversation {
	return &conversation{extra: model.Extra, settings: settings{
		tuning: tuningOf(model),
		Model:  model.ID, MaxTokens: model.MaxTokens, CacheControl: protocol.CacheControl(model),
		Stream: true, StreamOptions: json.RawMessage(`{"include_usage":true}`),
	}}
}

func (c *conversation) Offer(tools []protocol.Tool) {
	c.settings.Tools = nil
	for _, offered := range tools {
		wire := tool{Type: "function"}
		wire.Function.Name, wire.Function.Description, wire.Function.Parameters = offered.Name, offered.Description, offered.Schema
		c.settings.Tools = append(c.settings.Tools, wire)
	}
}

func (c *conversation) OffersOnly(names []string) bool {
	return !slices.ContainsFunc(c.settings.Tools, func(t tool) bool { return !slices.Contains(names, t.Function.Name) })
}

func (c *conversation) Start(system, prompt, cacheKey string) error {
	if c.Items == nil { // a restart must not bring back a key that the server refused
		c.settings.PromptCacheKey = cacheKey
	}
	c.History = protocol.History{}
	if err := protocol.Push(&c.History, message{Role: "system", Content: system}, nil); err != nil {
		return err
	}
	return protocol.Push(&c.History, message{Role: "user", Content: prompt}, nil)
}

func (c *conversation) Add(turn transcript.Turn) error {
	c.BeginTurn()
	assistant := message{Role: "assistant", Content: turn.Text}
	if len(turn.Calls) == 0 && strings.TrimSpace(turn.Text) == "" {
		assistant.Content = "[no reply]" // strict servers refuse a message with nothing in it
	}
	for _, call := range turn.Calls {
		call = protocol.WellFormed(call)
		wire, err := rawjson.Marshal(toolCall{ID: call.ID, Type: "function", Function: function{call.Tool, call.Arguments}}, call.Extra)
		if err != nil {
			return err
		}
		assistant.ToolCalls = append(assistant.ToolCalls, wire)
	}
	if err := protocol.Push(&c.History, assistant, turn.Extra); err != nil {
		return err
	}
	for _, call := range turn.Calls {
		if err := protocol.Push(&c.History, message{Role: "tool", ToolCallID: call.ID, Content: call.Result.Output}, nil); err != nil {
			return err
		}
	}
	if answer := turn.Answer(); answer != "" {
		return protocol.Push(&c.History, message{Role: "user", Content: answer}, nil)
	}
	return nil
}

func (c *conversation) Body() ([][]byte, error) {
	opening, err := protocol.OpenRequest(c.settings, c.extra, historyField)
	return [][]byte{opening, c.Items, []byte(protocol.CloseRequest)}, err
}

// Adapt exists because no one request suits all servers: OpenAI's reasoning
// models refuse max_tokens, and strict servers refuse fields they do not know.
func (c *conversation) Adapt(complaint string) bool {
	s := &c.settings
	switch {
	case s.MaxTokens > 0 && strings.Contains(complaint, "max_completion_tokens"):
		s.MaxTokens, s.MaxCompletionTokens = 0, s.MaxTokens
	case s.PromptCacheKey != "" && strings.Contains(complaint, "prompt_cache_key"):
		s.PromptCacheKey = ""
	case s.StreamOptions != nil && strings.Contains(complaint, "stream_options"):
		s.StreamOptions = nil
	default:
		return false
	}
	return true
}
