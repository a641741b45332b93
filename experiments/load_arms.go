package experiments

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
)

// armDraft is an arm's settings so far: the defaults, then the experiment's,
// then each ancestor's, then its own.
type armDraft struct {
	arm      Arm // lacks its name and model
	agent    agentDraft
	model    modelDraft
	rules    []ruleDraft
	docs     docsDraft
	toolbox  toolboxDraft
	verifyAt configfile.Path

	instructions instructionsDraft
}

func (f *File) readArms(spec experimentSpec) error {
	at := configfile.At("arms")
	if len(spec.Arms) == 0 {
		return f.doc.Errorf(at, `the experiment has no arms; add "arms:" with "control: {}" under it, and one arm for each change to compare`)
	}
	if len(spec.Arms) > MaxArms {
		return f.doc.Errorf(at, "there are %d arms, and the limit is %d; split the experiment", len(spec.Arms), MaxArms)
	}
	shared, err := f.apply(armDraft{
		arm:   Arm{Agent: Builtin, Tools: BuiltinTools, CommandTimeout: defaultCommandTimeout},
		model: modelDraft{Model: Model{API: OpenAIChat, Patience: defaultPatience}},
	}, spec.Shared, nil)
	if err != nil {
		return err
	}
	f.drafts = map[string]armDraft{}
	names, seen := f.doc.Keys(at), caselessNames{}
	for _, name := range names {
		if err := tasks.CheckName(name); err != nil {
			return f.doc.Errorf(at.Key(name), "%w", err)
		}
		if earlier, clash := seen.add(name); clash {
			return f.doc.Errorf(at.Key(name), "arms %q and %q differ only by case; rename one", earlier, name)
		}
		if err := f.draftArm([]string{name}, spec.Arms, shared); err != nil {
			return err
		}
	}
	f.Control = names[max(0, slices.Index(names, "control"))]
	others := slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool { return name == f.Control })
	for _, name := range append([]string{f.Control}, others...) {
		arm, err := f.finishArm(name)
		if err != nil {
			return err
		}
		f.Arms = append(f.Arms, arm)
	}
	return nil
}

// draftArm drafts the last arm of chain, after its ancestors. The chain is kept to detect cycles.
func (f *File) draftArm(chain []string, specs map[string]armSpec, shared armDraft) error {
	name := chain[len(chain)-1]
	if _, done := f.drafts[name]; done {
		return nil
	}
	at, inherited := configfile.At("arms", name), shared
	if parent := specs[name].Extends; parent != "" {
		if _, ok := specs[parent]; !ok {
			others := slices.DeleteFunc(slices.Sorted(maps.Keys(specs)), func(other string) bool { return other == name })
			return f.doc.Errorf(at.Key("extends"), "there is no arm %q to extend; %s", parent, configfile.Suggest(parent, others))
		}
		if i := slices.Index(chain, parent); i >= 0 {
			return f.doc.Errorf(at.Key("extends"), `arms extend each other in a circle (%s -> %s); remove one "extends"`, strings.Join(chain[i:], " -> "), parent)
		}
		if err := f.draftArm(append(chain, parent), specs, shared); err != nil {
			return err
		}
		inherited = f.drafts[parent]
	}
	switch from := specs[name].FromTicket; {
	case from == 1:
		inherited.arm.FromTicket = 0
	case from > 1:
		inherited.arm.FromTicket = from
	}
	var err error
	f.drafts[name], err = f.apply(inherited, specs[name].Settings, at)
	return err
}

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

func (f *File) finishArm(name string) (Arm, error) {
	draft := f.drafts[name]
	arm := draft.arm
	arm.Name = name
	if !arm.Agent.UsesModel() {
		arm.Tools, arm.Toolbox = nil, Toolbox{}
		return arm, nil
	}
	arm.Model = draft.model.withDefaults()
	if !arm.Agent.Outside() {
		arm.Model = arm.Model.WithCap()
	}
	arm.Model.Concurrency = f.concurrencyOf(arm.Model.URL)
	err := f.checkModelComplete(name, draft.model)
	if err == nil && arm.Agent.Outside() {
		err = f.finishOutside(&arm, draft)
	}
	err = cmp.Or(err, f.checkToolbox(arm, draft.toolbox), f.finishRules(&arm, draft.rules), f.finishDocs(&arm, draft.docs))
	return arm, err
}

// readFromTickets checks each arm's from_ticket. It must run after the arms and tasks are read.
func (f *File) readFromTickets(experimentSpec) error {
	for _, arm := range f.Arms {
		at := configfile.At("arms", arm.Name, "from_ticket")
		switch {
		case arm.FromTicket == 0:
		case arm.Name == f.Control:
			return f.doc.Errorf(at, "arm %q is the control, which from_ticket makes other arms follow; move the key to the arm that differs", arm.Name)
		case !slices.ContainsFunc(f.Tasks, func(task tasks.Task) bool { return len(task.Tickets) >= arm.FromTicket }):
			return f.doc.Errorf(at, "no task has a ticket %d, so arm %q would never differ from the control; lower from_ticket", arm.FromTicket, arm.Name)
		case arm.Label != "" && f.Arms[0].Label != "" && arm.Label != f.Arms[0].Label:
			return f.doc.Errorf(at, "arm %q works its first tickets as the control does, on one worker, but their labels differ; give both one label", arm.Name)
		}
	}
	f.LinkToControl()
	return nil
}
