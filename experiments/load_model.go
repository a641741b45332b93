package experiments

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/prices"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/scripted"
	"github.com/nightlab-dev/nightlab/internal/secrets"
)

// modelDraft is a model's settings so far, and where they were written.
type modelDraft struct {
	Model
	at        configfile.Path // the latest model mapping; nil if there is none
	serverAt  configfile.Path // its url or script
	keyAt     configfile.Path
	headersAt configfile.Path

	route    string // the API's path, for a provider whose path depends on the model
	whyNoURL error  // why the short name has no default address; a later url clears it

	effortAt, seedAt, temperatureAt, maxTokensAt configfile.Path
}

// resetServer clears every setting that belongs to the current server.
func (d *modelDraft) resetServer(api API) {
	d.API, d.ID, d.Script, d.Extra = api, "", "", nil
	d.setAddress("")
	d.Provider = ""
}

// setAddress changes the address. It clears the key and headers, which must never go to another server.
func (d *modelDraft) setAddress(address string) {
	d.URL, d.whyNoURL, d.KeyEnv, d.Headers = address, nil, "", nil
	d.Price, d.ContextTokens, d.Concurrency = nil, 0, 0
}

func (d *modelDraft) setID(id string) {
	if id != d.ID {
		d.ID, d.Price, d.ContextTokens = id, nil, 0
	}
}

func (f *File) applyModel(draft *modelDraft, spec *modelSpec, at configfile.Path) error {
	if spec == nil {
		return nil
	}
	draft.at = at
	if spec.Name != "" {
		if err := f.applyName(draft, spec.Name); err != nil {
			return err
		}
	}
	if spec.API != "" && spec.API != draft.API {
		if spec.Name == "" || spec.API == Scripted {
			draft.resetServer(spec.API)
		}
		draft.API = spec.API
	}
	applySource := f.applyServer
	if draft.API == Scripted {
		applySource = f.applyScript
	}
	if err := applySource(draft, spec); err != nil {
		return err
	}
	draft.setID(cmp.Or(spec.ID, draft.ID))
	draft.ContextTokens = cmp.Or(spec.ContextTokens, draft.ContextTokens)
	draft.Concurrency = cmp.Or(spec.Concurrency, draft.Concurrency)
	draft.Patience = cmp.Or(spec.Patience, draft.Patience)
	return cmp.Or(f.applyPrice(draft, spec.Price), f.applyTuning(draft, spec))
}

func (f *File) applyServer(draft *modelDraft, spec *modelSpec) error {
	if spec.Script != "" {
		return f.doc.Errorf(draft.at.Key("script"), `only a scripted model has a script; add "api: scripted", or remove this key`)
	}
	if spec.URL != "" {
		if err := f.applyURL(draft, spec); err != nil {
			return err
		}
	}
	if spec.KeyEnv != nil {
		draft.KeyEnv, draft.keyAt = *spec.KeyEnv, draft.at.Key("key_env")
		if !variableName.MatchString(draft.KeyEnv) || keyLike.MatchString(draft.KeyEnv) {
			return f.doc.Errorf(draft.keyAt, "key_env takes the name of an environment variable, not the key; export the key as MY_KEY and write key_env: MY_KEY")
		}
		secrets.AddVariables(draft.KeyEnv) // before the arm's skills and files are stored
	}
	return f.applyHeaders(draft, spec.Headers)
}

func (f *File) applyURL(draft *modelDraft, spec *modelSpec) error {
	// Azure has no default address, so a url written beside its short name keeps the default key.
	isEndpoint := draft.Provider == Azure && slices.Equal(draft.serverAt, draft.at.Key("name"))
	draft.serverAt = draft.at.Key("url")
	address, err := readURL(spec.URL)
	if err != nil {
		return f.doc.Errorf(draft.serverAt, "%w", err)
	}
	if draft.Provider == Azure && spec.Name != "" {
		address = azureAddress(address)
	}
	switch {
	case isEndpoint:
		draft.URL = address
	case address != draft.URL:
		draft.setAddress(address)
		if spec.Name == "" { // an unnamed server may not be free, or of the same kind
			draft.Provider = ""
		}
	}
	return nil
}

func (f *File) applyScript(draft *modelDraft, spec *modelSpec) error {
	for _, key := range []string{"url", "key_env", "headers"} {
		if at := draft.at.Key(key); f.doc.Has(at) {
			return f.doc.Errorf(at, `a scripted model has no %s; write "api: %s" to use a server, or remove this key`, key, OpenAIChat)
		}
	}
	if spec.Script == "" {
		return nil
	}
	draft.serverAt = draft.at.Key("script")
	var err error
	if draft.Script, err = f.readNamed(spec.Script, draft.serverAt); err != nil {
		return err
	}
	_, err = scripted.Parse(f.doc.Resolve(spec.Script), []byte(draft.Script))
	draft.Script = configfile.WithoutSchemaLine(draft.Script) // it is no part of the arm
	return err
}

