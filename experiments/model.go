package experiments

import (
	"cmp"
	"encoding/json"
	"time"
)

// Model says which model answers, and how to reach it.
type Model struct {
	API           API               `json:"api"`
	Provider      Provider          `json:"provider,omitempty"` // set by a short name
	URL           string            `json:"url,omitempty"`      // may end in a query
	ID            string            `json:"id,omitempty"`
	Script        string            `json:"script,omitempty"` // the text of a scripted model's file
	MaxTokens     int               `json:"max_tokens,omitempty"`
	LoweredFrom   int               `json:"max_tokens_lowered_from,omitempty"` // the default cap, if the table says that the model cannot reach it
	Temperature   *float64          `json:"temperature,omitempty"`
	Effort        string            `json:"effort,omitempty"`
	Seed          *int64            `json:"seed,omitempty"`
	Extra         json.RawMessage   `json:"extra,omitempty"` // an object, merged into every request
	Calls         Calls             `json:"calls,omitempty"` // empty for native ones
	KeyEnv        string            `json:"key_env,omitempty"`
	Headers       map[string]string `json:"headers,omitempty"`        // $NAME or ${NAME} in a value is read from the environment for each request
	ContextTokens int               `json:"context_tokens,omitempty"` // as stated by the user or a local server; see ContextSize
	Price         *Price            `json:"price,omitempty"`          // nil means unknown, which is not free
	PriceSource   PriceSource       `json:"price_source,omitzero"`    // zero unless the price is the table's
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

// digested leaves out what cannot change a reply, and all that the price table has decided, since an upgrade replaces it.
func (m Model) digested() Model {
	m.KeyEnv, m.Headers, m.Patience, m.Concurrency = "", m.literalHeaders(), 0, 0
	m.Price, m.PriceSource = nil, PriceSource{}
	m.MaxTokens, m.LoweredFrom = cmp.Or(m.LoweredFrom, m.MaxTokens), 0
	return m
}
