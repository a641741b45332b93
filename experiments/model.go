package experiments

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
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

var apis = []string{string(OpenAIChat), string(OpenAIResponses), string(Anthropic), string(Scripted)}

// RegisterAPI lets experiment files name a protocol. Call it from an init function.
func RegisterAPI(api API) {
	if !slices.Contains(apis, string(api)) {
		apis = append(apis, string(api))
	}
}

// Choices lists the protocols that an experiment file may name.
func (API) Choices() []string { return apis }

// digested clears what cannot change a reply. It also clears whatever came from the
// price table, since an upgrade replaces the table.
func (m Model) digested() Model {
	m.KeyEnv, m.Headers, m.Patience, m.Concurrency = "", m.literalHeaders(), 0, 0
	m.Price, m.PriceSource = nil, PriceSource{}
	m.MaxTokens, m.LoweredFrom = cmp.Or(m.LoweredFrom, m.MaxTokens), 0
	return m
}

// Default output caps for the anthropic API, which requires one. Anthropic advises the larger for long thinking.
const (
	defaultMaxTokens = 32000
	advisedMaxTokens = 64000
)

// ContextSize is the most tokens that a conversation can hold, or 0 if that is unknown.
func (m Model) ContextSize() int {
	if m.ContextTokens > 0 {
		return m.ContextTokens
	}
	return m.listing().Context
}

// OutputLimit is the most tokens that the model can write in one reply, or 0 if that is unknown.
func (m Model) OutputLimit() int { return m.listing().MaxOutput }

// AdvisedMaxTokens is the output cap that the vendor advises for the model's effort, or 0 if it advises none.
func (m Model) AdvisedMaxTokens() int {
	if !m.thinksLong() {
		return 0
	}
	return lowerLimit(advisedMaxTokens, m.OutputLimit())
}

func (m Model) thinksLong() bool {
	return m.API == Anthropic && (m.Effort == "xhigh" || m.Effort == "max")
}

// WithCap gives the model a default output cap if its API requires one.
// It applies to nightlab's own requests; an outside agent chooses its own cap.
func (m Model) WithCap() Model {
	if m.API != Anthropic || m.MaxTokens > 0 {
		return m
	}
	wanted := defaultMaxTokens
	if m.thinksLong() {
		wanted = advisedMaxTokens
	}
	if m.MaxTokens = lowerLimit(wanted, m.OutputLimit()); m.MaxTokens < wanted {
		m.LoweredFrom = wanted
	}
	return m
}

// lowerLimit returns the lower of two limits, where 0 means no limit.
func lowerLimit(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }

// HeaderVariables names the environment variables that the headers read, in order.
func (m Model) HeaderVariables() []string {
	var names []string
	for _, value := range m.Headers {
		names = append(names, variablesIn(value)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func variablesIn(value string) (names []string) {
	os.Expand(value, func(name string) string {
		names = append(names, name)
		return ""
	})
	return names
}

// literalHeaders replaces each variable with a bare $, since renaming one must not change the digest.
func (m Model) literalHeaders() map[string]string {
	if len(m.Headers) == 0 {
		return nil
	}
	literal := map[string]string{}
	for name, value := range m.Headers {
		literal[name] = os.Expand(value, func(string) string { return "$" })
	}
	return literal
}

// secretVariables names the environment variables whose values go to the model's server.
func (m Model) secretVariables() []string { return append(m.HeaderVariables(), m.KeyEnv) }
