package experiments

import (
	"reflect"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/instructions"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Until loading ends, an experiment of changes has the control and one arm for each change, so that each is checked as arms are.

// bestArm is the arm that "confirm" makes.
const bestArm = "best"

func changeAt(name string) configfile.Path { return configfile.At("changes", name) }

func (f *File) draftChanges(spec experimentSpec, shared armDraft) (names []string, err error) {
	names = f.doc.Keys(configfile.At("changes"))
	if len(names) == 0 || len(names) > MaxChanges {
		return nil, f.doc.Errorf(configfile.At("changes"), `there are %d changes; write from 1 to %d, each like an arm, as in "terse: {prompt: {append: Be brief.}}"`, len(names), MaxChanges)
	}
	if err := f.checkNames("changes", names); err != nil {
		return nil, err
	}
	f.drafts[NoChanges] = shared
	for n, name := range names {
		if err := f.checkChange(name, names[:n], spec); err != nil {
			return nil, err
		}
		if f.drafts[name], err = f.withChanges(shared, spec, name); err != nil {
			return nil, err
		}
	}
	if err := f.checkSum(spec, names); err != nil {
		return nil, err
	}
	if spec.Confirm == nil {
		f.Changes = &Changes{}
		return append([]string{NoChanges}, names...), nil
	}
	return []string{NoChanges, bestArm}, f.draftConfirmed(spec, names)
}

// withChanges adds some of the file's changes to a draft.
func (f *File) withChanges(sum armDraft, spec experimentSpec, names ...string) (armDraft, error) {
	for _, name := range names {
		next, err := f.apply(sum, spec.Changes[name], changeAt(name))
		if err != nil {
			return sum, err
		}
		if spec.Changes[name].Prompt.Prepend != nil {
			next.arm.Prompt.Prepend = paragraphs(sum.arm.Prompt.Prepend, next.arm.Prompt.Prepend)
		}
		if spec.Changes[name].Prompt.Append != nil {
			next.arm.Prompt.Append = paragraphs(sum.arm.Prompt.Append, next.arm.Prompt.Append)
		}
		next.at, next.arm = changeAt(name), sum.arm.plus(sum.arm, next.arm)
		if spec.Changes[name].Rules != nil {
			next.rules = slices.Concat(sum.rules, next.rules)
		}
		if next.docs.at != nil {
			next.docs = next.docs.afterTiersOf(sum.docs)
		}
		if written := spec.Changes[name].Instructions; written != nil && written.isFile() {
			next.instructions.text = paragraphs(sum.instructions.text, next.instructions.text)
		}
		if item := repeatedItem(next); item != "" {
			return sum, f.doc.Errorf(changeAt(name), "change %q adds %s, and so does another change or the experiment; changes add up, so give it another name", name, item)
		}
		sum = next
	}
	return sum, nil
}

// afterTiersOf puts another draft's tiers first, and keeps each tier once.
func (d docsDraft) afterTiersOf(earlier docsDraft) docsDraft {
	own := d
	d.Tiers, d.tiersAt = slices.Clone(earlier.Tiers), slices.Clone(earlier.tiersAt)
	for n, tier := range own.Tiers {
		if d.Tiers = joined(d.Tiers, []DocsTier{tier}); len(d.Tiers) > len(d.tiersAt) {
			d.tiersAt = append(d.tiersAt, own.tiersAt[n])
		}
	}
	return d
}

// repeatedItem names something that a draft has twice.
func repeatedItem(draft armDraft) string {
	box := draft.arm.Toolbox
	items := slices.Concat(
		lists.Map(draft.rules, func(r ruleDraft) string { return "a rule " + strings.ToLower(r.Name) }),
		lists.Map(box.Skills, func(s Skill) string { return "a skill " + s.Name }),
		lists.Map(box.Files, func(f GivenFile) string { return "a file " + f.Path }),
		lists.Map(box.Commands, func(c CommandTool) string { return "a tool " + c.Name }),
		lists.Map(box.Servers, func(s Server) string { return "a server " + s.Name }),
	)
	for n, item := range items {
		if slices.Contains(items[:n], item) {
			return item
		}
	}
	return ""
}

// singleValues are the keys that cannot add up.
var singleValues = [][]string{{"model"}, {"notes"}, {"context"}, {"command_timeout"}, {"prompt", "system"}}

func (f *File) checkChange(name string, earlier []string, spec experimentSpec) error {
	at := changeAt(name)
	if slices.Contains([]string{NoChanges, Drawn, Mirror}, strings.ToLower(name)) {
		return f.doc.Errorf(at, "a change cannot be named %s; what all trials share goes at the top of the file, so remove or rename it", name)
	}
	for _, key := range []string{"agent", "label"} {
		if f.doc.Has(at.Key(key)) {
			return f.doc.Errorf(at.Key(key), `a change cannot set %s; set it at the top of the file, or compare them with "arms:"`, key)
		}
	}
	if err := f.checkOnlyAdds(name, spec.Changes[name]); err != nil {
		return err
	}
	for _, other := range earlier {
		for _, key := range singleValues {
			if f.doc.Has(at.Key(key...)) && f.doc.Has(changeAt(other).Key(key...)) {
				return f.conflict(other, name, key...)
			}
		}
		switch a, b := spec.Changes[other].Instructions, spec.Changes[name].Instructions; {
		case a == nil || b == nil:
		case !a.isFile() || !b.isFile():
			return f.conflict(other, name, "instructions")
		case f.drafts[NoChanges].instructions.at == nil:
			return f.doc.Errorf(at.Key("instructions"), "changes %q and %q would each replace the workspace's own instructions, so neither would be tested alone; %s", other, name, nameSharedInstructions)
		}
	}
	return nil
}

const nameSharedInstructions = `say what they add to, with "instructions: FILE" or "instructions: none" at the top of the file`

// checkOnlyAdds refuses what would take something away in an arm, since in a change it would do nothing or do more than it says.
func (f *File) checkOnlyAdds(name string, change settingsSpec) error {
	at, shared := changeAt(name), f.drafts[NoChanges]
	if change.Instructions != nil && change.Instructions.isFile() && shared.instructions.rev != "" {
		return f.doc.Errorf(at.Key("instructions"), "changes cannot add text to the instruction files of a commit; %s", nameSharedInstructions)
	}
	emptied := func(text *textSpec) bool {
		return text != nil && text.File == nil && strings.TrimSpace(text.Text) == ""
	}
	for _, key := range []struct {
		path      []string
		shortened bool
	}{
		{[]string{"tools"}, change.Tools != nil && len(joined(shared.arm.Tools, change.Tools)) == len(shared.arm.Tools)},
		{[]string{"rules"}, change.Rules != nil && len(change.Rules) == 0},
		{[]string{"prompt", "prepend"}, emptied(change.Prompt.Prepend)},
		{[]string{"prompt", "append"}, emptied(change.Prompt.Append)},
	} {
		if key.shortened {
			return f.addsNothing(at.Key(key.path...), name, strings.Join(key.path, "."))
		}
	}
	return nil
}

func (f *File) addsNothing(at configfile.Path, name, setting string) error {
	return f.doc.Errorf(at, "change %q adds nothing to the experiment's own %s. A change cannot shorten a list or a text; "+
		"to test doing without something, remove it at the top of the file, and have the change add it", name, setting)
}

func (f *File) conflict(first, second string, key ...string) error {
	return f.doc.Errorf(changeAt(second).Key(key...), `changes %q and %q both set %s, and a trial with both can have only one value; remove one, or compare the two with "arms:"`,
		first, second, strings.Join(key, "."))
}

// checkSum refuses changes that cannot all be on at once.
func (f *File) checkSum(spec experimentSpec, names []string) error {
	withDocs := lists.Filter(names, func(name string) bool { return spec.Changes[name].Docs != nil })
	shared := f.drafts[NoChanges].docs
	for n, name := range withDocs {
		for _, other := range withDocs[:n] {
			a, b := f.drafts[other].docs, f.drafts[name].docs
			onlyTiers := func(d docsDraft) bool { return shared.at != nil && reflect.DeepEqual(d.settings(), shared.settings()) }
			if (a.at == nil) != (b.at == nil) || !reflect.DeepEqual(a.settings(), b.settings()) && !onlyTiers(a) && !onlyTiers(b) {
				return f.conflict(other, name, "docs")
			}
		}
	}
	all, err := f.withChanges(f.drafts[NoChanges], spec, names...)
	if err != nil {
		return err
	}
	_, err = f.finishArm(strings.Join(names, " + "), all)
	return err
}

func (f *File) draftConfirmed(spec experimentSpec, names []string) error {
	at := configfile.At("confirm")
	if len(spec.Confirm) == 0 {
		return f.doc.Errorf(at, "confirm lists no change; list those to test together, or remove it")
	}
	for n, name := range spec.Confirm {
		if !slices.Contains(names, name) {
			return f.doc.Errorf(at.Index(n), "there is no change %q; %s", name, configfile.Suggest(name, names))
		}
	}
	best, err := f.withChanges(f.drafts[NoChanges], spec, lists.Filter(names, func(name string) bool { return slices.Contains(spec.Confirm, name) })...)
	f.drafts[bestArm] = best
	return err
}

// draftSections makes a change of each section of an instruction file.
func (f *File) draftSections(spec experimentSpec, shared armDraft) (names []string, err error) {
	at := configfile.At("ablate")
	if spec.Shared.Instructions != nil {
		return nil, f.doc.Errorf(configfile.At("instructions"), "ablate gives the trials their instructions; remove this key")
	}
	text, err := f.readInstructionFile(spec.Ablate, at)
	if err != nil {
		return nil, err
	}
	opening, sections := instructions.Sections(text, NoChanges, Drawn, Mirror)
	if len(sections) < 2 || len(sections) > MaxChanges {
		return nil, f.doc.Errorf(at, `%s has %d sections, and ablate needs from 2 to %d; start each part to test with a heading of one level, such as "## Tests"`, spec.Ablate, len(sections), MaxChanges)
	}
	with := func(section string) armDraft {
		draft := shared
		draft.at, draft.instructions = at, instructionsDraft{at: at, text: paragraphs(opening, section)}
		return draft
	}
	f.Changes, f.drafts[NoChanges], names = &Changes{Ablated: spec.Ablate}, with(""), []string{NoChanges}
	for _, section := range sections {
		f.drafts[section.Name], names = with(section.Text), append(names, section.Name)
	}
	return names, nil
}

// mirror replaces the arms, which are now complete, with the two sides of a mirrored pair.
func (f *File) mirror() error {
	if f.Changes == nil {
		return nil
	}
	f.Changes.Base, f.Changes.Each = f.Arms[0], f.Arms[1:]
	f.Arms = f.Changes.sides()
	if !f.Changes.Base.Agent.UsesModel() {
		return f.doc.Errorf(f.drafts[NoChanges].agent.at, "%s uses no model, so no change could reach it; choose another agent", f.Changes.Base.Agent)
	}
	for _, change := range f.Changes.Each {
		if len(f.doc.Keys(changeAt(change.Name))) > 0 && change.Digest() == f.Changes.Base.Digest() {
			return f.addsNothing(changeAt(change.Name), change.Name, "settings")
		}
	}
	return nil
}
