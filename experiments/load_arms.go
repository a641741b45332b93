package experiments

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// armDraft is an arm's settings so far: the defaults, then the experiment's,
// then each ancestor's, then its own.
type armDraft struct {
	at       configfile.Path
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
	draftAll, err := f.chooseDrafting(spec)
	if err != nil {
		return err
	}
	shared, err := f.apply(armDraft{
		arm:   Arm{Agent: Builtin, Tools: BuiltinTools, CommandTimeout: defaultCommandTimeout},
		model: modelDraft{Model: Model{API: OpenAIChat, Patience: defaultPatience}},
	}, spec.Shared, nil)
	if err != nil {
		return err
	}
	f.drafts = map[string]armDraft{}
	names, err := draftAll(spec, shared)
	if err != nil {
		return err
	}
	f.Control = names[0]
	for _, name := range names {
		arm, err := f.finishArm(name, f.drafts[name])
		if err != nil {
			return err
		}
		f.Arms = append(f.Arms, arm)
	}
	return nil
}

// drafting fills in File.drafts, and lists the arms with the control first.
type drafting func(spec experimentSpec, shared armDraft) (names []string, err error)

func (f *File) chooseDrafting(spec experimentSpec) (drafting, error) {
	ways := map[string]drafting{"arms": f.draftArms, "changes": f.draftChanges, "ablate": f.draftSections}
	written := lists.Filter(f.doc.Keys(nil), func(key string) bool { return ways[key] != nil })
	switch {
	case len(written) == 0:
		return f.draftArms, nil
	case len(written) > 1:
		return nil, f.doc.Errorf(configfile.At(written[1]), "%s takes the place of %s; remove one of them", written[1], written[0])
	case spec.Across != nil && written[0] != "arms":
		return nil, f.doc.Errorf(configfile.At("across"), "across repeats arms, so it cannot go with %s; write one file for each model", written[0])
	case spec.Confirm != nil && written[0] != "changes":
		return nil, f.doc.Errorf(configfile.At("confirm"), `confirm names some of the file's changes, and it has no "changes:"; remove it`)
	}
	return ways[written[0]], nil
}

// checkNames checks the keys under a key of the file.
func (f *File) checkNames(key string, names []string) error {
	seen := caselessNames{}
	for _, name := range names {
		if err := tasks.CheckName(name); err != nil {
			return f.doc.Errorf(configfile.At(key, name), "%w", err)
		}
		if earlier, clash := seen.add(name); clash {
			return f.doc.Errorf(configfile.At(key, name), "%s %q and %q differ only by case; rename one", key, earlier, name)
		}
	}
	return nil
}

func (f *File) draftArms(spec experimentSpec, shared armDraft) (names []string, err error) {
	at := configfile.At("arms")
	if len(spec.Arms) == 0 {
		return nil, f.doc.Errorf(at, `the experiment has no arms; add "arms:" with "control: {}" under it, and one arm for each change to compare`)
	}
	if arms := len(spec.Arms) * max(1, len(spec.Across)); arms > MaxArms {
		return nil, f.doc.Errorf(at, "there are %d arms, and the limit is %d; split the experiment", arms, MaxArms)
	}
	written := f.doc.Keys(at)
	if err := f.checkNames("arms", written); err != nil {
		return nil, err
	}
	starts, err := f.draftAcross(spec, shared)
	if err != nil {
		return nil, err
	}
	for _, start := range starts {
		drafts := map[string]armDraft{}
		for _, name := range written {
			if err := f.draftArm([]string{name}, spec.Arms, start, drafts); err != nil {
				return nil, err
			}
			if err := tasks.CheckName(start.nameOf(name)); err != nil {
				return nil, f.doc.Errorf(at.Key(name), "as %s, %w", start.nameOf(name), err)
			}
			f.drafts[start.nameOf(name)] = drafts[name]
		}
	}
	control := starts[0].nameOf(written[max(0, slices.Index(written, "control"))])
	return append([]string{control}, slices.DeleteFunc(slices.Sorted(maps.Keys(f.drafts)), func(name string) bool { return name == control })...), nil
}

// nameOf is the name of an arm that starts from this draft.
func (d armDraft) nameOf(written string) string {
	if d.arm.Under == "" {
		return written
	}
	return written + underMark + d.arm.Under
}

// draftAcross gives the settings that the arms start from: those of each entry of "across", or else the experiment's.
func (f *File) draftAcross(spec experimentSpec, shared armDraft) (starts []armDraft, err error) {
	at := configfile.At("across")
	if !f.doc.Has(at) {
		return []armDraft{shared}, nil
	}
	names := f.doc.Keys(at)
	if len(names) < 2 {
		return nil, f.doc.Errorf(at, `across needs two or more models or agents, as in "across: {small: ollama/qwen3, large: openai/NAME}"`)
	}
	for _, name := range names {
		if strings.Contains(name, underMark) {
			return nil, f.doc.Errorf(at.Key(name), "%s joins an arm's name to this one, so it cannot be part of it; rename it", underMark)
		}
		entry := spec.Across[name]
		if entry.Model != "" {
			entry.Settings.Model = &modelSpec{Name: entry.Model}
		}
		start, err := f.apply(shared, entry.Settings, at.Key(name))
		if err != nil {
			return nil, err
		}
		start.arm.Under = name
		starts = append(starts, start)
	}
	return starts, f.checkNames("across", names)
}

// draftArm drafts the last arm of chain, after its ancestors. The chain is kept to detect cycles.
func (f *File) draftArm(chain []string, specs map[string]armSpec, shared armDraft, drafts map[string]armDraft) error {
	name := chain[len(chain)-1]
	if _, done := drafts[name]; done {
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
		if err := f.draftArm(append(chain, parent), specs, shared, drafts); err != nil {
			return err
		}
		inherited = drafts[parent]
	}
	switch from := specs[name].FromTicket; {
	case from == 1:
		inherited.arm.FromTicket = 0
	case from > 1:
		inherited.arm.FromTicket = from
	}
	var err error
	inherited.at = at
	drafts[name], err = f.apply(inherited, specs[name].Settings, at)
	return err
}

func (f *File) finishArm(name string, draft armDraft) (Arm, error) {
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
		at := f.drafts[arm.Name].at.Key("from_ticket")
		switch {
		case arm.FromTicket == 0:
		case f.IsControl(arm):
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
