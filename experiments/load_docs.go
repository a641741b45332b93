package experiments

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

const defaultPassages = 5

// docsSpec is "docs:" as it is written. Keys that are left out are inherited.
type docsSpec struct {
	Path       string          `yaml:"path,short" doc:"A folder of documentation"`
	Sandbox    []string        `yaml:"sandbox" doc:"Files or folders in each task's sandbox"`
	Command    string          `yaml:"command" doc:"Prints such paths, one a line"`
	Tiers      []tierSpec      `yaml:"tiers" doc:"Several sources, each with a weight"`
	K          int             `yaml:"k" min:"1" max:"100" doc:"Passages from one search"`
	Deliver    Deliver         `yaml:"deliver" oneof:"start rule tool oracle" doc:"How passages reach the agent"`
	Rule       string          `yaml:"rule" doc:"The rule whose message brings them"`
	Search     string          `yaml:"search" oneof:"lexical dense hybrid" doc:"How passages are ranked"`
	Embeddings *embeddingsSpec `yaml:"embeddings" doc:"The model for dense search"`
}

type tierSpec struct {
	Path    string   `yaml:"path,short" doc:"A folder of documentation"`
	Sandbox []string `yaml:"sandbox" doc:"Files or folders in each task's sandbox"`
	Command string   `yaml:"command" doc:"Prints such paths, one a line"`
	Weight  float64  `yaml:"weight" above:"0" max:"1000" doc:"Multiplies the scores of its passages"`
}

type embeddingsSpec struct {
	Name   string  `yaml:"name,short" doc:"A short name, such as ollama/NAME"`
	URL    string  `yaml:"url" doc:"The server's base address"`
	ID     string  `yaml:"id" doc:"The model's name on the server"`
	KeyEnv *string `yaml:"key_env" doc:"The name of the variable that holds the key"`

	QueryPrefix    string `yaml:"query_prefix" doc:"Goes before each query"`
	DocumentPrefix string `yaml:"document_prefix" doc:"Goes before each passage"`
}

// docsDraft is an arm's docs so far, and where they were written.
type docsDraft struct {
	Docs
	at      configfile.Path   // the latest docs key; nil for no docs
	tiersAt []configfile.Path // by tier
}

func (f *File) applyDocs(draft *docsDraft, spec *docsSpec, at configfile.Path) error {
	if spec == nil {
		return nil
	}
	if len(f.doc.Keys(at)) == 0 && (spec.Path == "" || spec.Path == "none") {
		*draft = docsDraft{}
		return nil
	}
	draft.at = at
	draft.K, draft.Search = cmp.Or(spec.K, draft.K), cmp.Or(spec.Search, draft.Search)
	if spec.Rule != "" {
		if cmp.Or(spec.Deliver, OnRule) != OnRule {
			return f.doc.Errorf(at.Key("rule"), `a rule delivers the docs only with "deliver: rule"; remove one of the two keys`)
		}
		draft.Deliver, draft.Rule = OnRule, spec.Rule
	}
	draft.Deliver = cmp.Or(spec.Deliver, draft.Deliver)
	return cmp.Or(f.applyTiers(draft, *spec, at), f.applyEmbeddings(&draft.Embeddings, spec.Embeddings, at.Key("embeddings")))
}

func (f *File) applyTiers(draft *docsDraft, spec docsSpec, at configfile.Path) error {
	written, place := spec.Tiers, at.Key("tiers").Index
	if spec.Path != "" || spec.Sandbox != nil || spec.Command != "" {
		if written != nil {
			return f.doc.Errorf(at.Key("tiers"), "with tiers, each path, sandbox and command goes in a tier; move it into the list")
		}
		written = []tierSpec{{Path: spec.Path, Sandbox: spec.Sandbox, Command: spec.Command}}
		place = func(int) configfile.Path { return at }
	}
	if written != nil {
		draft.Tiers, draft.tiersAt = nil, nil
	}
	for i, one := range written {
		tier := DocsTier{Weight: cmp.Or(one.Weight, 1), Sandbox: one.Sandbox, Command: strings.TrimSpace(one.Command)}
		if tier.InSandbox() == (one.Path != "") {
			return f.doc.Errorf(place(i), `docs come from a folder here, or from the task's sandbox; write either "path: FOLDER", or "sandbox: [PATH]" or "command: COMMAND"`)
		}
		if one.Path != "" {
			tier.dir = f.doc.Absolute(one.Path)
		}
		draft.Tiers, draft.tiersAt = append(draft.Tiers, tier), append(draft.tiersAt, place(i))
	}
	return nil
}

