// Package providers holds what is particular to each model provider, as data: its error messages, finish reasons and
// usage fields. One provider is often reached through another's address, so every row applies to all.
package providers

import (
	"net/http"
	"regexp"
	"slices"
)

// Meaning is what an error says about a request.
type Meaning int

// The meanings.
const (
	Unknown        Meaning = iota
	UnparsedCall           // the server could not parse its model's call
	Throttled              // it will work after a wait
	NoMoney                // no request will work until the account is paid
	FullContext            // the conversation is too long
	Refusal                // a filter or a policy turned it away
	BadKey                 // the key was not accepted
	UnknownModel           // the server has no such model
	NoTools                // tool calling is off
	BoundThinking          // a thinking block follows history that has changed
	RefusedSetting         // the model does not take one of the request's settings
)

// Error is one way in which a server words an error.
type Error struct {
	Meaning Meaning
	Words   *regexp.Regexp
	Source  string
}

func words(pattern string) *regexp.Regexp { return regexp.MustCompile(`(?i)` + pattern) }

// Errors is in order: the first row that fits counts. Servers agree on no status for these, and some send them with 200 or 500.
var Errors = []Error{
	// These come first because they quote the model, whose words could fit any other row.
	{UnparsedCall, words(`failed to parse (tool call|input at pos|XML)|invalid diff: now finding less tool calls`), "llama.cpp"},
	{UnparsedCall, words(`error parsing tool call|XML syntax error|expected element type`), "Ollama"},
	{UnparsedCall, words(`tool_use_failed|failed to generate a valid tool call|unexpected tokens remaining in message header`), "Groq, vLLM"},

	{Throttled, words(`in_flight_budget_exhausted`), "OpenRouter's Limits page; it comes with status 402"},
	{NoMoney, words(`insufficient_quota|billing_hard_limit|credit_balance_exhausted|_spend_limit_exceeded`), "OpenAI, by Codex's responses_error.rs"},
	{NoMoney, words(`credit balance is too low|specified (workspace )?API usage limits|enforced_spend_limit_reached`), "Anthropic's Rate limits page"},
	{NoMoney, words(`insufficient (credits|balance)`), "OpenRouter, DeepSeek"},

	{BoundThinking, words(`block is bound to a different conversation`), "Anthropic's Preserved thinking page"},

	{FullContext, words(`context_length_exceeded|maximum context length|reduce the length of the messages`), "OpenAI, OpenRouter, Mistral, Groq"},
	{FullContext, words(`(prompt|input) is too long|request_too_large|model_context_window_exceeded`), "Anthropic, Bedrock, Z.ai, by pi-ai's overflow.js"},
	{FullContext, words(`maximum prompt length is \d|exceeded model token limit|context window exceeds limit`), "xAI, Kimi, MiniMax, by pi-ai's overflow.js"},
	{FullContext, words(`input token count.{0,30}exceeds|range of input length should be`), "Gemini, Qwen"},
	{FullContext, words(`exceed_context_size|n_keep.{0,20}>= n_ctx|context shift is disabled|context (size|length|window).{0,30}exceeded`), "llama.cpp"},
	{FullContext, words(`reached context length|no user query found|max_tokens must be at least 1, got -`), "LM Studio, Ollama's templates, vLLM"},
	{FullContext, words(`(exceed|longer than|greater than|overflow).{0,60}(context[ _](size|length|window|limit)|maximum model length)`), "many, in their own words"},

	{Refusal, words(`content_filter|_policy_violation|(bio|cyber)_policy|invalid_prompt`), "OpenAI, by Codex's responses_error.rs"},
	{Refusal, words(`content management policy|(input|prompt) was flagged|blocked.{0,40}guardrail`), "Azure; OpenRouter's Errors page"},

	{BadKey, words(`invalid_api_key|api key not valid|incorrect api key`), "OpenAI, Gemini"},
	{UnknownModel, words(`model_not_found|not a valid model|(unknown|invalid) model|model \S+ (not found|does not exist)`), "OpenAI, OpenRouter, Ollama"},
	{NoTools, words(`does not support tools|requires --jinja|enable-auto-tool-choice`), "Ollama, llama.cpp, vLLM"},
	{RefusedSetting, words(`\b(temperature|top_p|seed|thinking\.\w+|budget_tokens|\w*effort|max_\w*tokens)\b|unsupported_(parameter|value)`), "Anthropic, OpenAI"},
}

// MeaningOf reads the body of an error.
func MeaningOf(body string) Meaning {
	if i := slices.IndexFunc(Errors, func(known Error) bool { return known.Words.MatchString(body) }); i >= 0 {
		return Errors[i].Meaning
	}
	return Unknown
}

// Statuses gives the status that an error named in mid-stream would have had before it.
var Statuses = map[string]int{
	"invalid_request_error": http.StatusBadRequest,
	"authentication_error":  http.StatusUnauthorized,
	"billing_error":         http.StatusPaymentRequired,
	"permission_error":      http.StatusForbidden,
	"not_found_error":       http.StatusNotFound,
	"rate_limit_error":      http.StatusTooManyRequests,
	"rate_limit_exceeded":   http.StatusTooManyRequests,
	"overloaded_error":      StatusOverloaded,
}

// StatusOverloaded is Anthropic's.
const StatusOverloaded = 529

// Ending is what a reply's finish reason says about it.
type Ending int

// The endings.
const (
	Broken    Ending = iota // any reason that is not listed
	Whole                   // the model ended it
	Called                  // with a tool call
	Cut                     // by the output cap
	Paused                  // by the server, which expects to be asked to go on
	Refused                 // by a filter, or by the model
	NoContext               // by the end of the context
)

// Endings holds the finish reasons of all three protocols, by the vendors' SDKs and LiteLLM's core_helpers.py.
var Endings = map[string]Ending{
	"stop": Whole, "end": Whole, "end_turn": Whole, "stop_sequence": Whole, "eos": Whole, "eos_token": Whole, "complete": Whole,
	"tool_calls": Called, "function_call": Called, "tool_use": Called,
	"length": Cut, "max_tokens": Cut, "model_length": Cut, "max_output_tokens": Cut,
	"pause_turn":     Paused,
	"content_filter": Refused, "refusal": Refused, "sensitive": Refused, "safety": Refused,
	"model_context_window_exceeded": NoContext,
}

// ServerSideFields are the fields of a request that make a provider reach out by itself.
var ServerSideFields = []string{"web_search_options", "search_parameters", "plugins", "mcp_servers", "container"}

// The fields of a usage object that count cached tokens. The first that is above 0 counts.
var (
	CacheReads = []string{
		"prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens", // OpenAI
		"cache_read_input_tokens", // Anthropic
		"prompt_cache_hit_tokens", // DeepSeek
		"cached_tokens",           // Kimi
	}
	CacheWrites = []string{"prompt_tokens_details.cache_write_tokens", "input_tokens_details.cache_write_tokens", "cache_creation_input_tokens"}
	// The writes that are kept for an hour: Anthropic, and LiteLLM in front of it.
	HourCacheWrites = []string{"cache_creation.ephemeral_1h_input_tokens", "prompt_tokens_details.cache_creation_token_details.ephemeral_1h_input_tokens"}
)
