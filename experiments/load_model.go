package experiments

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/scripted"
	"github.com/nightlab-dev/nightlab/internal/secrets"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// modelDraft is a model's settings so far, and where they were written.
type modelDraft struct {
	Model
	at       yamlfile.Path // the latest model mapping; nil if there is none
	serverAt yamlfile.Path // its url or script
	keyAt    yamlfile.Path

	effortAt, seedAt, temperatureAt, maxTokensAt yamlfile.Path
}

// leaveServer drops all that was written for one server.
func (d *modelDraft) leaveServer(api API) {
	d.API, d.ID, d.Script, d.Extra = api, "", "", nil
	d.moveTo("")
	d.Provider = ""
}

// moveTo changes the address. One server's key must never be sent to another.
func (d *modelDraft) moveTo(address string) {
	d.URL, d.KeyEnv, d.Price, d.Concurrency = address, "", nil, 0
}

func (d *modelDraft) setID(id string) {
	if id != d.ID {
		d.ID, d.Price = id, nil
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
	draft.Price = cmp.Or((*Price)(spec.Price), draft.Price)
	draft.Concurrency = cmp.Or(spec.Concurrency, draft.Concurrency)
	draft.Patience = cmp.Or(spec.Patience, draft.Patience)
	return f.applyTuning(draft, spec)
}

func (f *File) applyServer(draft *modelDraft, spec *modelSpec) error {
	if spec.Script != "" {
		return f.doc.Errorf(draft.at.Key("script"), `only a scripted model has a script; add "api: scripted", or remove this key`)
	}
	if spec.URL != "" {
		draft.serverAt = draft.at.Key("url")
		address := strings.TrimRight(spec.URL, "/")
		if err := checkURL(address); err != nil {
			return f.doc.Errorf(draft.serverAt, "%w", err)
		}
		if address != draft.URL {
			draft.moveTo(address)
			if spec.Name == "" { // an unnamed server may not be free, or of the same kind
				draft.Provider = ""
			}
		}
	}
	if spec.KeyEnv != nil {
		draft.KeyEnv, draft.keyAt = *spec.KeyEnv, draft.at.Key("key_env")
		if !variableName.MatchString(draft.KeyEnv) || keyLike.MatchString(draft.KeyEnv) {
			return f.doc.Errorf(draft.keyAt, "key_env takes the name of an environment variable, not the key; export the key as MY_KEY and write key_env: MY_KEY")
		}
		secrets.AddVariables(draft.KeyEnv) // before the arm's skills and files are stored
	}
	return nil
}

var (
	variableName = regexp.MustCompile(`^([A-Za-z_][A-Za-z0-9_]*)?$`)
	keyLike      = regexp.MustCompile(`[A-Za-z0-9]{20}`) // longer than any word in a name
)

// checkURL never repeats the address, which may hold a secret.
func checkURL(address string) error {
	parsed, err := url.Parse(address)
	switch {
	case err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Hostname() == "":
		return errors.New("url is not an http or https address; write it like http://127.0.0.1:8080/v1")
	case parsed.User != nil || strings.ContainsAny(address, "?#"):
		return errors.New("url has credentials or a query in it, and would be stored with the results; remove them, and name the key's variable in key_env")
	}
	for _, path := range []string{"/chat/completions", "/messages", "/responses"} {
		if strings.HasSuffix(parsed.Path, path) {
			return errors.New("url is the server's base address; remove " + path + " from its end")
		}
	}
	return nil
}

func (f *File) applyScript(draft *modelDraft, spec *modelSpec) error {
	for _, key := range []string{"url", "key_env"} {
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
	case draft.API != Scripted && draft.URL == "":
		return f.doc.Errorf(draft.at, `the model of arm %q has no url; add one, such as "url: http://127.0.0.1:8080/v1"`, arm)
	case draft.API != Scripted && draft.ID == "":
		return f.doc.Errorf(draft.at, `the model of arm %q has no id; add "id:" with the name that the server knows it by`, arm)
	}
	return f.checkTuning(arm, draft)
}
