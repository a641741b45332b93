package experiments

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/scripted"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// modelDraft is a model's settings so far, and where they were written.
type modelDraft struct {
	Model
	at       yamlfile.Path // the latest model mapping; nil if there is none
	serverAt yamlfile.Path // its url or script
	keyAt    yamlfile.Path
}

func (f *File) applyModel(draft *modelDraft, spec *modelSpec, at yamlfile.Path) error {
	if spec == nil {
		return nil
	}
	draft.at = at
	if spec.API != "" && spec.API != draft.API {
		draft.Model = Model{API: spec.API, MaxTokens: draft.MaxTokens, Temperature: draft.Temperature, Patience: draft.Patience}
	}
	applySource := f.applyServer
	if draft.API == Scripted {
		applySource = f.applyScript
	}
	if err := applySource(draft, spec); err != nil {
		return err
	}
	if spec.ID != "" && spec.ID != draft.ID {
		draft.ID, draft.Price = spec.ID, nil
	}
	draft.Price = cmp.Or((*Price)(spec.Price), draft.Price)
	draft.MaxTokens = cmp.Or(spec.MaxTokens, draft.MaxTokens)
	draft.Temperature = cmp.Or(spec.Temperature, draft.Temperature)
	draft.Patience = cmp.Or(spec.Patience, draft.Patience)
	return nil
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
			// One server's key must never be sent to another.
			draft.URL, draft.KeyEnv, draft.Price = address, "", nil
		}
	}
	if spec.KeyEnv != nil {
		draft.KeyEnv, draft.keyAt = *spec.KeyEnv, draft.at.Key("key_env")
		if !variableName.MatchString(draft.KeyEnv) || keyLike.MatchString(draft.KeyEnv) {
			return f.doc.Errorf(draft.keyAt, "key_env takes the name of an environment variable, not the key; export the key as MY_KEY and write key_env: MY_KEY")
		}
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
	case strings.HasSuffix(parsed.Path, "/chat/completions"):
		return errors.New("url is the server's base address; remove /chat/completions from its end")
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
	return err
}

func (f *File) checkModelComplete(arm string, draft modelDraft) error {
	switch {
	case draft.at == nil:
		return f.doc.Errorf(yamlfile.At("arms", arm), `arm %q has no model; add "model: {url: http://127.0.0.1:8080/v1, id: NAME}" at the top of the file`, arm)
	case draft.API == Scripted && draft.Script == "":
		return f.doc.Errorf(draft.at, `the scripted model of arm %q has no script; add "script: FILE"`, arm)
	case draft.API != Scripted && draft.URL == "":
		return f.doc.Errorf(draft.at, `the model of arm %q has no url; add one, such as "url: http://127.0.0.1:8080/v1"`, arm)
	case draft.API != Scripted && draft.ID == "":
		return f.doc.Errorf(draft.at, `the model of arm %q has no id; add "id:" with the name that the server knows it by`, arm)
	}
	return nil
}
