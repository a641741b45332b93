package experiments

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
)

// apply overrides a draft with the settings written at a path.
func (f *File) apply(draft armDraft, spec settingsSpec, at configfile.Path) (armDraft, error) {
	arm := &draft.arm
	arm.CommandTimeout = cmp.Or(spec.CommandTimeout, arm.CommandTimeout)
	if spec.Context != "" {
		arm.TrimContext = spec.Context == "trim"
	}
	err := cmp.Or(
		f.applyAgent(&draft, spec, at),
		f.applyTools(&arm.Tools, spec.Tools, choosableTools, at.Key("tools")),
		f.applyLabel(&arm.Label, spec.Label, at.Key("label")),
		f.applyNotes(&arm.Notes, spec.Notes, at.Key("notes")),
		f.applyText(&arm.Prompt.System, spec.Prompt.System, at.Key("prompt", "system")),
		f.applyText(&arm.Prompt.Prepend, spec.Prompt.Prepend, at.Key("prompt", "prepend")),
		f.applyText(&arm.Prompt.Append, spec.Prompt.Append, at.Key("prompt", "append")),
		f.applyInstructions(&draft.instructions, spec.Instructions, at.Key("instructions")),
		f.applyToolbox(&draft, spec.Toolbox, at),
		f.applyVerify(&draft, spec.Verify, at.Key("verify")),
		f.applyRules(&draft.rules, spec.Rules, at.Key("rules")),
		f.applyDocs(&draft.docs, spec.Docs, at.Key("docs")),
		f.applyModel(&draft.model, spec.Model, at.Key("model")),
	)
	return draft, err
}

// applyTools refuses a name that known lacks, unless known is nil.
func (f *File) applyTools(tools *[]string, written, known []string, at configfile.Path) error {
	if written == nil {
		return nil
	}
	if len(written) == 0 {
		return f.doc.Errorf(at, "with no tools the agent can do nothing; list some of %s", strings.Join(BuiltinTools, ", "))
	}
	for i, tool := range written {
		if known != nil && !slices.Contains(known, tool) {
			return f.doc.Errorf(at.Index(i), "there is no tool %q; %s", tool, configfile.Suggest(tool, known))
		}
	}
	*tools = inToolOrder(written)
	return nil
}

func (f *File) applyLabel(label, written *string, at configfile.Path) (err error) {
	if written == nil {
		return nil
	}
	if *label, err = ParseLabel(*written); err != nil && *written != "" {
		return f.doc.Errorf(at, "%w", err)
	}
	return nil
}

func (f *File) applyVerify(draft *armDraft, written []string, at configfile.Path) error {
	if written == nil {
		return nil
	}
	for i, command := range written {
		if strings.TrimSpace(command) == "" {
			return f.doc.Errorf(at.Index(i), "the verify command is empty, so it always passes; write one that exits 0 only if the sandbox is fit")
		}
	}
	draft.arm.Verify, draft.verifyAt = written, at
	return nil
}

func (f *File) applyNotes(notes, written *string, at configfile.Path) error {
	switch {
	case written == nil:
	case *written == "":
		*notes = ""
	case !filepath.IsLocal(*written) || path.Clean(*written) == "." || isTrueOrFalse(*written):
		return f.doc.Errorf(at, `notes cannot be %q; name a file inside the workspace, such as NOTES.md, or write "" for none`, *written)
	default:
		*notes = path.Clean(*written)
	}
	return nil
}

// isTrueOrFalse detects a boolean written where text is expected.
func isTrueOrFalse(text string) bool {
	return strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
}

func (f *File) applyText(text *string, spec *textSpec, at configfile.Path) error {
	if spec == nil {
		return nil
	}
	if spec.File == nil {
		*text = tasks.TrimPrompt(spec.Text)
		return nil
	}
	content, err := f.readNamed(*spec.File, at.Key("file"))
	if err != nil {
		return err
	}
	if *text = tasks.TrimPrompt(content); *text == "" {
		return f.doc.Errorf(at.Key("file"), `%s is empty; write the prompt there, or write "" here for none`, *spec.File)
	}
	return nil
}
