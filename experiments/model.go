package experiments

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Model says which model answers, and how to reach it.
type Model struct {
	API           API               `json:"api"`
	Provider      Provider          `json:"provider,omitempty"` // set by a short name
	URL           string            `json:"url,omitempty"`
	ID            string            `json:"id,omitempty"`
	Script        string            `json:"script,omitempty"` // the text of a scripted model's file
	MaxTokens     int               `json:"max_tokens,omitempty"`
	Temperature   *float64          `json:"temperature,omitempty"`
	Effort        string            `json:"effort,omitempty"`
	Seed          *int64            `json:"seed,omitempty"`
	Extra         json.RawMessage   `json:"extra,omitempty"` // an object, merged into every request
	Calls         Calls             `json:"calls,omitempty"` // empty for native ones
	KeyEnv        string            `json:"key_env,omitempty"`
	Headers       map[string]string `json:"headers,omitempty"`        // $NAME or ${NAME} in a value is read from the environment for each request
	ContextTokens int               `json:"context_tokens,omitempty"` // as stated by the user or a local server; see ContextSize
	Price         *Price            `json:"price,omitempty"`          // nil means unknown, which is not free
	Patience      time.Duration     `json:"patience_ns,omitempty"`    // how long one request waits out an outage
	Concurrency   int               `json:"concurrency,omitempty"`    // requests at once to the model's server; 0 means any number
}

// Calls is how a model is asked to call tools.
type Calls string

// TextCalls are written in the reply's text, for a model or server without tool calling.
const TextCalls Calls = "text"

// API is a model protocol.
type API string

// The protocols.
const (
	OpenAIChat      API = "openai-chat"
	OpenAIResponses API = "openai-responses"
	Anthropic       API = "anthropic"
	Scripted        API = "scripted"
)

// Provider is the first part of a model's short name.
type Provider string

// The providers that are treated in a way of their own.
const (
	OpenRouter Provider = "openrouter" // the one that states the cost of each reply
	Azure      Provider = "azure"
	Ollama     Provider = "ollama"
	LlamaCpp   Provider = "llama.cpp"
	LMStudio   Provider = "lmstudio"
	VLLM       Provider = "vllm"
)

// Hosted reports whether the model's short name is a hosted vendor's.
func (m Model) Hosted() bool {
	known, found := providers[m.Provider]
	return found && !known.free
}

// HeaderVariables names the environment variables that the headers read, in order.
func (m Model) HeaderVariables() []string {
	var names []string
	for _, value := range m.Headers {
		os.Expand(value, func(name string) string {
			names = append(names, name)
			return ""
		})
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ContextSize is the most tokens that a conversation can hold, or 0 if that is unknown.
func (m Model) ContextSize() int { return m.ContextTokens }

// AdvisedMaxTokens is the output cap that the vendor advises for the model's effort, or 0 if it advises none.
func (m Model) AdvisedMaxTokens() int {
	if m.API == Anthropic && (m.Effort == "xhigh" || m.Effort == "max") {
		return 64000
	}
	return 0
}

// CostKnown reports whether replies can be put in dollars.
func (m Model) CostKnown() bool { return m.Price != nil || m.Provider == OpenRouter }

// Price is in dollars per million tokens.
type Price struct {
	Input      float64  `json:"input"`
	Output     float64  `json:"output"`
	CacheRead  *float64 `json:"cache_read,omitempty"`  // nil means unknown
	CacheWrite *float64 `json:"cache_write,omitempty"` // likewise
}

// Free reports whether no token costs anything.
func (p Price) Free() bool { return p == Price{} }

// Of is the cost of so many tokens, in dollars. It is nil if some of them have no price.
func (p Price) Of(used transcript.Usage) *float64 {
	// Where input is free, so is the cache.
	if p.Input > 0 && (used.CacheRead > 0 && p.CacheRead == nil || used.CacheWrite > 0 && p.CacheWrite == nil) {
		return nil
	}
	fresh := max(0, used.Input-used.CacheRead-used.CacheWrite)
	return new((float64(fresh)*p.Input + float64(used.Output)*p.Output +
		float64(used.CacheRead)**cmp.Or(p.CacheRead, new(0.0)) +
		float64(used.CacheWrite)**cmp.Or(p.CacheWrite, new(0.0))) / 1e6)
}
