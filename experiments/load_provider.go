package experiments

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// provider is what the first part of a short name stands for.
type provider struct {
	api         API
	url, keyEnv string
	free        bool
	concurrency int
}

var providers = map[Provider]provider{
	"openai":    {api: OpenAIResponses, url: "https://api.openai.com/v1", keyEnv: "OPENAI_API_KEY"},
	"anthropic": {api: Anthropic, url: "https://api.anthropic.com/v1", keyEnv: "ANTHROPIC_API_KEY"},
	OpenRouter:  {api: OpenAIChat, url: "https://openrouter.ai/api/v1", keyEnv: "OPENROUTER_API_KEY"},
	"ollama":    {api: OpenAIChat, url: "http://127.0.0.1:11434/v1", free: true, concurrency: 1},
	"llama.cpp": {api: OpenAIChat, url: "http://127.0.0.1:8080/v1", free: true, concurrency: 1},
	"lmstudio":  {api: OpenAIChat, url: "http://127.0.0.1:1234/v1", free: true, concurrency: 1},
	"vllm":      {api: OpenAIChat, url: "http://127.0.0.1:8000/v1", free: true, concurrency: 8}, // it runs requests in batches
}

// applyName reads PROVIDER/ID#EFFORT. An arm that stays with its provider keeps the server and key that it inherited.
func (f *File) applyName(draft *modelDraft, name string) error {
	at := draft.at.Key("name")
	rest, effort, hasEffort := strings.Cut(name, "#")
	first, id, _ := strings.Cut(rest, "/")
	if first == "llamacpp" {
		first = "llama.cpp"
	}
	known, found := providers[Provider(first)]
	switch {
	case id == "" || hasEffort && effort == "" || strings.ContainsAny(name, " \t\n") || strings.Contains(name, "://"):
		return f.doc.Errorf(at, "a model's short name is PROVIDER/NAME or PROVIDER/NAME#EFFORT, such as ollama/qwen3-coder; for any other server write {url: ..., id: ...}")
	case !found:
		return f.doc.Errorf(at, "unknown provider %.40q; %s", first, yamlfile.Suggest(first, providerNames()))
	case f.doc.Has(draft.at.Key("id")) || hasEffort && f.doc.Has(draft.at.Key("effort")):
		return f.doc.Errorf(at, "the name already gives the id, and after # the effort; remove the key that gives it again")
	}
	if draft.Provider != Provider(first) {
		draft.leaveServer(known.api)
		draft.Provider, draft.URL, draft.KeyEnv = Provider(first), known.url, known.keyEnv
		draft.serverAt, draft.keyAt = at, at
	}
	draft.setID(id)
	draft.Effort, draft.effortAt = effort, at
	return nil
}

func providerNames() []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(providers)) {
		names = append(names, string(name))
	}
	return names
}

// anthropicMaxTokens is the default of a cap that Messages requires.
const anthropicMaxTokens = 32000

// withDefaults writes the defaults into the model, so that they are stored with the results.
func (m Model) withDefaults() Model {
	if m.URL == providers[OpenRouter].url {
		m.Provider = OpenRouter
	}
	if providers[m.Provider].free {
		m.Price = cmp.Or(m.Price, &Price{})
	}
	if m.API == Anthropic {
		m.MaxTokens = cmp.Or(m.MaxTokens, anthropicMaxTokens)
	}
	return m
}

// concurrencyOf is the limit of the server at an address: the lowest that any arm states, or else its provider's.
func (f *File) concurrencyOf(address string) int {
	var stated, usual int
	for _, draft := range f.drafts {
		if model := draft.model; model.URL == address {
			usual = lowerLimit(usual, providers[model.Provider].concurrency)
			stated = lowerLimit(stated, model.Concurrency)
		}
	}
	return cmp.Or(stated, usual)
}

// lowerLimit takes 0 for no limit.
func lowerLimit(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) }
