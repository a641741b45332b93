package experiments

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/secrets"
)

var (
	efforts          = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
	anthropicEfforts = efforts[2:]

	// reservedFields cannot be set in extra. Each maps to the model key to use instead, or to "" if there is none.
	reservedFields = map[string]string{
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
		if key, own := reservedFields[field]; own {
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
	refuse := func(at configfile.Path, fault string) error {
		return f.doc.Errorf(at, "arm %q uses the %s api, which %s", arm, draft.API, fault)
	}
	switch {
	case draft.Effort != "" && !slices.Contains(valid, draft.Effort):
		return f.doc.Errorf(draft.effortAt, "the %s api has no effort %.40q; %s", draft.API, draft.Effort, configfile.Suggest(draft.Effort, valid))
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

var (
	headerName     = regexp.MustCompile("^[A-Za-z0-9!#%&'*+.^_`|~-]+$")
	headerValue    = regexp.MustCompile(`^[ -~]*$`)
	headerVariable = regexp.MustCompile(`\$([A-Za-z_]\w*|\{[A-Za-z_]\w*\})`)

	// reservedHeaders describe the connection or the body, so only the gateway may set them.
	reservedHeaders = []string{
		"accept", "accept-encoding", "connection", "content-encoding", "content-length", "content-type",
		"expect", "host", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade",
	}
)

// applyHeaders adds to the inherited headers, name by name. An empty value removes one.
func (f *File) applyHeaders(draft *modelDraft, written map[string]string) error {
	if len(written) == 0 {
		return nil
	}
	draft.headersAt = draft.at.Key("headers")
	headers, seen := map[string]string{}, caselessNames{}
	maps.Copy(headers, draft.Headers)
	for _, name := range f.doc.Keys(draft.headersAt) {
		value := strings.TrimSpace(written[name])
		if err := checkHeader(name, value); err != nil {
			return f.doc.Errorf(draft.headersAt.Key(name), "%w", err)
		}
		if earlier, clash := seen.add(name); clash {
			return f.doc.Errorf(draft.headersAt.Key(name), "%s and %s are the same header; remove one", earlier, name)
		}
		headers[strings.ToLower(name)] = value
	}
	maps.DeleteFunc(headers, func(_, value string) bool { return value == "" })
	draft.Headers = headers
	secrets.AddVariables(draft.HeaderVariables()...) // before the arm's skills and files are stored
	return nil
}

// checkHeader never quotes the value, which may be a secret.
func checkHeader(name, value string) error {
	literal := headerVariable.ReplaceAllString(value, " ")
	switch {
	case !headerName.MatchString(name) || looksLikeKey(name):
		return errors.New("this cannot name a header; write headers like {anthropic-beta: NAME, x-team: $MY_TEAM}")
	case slices.Contains(reservedHeaders, strings.ToLower(name)):
		return fmt.Errorf("nightlab sets the header %s itself; remove it", name)
	case !headerValue.MatchString(value):
		return fmt.Errorf("the header %s has a line break or another character that cannot be sent; keep it to one line of ASCII", name)
	case strings.Contains(literal, "$"):
		return fmt.Errorf("the header %s has a $ that names no variable; write $NAME or ${NAME}, and put a value with a $ of its own in a variable", name)
	case looksLikeKey(value) || value != "" && literal == value && credentialField.MatchString(name):
		return fmt.Errorf(`the header %s seems to hold a secret, and would be stored with the results; export the secret as MY_SECRET and write $MY_SECRET in its place`, name)
	}
	return nil
}