func (f *File) applyPrice(draft *modelDraft, spec *priceSpec) error {
	if spec == nil {
		return nil
	}
	var longer *prices.Tier
	for i, tier := range slices.Backward(spec.Tiers) {
		if longer != nil && longer.Above <= tier.Above {
			return f.doc.Errorf(draft.at.Key("price", "tiers").Index(i+1), `each tier needs a larger "above" than the one before it; list them from the shortest prompts up`)
		}
		longer = &prices.Tier{Above: tier.Above, Price: tier.Rates.with(longer)}
	}
	draft.Price = new(spec.Rates.with(longer))
	return nil
}

func (r ratesSpec) with(longer *prices.Tier) Price {
	return Price{Input: r.Input, Output: r.Output, CacheRead: r.CacheRead, CacheWrite: r.CacheWrite, CacheWriteHour: r.CacheWriteHour, Tier: longer}
}

func (f *File) checkModelComplete(arm string, draft modelDraft) error {
	switch {
	case draft.at == nil:
		return f.doc.Errorf(configfile.At("arms", arm), `arm %q has no model; add "model: ollama/NAME" or "model: {url: http://127.0.0.1:8080/v1, id: NAME}" at the top of the file`, arm)
	case draft.API == Scripted && draft.Script == "":
		return f.doc.Errorf(draft.at, `the scripted model of arm %q has no script; add "script: FILE"`, arm)
	case draft.URL == "" && draft.whyNoURL != nil:
		return f.doc.Errorf(draft.serverAt, `the model of arm %q has no address: %w; set it, or add "url:" beside the model's name`, arm, draft.whyNoURL)
	case draft.API != Scripted && draft.URL == "":
		return f.doc.Errorf(draft.at, `the model of arm %q has no url; add one, such as "url: http://127.0.0.1:8080/v1"`, arm)
	case draft.API != Scripted && draft.ID == "":
		return f.doc.Errorf(draft.at, `the model of arm %q has no id; add "id:" with the name that the server knows it by`, arm)
	}
	return f.checkTuning(arm, draft)
}

// applyName reads PROVIDER/ID#EFFORT. If the provider is unchanged, the arm keeps its inherited server and key.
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
		return f.doc.Errorf(at, "unknown provider %.40q; %s", first, configfile.Suggest(first, providerNames()))
	case f.doc.Has(draft.at.Key("id")) || hasEffort && f.doc.Has(draft.at.Key("effort")):
		return f.doc.Errorf(at, "the name already gives the id, and after # the effort; remove the key that gives it again")
	}
	var route string
	if Provider(first) == Bedrock {
		known.api, route = bedrockRoute(id)
	}
	if draft.Provider != Provider(first) || draft.route != route {
		draft.resetServer(known.api)
		draft.Provider, draft.KeyEnv, draft.route = Provider(first), known.keyEnv, route
		draft.URL, draft.whyNoURL = defaultAddress(draft.Provider, route)
		draft.serverAt, draft.keyAt = at, at
	}
	draft.setID(id)
	draft.Effort, draft.effortAt = effort, at
	return nil
}

// concurrencyOf is the request limit for a server: the lowest that any arm sets, or else its provider's default.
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

// readURL checks a base address, and trims the slash from the end of its path.
// Its errors never quote the address, which may hold a secret.
func readURL(written string) (string, error) {
	base, query, _ := strings.Cut(written, "?")
	base = strings.TrimRight(base, "/")
	parsed, err := url.Parse(base)
	switch {
	case err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Hostname() == "":
		return "", errors.New("url is not an http or https address; write it like http://127.0.0.1:8080/v1")
	case parsed.User != nil:
		return "", errCredentialsInURL
	case strings.Contains(written, "#"):
		return "", errors.New("url has a # in it, and what follows that is never sent; remove it")
	}
	for _, path := range []string{"/chat/completions", "/messages", "/responses"} {
		if strings.HasSuffix(parsed.Path, path) {
			return "", errors.New("url is the server's base address; remove " + path + " from its end")
		}
	}
	if query == "" {
		return base, nil
	}
	return base + "?" + query, checkQuery(query)
}

var (
	errCredentialsInURL = errors.New("url has credentials in it, and would be stored with the results; remove them, and name the key's variable in key_env or headers")
	plainQuery          = regexp.MustCompile(`^[!-#%-~]+$`) // no space, and no $, which would be taken for a variable
)

func checkQuery(query string) error {
	parameters, err := url.ParseQuery(query)
	if err != nil || !plainQuery.MatchString(query) {
		return errors.New("url has a query that cannot be sent; write it like ?api-version=preview, with no variables, and with %20 for a space")
	}
	for name, values := range parameters {
		if credentialField.MatchString(name) || looksLikeKey(name+" "+strings.Join(values, " ")) {
			return errCredentialsInURL
		}
	}
	return nil
}
