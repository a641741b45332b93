package gateway

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// chat speaks OpenAI's Chat Completions.
type chat struct {
	history
	settings chatSettings
	extra    json.RawMessage
}

type chatSettings struct {
	chatTuning
	Model               string          `json:"model"`
	Stream              bool            `json:"stream"`
	StreamOptions       json.RawMessage `json:"stream_options,omitempty"`
	MaxTokens           int             `json:"max_tokens,omitempty"`
	MaxCompletionTokens int             `json:"max_completion_tokens,omitempty"`
	Temperature         *float64        `json:"temperature,omitempty"`
	PromptCacheKey      string          `json:"prompt_cache_key,omitempty"`
	Tools               []chatTool      `json:"tools,omitempty"`
}

type chatTool struct {
	Type     string `json:"type"`
	Function struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Parameters  json.RawMessage `json:"parameters"`
	} `json:"function"`
}

type chatMessage struct {
	Role       string            `json:"role"`
	Content    string            `json:"content"`
	ToolCalls  []json.RawMessage `json:"tool_calls,omitempty"`
	ToolCallID string            `json:"tool_call_id,omitempty"`
}

type chatCall struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string `json:"name"`
		Arguments string `json:"arguments"`
	} `json:"function"`
}

var validToolName = regexp.MustCompile(`^[\w-]{1,64}$`)

func newChat(model experiments.Model) *chat {
	return &chat{extra: model.Extra, settings: chatSettings{
		chatTuning: tuningOf(model),
		Model:      model.ID, MaxTokens: model.MaxTokens, Temperature: model.Temperature,
		Stream: true, StreamOptions: json.RawMessage(`{"include_usage":true}`),
	}}
}

func (c *chat) authorize(header http.Header, key string) { header.Set("Authorization", "Bearer "+key) }

func (c *chat) offer(tools []Tool) {
	c.settings.Tools = nil
	for _, tool := range tools {
		wire := chatTool{Type: "function"}
		wire.Function.Name, wire.Function.Description, wire.Function.Parameters = tool.Name, tool.Description, tool.schema()
		c.settings.Tools = append(c.settings.Tools, wire)
	}
}

func (c *chat) offersOnly(names []string) bool {
	return !slices.ContainsFunc(c.settings.Tools, func(tool chatTool) bool { return !slices.Contains(names, tool.Function.Name) })
}

func (c *chat) start(system, prompt, cacheKey string) error {
	if c.entries == nil { // a restart must not bring back a key that the server refused
		c.settings.PromptCacheKey = cacheKey
	}
	c.history = history{}
	if err := c.addMessage(chatMessage{Role: "system", Content: system}, nil); err != nil {
		return err
	}
	return c.addMessage(chatMessage{Role: "user", Content: prompt}, nil)
}

func (c *chat) add(turn transcript.Turn) error {
	c.latest = len(c.entries)
	assistant := chatMessage{Role: "assistant", Content: turn.Text}
	if len(turn.Calls) == 0 && strings.TrimSpace(turn.Text) == "" {
		assistant.Content = "[no reply]" // strict servers refuse a message with nothing in it
	}
	for _, call := range turn.Calls {
		wire, err := encodeObject(wellFormed(call), call.Extra)
		if err != nil {
			return err
		}
		assistant.ToolCalls = append(assistant.ToolCalls, wire)
	}
	if err := c.addMessage(assistant, turn.Extra); err != nil {
		return err
	}
	for _, call := range turn.Calls {
		if err := c.addMessage(chatMessage{Role: "tool", ToolCallID: call.ID, Content: call.Result.Output}, nil); err != nil {
			return err
		}
	}
	if answer := turn.Answer(); answer != "" {
		return c.addMessage(chatMessage{Role: "user", Content: answer}, nil)
	}
	return nil
}

// wellFormed replaces the parts of a call for which servers reject the whole history.
func wellFormed(call transcript.Call) chatCall {
	wire := chatCall{ID: call.ID, Type: "function"}
	wire.Function.Name, wire.Function.Arguments = call.Tool, call.Arguments
	if call.Malformed && !validToolName.MatchString(call.Tool) {
		wire.Function.Name = "invalid_name"
	}
	if call.Malformed && !isObject(call.Arguments) {
		wire.Function.Arguments = "{}"
	}
	return wire
}

func (c *chat) addMessage(message chatMessage, extra json.RawMessage) error {
	wire, err := encodeObject(message, extra)
	if err != nil {
		return err
	}
	c.push(wire)
	return nil
}

func (c *chat) request() (string, [][]byte, error) {
	settings, err := openRequest(c.settings, c.extra)
	if err != nil {
		return "", nil, err
	}
	return "/chat/completions", [][]byte{settings, []byte(`,"messages":[`), c.entries, []byte("]}")}, nil
}

// adapt exists because no one request suits all servers: OpenAI's reasoning
// models refuse max_tokens, and strict servers refuse fields they do not know.
func (c *chat) adapt(complaint string) bool {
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