func (f *File) applyEmbeddings(embeddings *Embeddings, spec *embeddingsSpec, at configfile.Path) error {
	if spec == nil {
		return nil
	}
	var model modelDraft
	if err := f.applyModel(&model, &modelSpec{Name: spec.Name, URL: spec.URL, ID: spec.ID, KeyEnv: spec.KeyEnv}, at); err != nil {
		return err
	}
	if model.URL == "" && model.whyNoURL != nil {
		return f.doc.Errorf(at, `the embeddings have no address: %w; set it, or add "url:" beside their name`, model.whyNoURL)
	}
	if model.URL == "" || model.ID == "" || model.API == Anthropic {
		return f.doc.Errorf(at, `embeddings need an OpenAI-compatible server; write "ollama/NAME" or "{url: http://127.0.0.1:8080/v1, id: NAME}"`)
	}
	*embeddings = Embeddings{URL: model.URL, ID: model.ID, KeyEnv: model.KeyEnv, QueryPrefix: spec.QueryPrefix, DocumentPrefix: spec.DocumentPrefix}
	return nil
}

// finishDocs fills in the defaults, and checks the docs against the rest of the arm.
func (f *File) finishDocs(arm *Arm, draft docsDraft) error {
	if draft.at == nil {
		return nil
	}
	docs, embeds := draft.Docs, draft.Embeddings != Embeddings{}
	docs.K, docs.Deliver, docs.Tiers = cmp.Or(docs.K, defaultPassages), cmp.Or(docs.Deliver, AtStart), slices.Clone(docs.Tiers)
	if docs.Deliver != OnRule {
		docs.Rule = ""
	}
	if embeds {
		docs.Search = cmp.Or(docs.Search, "hybrid")
	}
	docs.Search = cmp.Or(docs.Search, "lexical")
	hasMessage := func(rule rules.Rule) bool { return rule.Name == docs.Rule && rule.Say != "" }
	switch {
	case len(docs.Tiers) == 0:
		return f.doc.Errorf(draft.at, `the docs of arm %q have no files; add "path: FOLDER", "sandbox: [PATH]" or "command: COMMAND"`, arm.Name)
	case docs.Search != "lexical" && !embeds:
		return f.doc.Errorf(draft.at.Key("search"), `%s search needs a model; add one, such as "embeddings: ollama/nomic-embed-text"`, docs.Search)
	case docs.Deliver == AsTool && arm.Agent != Builtin:
		return f.doc.Errorf(draft.at.Key("deliver"), `only the built-in agent can have the search tool, and arm %q uses %s; write "deliver: start"`, arm.Name, arm.Agent)
	case docs.Deliver == OnRule && !slices.ContainsFunc(arm.Rules, hasMessage):
		return f.doc.Errorf(draft.at.Key("rule"), `the docs of arm %q follow what a rule says; write "rule: NAME" with one of its rules that has "say:"`, arm.Name)
	}
	if docs.Deliver == OracleDocs { // nothing is searched
		docs.K, docs.Search, docs.Embeddings = 0, "", Embeddings{}
	}
	arm.Docs = &docs
	return nil
}

// importDocs stores the host folders of every arm's docs, without the paths in exclude.
func (f *File) importDocs(ctx context.Context, exclude []string) (err error) {
	stored := map[string]filetree.ID{}
	for _, arm := range f.Arms {
		if arm.Docs == nil {
			continue
		}
		for i := range arm.Docs.Tiers {
			tier := &arm.Docs.Tiers[i]
			if _, done := stored[tier.dir]; !done && !tier.InSandbox() {
				if stored[tier.dir], err = ImportCorpus(ctx, f.store, tier.dir, slices.Concat(exclude, f.Sandbox.Hidden)); err != nil {
					return cmp.Or(ctx.Err(), f.doc.Errorf(f.drafts[arm.Name].docs.tiersAt[i].Key("path"), "cannot read the docs: %w", err))
				}
			}
			tier.Files, tier.dir = stored[tier.dir], ""
		}
	}
	return nil
}
