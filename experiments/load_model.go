package experiments

import (
	"cmp"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/scripted"
	"github.com/nightlab-dev/nightlab/internal/secrets"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// modelDraft is a model's settings so far, and where they were written.
type modelDraft struct {
	Model
	at        yamlfile.Path // the latest model mapping; nil if there is none
	serverAt  yamlfile.Path // its url or script
	keyAt     yamlfile.Path
	headersAt yamlfile.Path

	route    string // the path of a provider that serves its models on several
	whyNoURL error  // the environment gave no address for the short name; a later url mends that

	effortAt, seedAt, temperatureAt, maxTokensAt yamlfile.Path
}

// leaveServer drops all that was written for one server.
func (d *modelDraft) leaveServer(api API) {
	d.API, d.ID, d.Script, d.Extra = api, "", "", nil
	d.moveTo("")
	d.Provider = ""
}

// moveTo changes the address. One server's key and headers must never be sent to another.
func (d *modelDraft) moveTo(address string) {
	d.URL, d.whyNoURL, d.KeyEnv, d.Headers = address, nil, "", nil
	d.Price, d.ContextTokens, d.Concurrency = nil, 0, 0
}

func (d *modelDraft) setID(id string) {
	if id != d.ID {
		d.ID, d.Price, d.ContextTokens = id, nil, 0
	}
}

func (f *File) applyModel(draft *modelDraft, spec *modelSpec, at yamlfile.Path) error {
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
			draft.leaveServer(spec.API)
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
	// Azure has no address of its own, so the url beside the name that chose it is where its usual key belongs.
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
		draft.moveTo(address)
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
	draft.Script = yamlfile.WithoutSchemaLine(draft.Script) // it is no part of the arm
	return err
}

func (f *File) checkModelComplete(arm string, draft modelDraft) error {
	switch {
	case draft.at == nil:
		return f.doc.Errorf(yamlfile.At("arms", arm), `arm %q has no model; add "model: ollama/NAME" or "model: {url: http://127.0.0.1:8080/v1, id: NAME}" at the top of the file`, arm)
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
