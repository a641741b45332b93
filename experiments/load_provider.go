package experiments

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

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
	var route string
	if Provider(first) == Bedrock {
		known.api, route = bedrockRoute(id)
	}
	if draft.Provider != Provider(first) || draft.route != route {
		draft.leaveServer(known.api)
		draft.Provider, draft.KeyEnv, draft.route = Provider(first), known.keyEnv, route
		draft.URL, draft.whyNoURL = usualAddress(draft.Provider, route)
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

// withDefaults writes the defaults into the model, so that they are stored with the results.
func (m Model) withDefaults() Model {
	if m.URL == providers[OpenRouter].url {
		m.Provider = OpenRouter
	}
	return m.withPrice()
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
