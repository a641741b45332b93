package experiments

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

var (
	efforts          = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
	anthropicEfforts = efforts[2:]

	// ownFields cannot be set in extra. Each maps to the model's key that sets it, or "" if none does.
	ownFields = map[string]string{
		"messages": "", "input": "", "system": "", "instructions": "", "tools": "", "stream": "",
		"previous_response_id": "", "conversation": "", "background": "",
		"model": "id", "temperature": "temperature", "seed": "seed",
		"max_tokens": "max_tokens", "max_completion_tokens": "max_tokens", "max_output_tokens": "max_tokens",
	}
)

const minResponsesTokens = 16

// applyTuning takes the settings that go into each request.
func (f *File) applyTuning(draft *modelDraft, spec *modelSpec) error {
	if draft.Calls = cmp.Or(spec.Calls, draft.Calls); draft.Calls != TextCalls {
		draft.Calls = "" // spelling out the default changes no digest
	}
	if spec.MaxTokens > 0 {
		draft.MaxTokens, draft.maxTokensAt = spec.MaxTokens, draft.at.Key("max_tokens")
	}
	if spec.Temperature != nil {
		draft.Temperature, draft.temperatureAt = spec.Temperature, draft.at.Key("temperature")
	}
	if spec.Effort != nil {
		draft.Effort, draft.effortAt = *spec.Effort, draft.at.Key("effort")
	}
	if spec.Seed != nil {
		draft.Seed, draft.seedAt = spec.Seed, draft.at.Key("seed")
	}
	if spec.Extra == nil {
		return nil
	}
	at := draft.at.Key("extra")
	if !gjson.ParseBytes(spec.Extra).IsObject() {
		return f.doc.Errorf(at, "extra must be a mapping of request fields, such as {top_p: 0.9}")
	}
	draft.Extra = nil
	for _, field := range f.doc.Keys(at) {
		if key, own := ownFields[field]; own {
			return f.doc.Errorf(at.Key(field), "nightlab sets %s itself; remove it from extra%s", field, useKey(key))
		}
		draft.Extra = spec.Extra
	}
	return nil
}

func useKey(key string) string {
	if key == "" {
		return ""
	}
	return ", and write the model's own " + key
}

// checkTuning refuses a setting that the arm's API does not have.
func (f *File) checkTuning(arm string, draft modelDraft) error {
	valid, anthropic := efforts, draft.API == Anthropic
	if anthropic {
		valid = anthropicEfforts
	}
	refuse := func(at yamlfile.Path, fault string) error {
		return f.doc.Errorf(at, "arm %q uses the %s api, which %s", arm, draft.API, fault)
	}
	switch {
	case draft.Effort != "" && !slices.Contains(valid, draft.Effort):
		return f.doc.Errorf(draft.effortAt, "the %s api has no effort %.40q; %s", draft.API, draft.Effort, yamlfile.Suggest(draft.Effort, valid))
	case draft.Seed != nil && (anthropic || draft.API == OpenAIResponses):
		return refuse(draft.seedAt, "has no seed; remove it, or set it only in the arms that use "+string(OpenAIChat))
	case anthropic && *cmp.Or(draft.Temperature, new(0.0)) > 1:
		return refuse(draft.temperatureAt, "takes a temperature from 0 to 1; lower it")
	case anthropic && draft.Temperature != nil && draft.Effort != "":
		return refuse(draft.temperatureAt, "takes no temperature while an effort turns thinking on; remove one of the two")
	case draft.API == OpenAIResponses && draft.MaxTokens > 0 && draft.MaxTokens < minResponsesTokens:
		return refuse(draft.maxTokensAt, "needs a max_tokens of at least 16; raise it")
	}
	return nil
}
