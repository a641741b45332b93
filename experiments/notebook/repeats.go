package notebook

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// A repeat is a second copy of an arm, named ARM@N. An arm that is added late is compared with a
// repeat of the control, so that both run at the same time and meet the same conditions.

// withRepeats adds to a file's experiment the repeats that are stored, and any more that it needs.
func (l *Lab) withRepeats(earlier []Plan, file experiments.Experiment) (experiments.Experiment, error) {
	carried, err := carryRepeats(earlier[len(earlier)-1].Experiment, file)
	if err != nil {
		return file, err
	}
	draft := l.withPlan(l.nextPlan(earlier, carried))
	p := pairing{Experiment: draft.Plan.Experiment}
	if !slices.ContainsFunc(p.Arms, func(arm experiments.Arm) bool { return !arm.Added.IsZero() }) {
		return carried, nil
	}
	trials, err := draft.Trials()
	if err != nil {
		return file, err
	}
	p.scored = lists.GroupBy(lists.Filter(trials, func(t Trial) bool { return t.Score != nil }), func(t Trial) string { return t.Arm })
	for _, arm := range lists.Filter(p.Compared(), p.ranApart) {
		if p.Design.IsSequential() {
			return file, badinput.Errorf("in %s, one of %s and %s changed after the other had scored trials, so they cannot run side by side, "+
				"and a sequential design cannot repeat an arm.\nChange `name:` to start a new experiment", p.Name, arm.Name, p.FileControl(arm))
		}
		control := p.latestOrNew(p.FileControl(arm))
		p.compare(p.latestOrNew(arm.Original()), control)
	}
	p.dropUnused()
	return p.Experiment, nil
}

// carryRepeats copies each repeat's settings from the file, since a price or a key's name may have changed.
func carryRepeats(stored, file experiments.Experiment) (experiments.Experiment, error) {
	carried := file
	carried.Arms = slices.Clone(file.Arms)
	for _, repeat := range stored.Arms {
		original, found := file.Arm(repeat.Repeats)
		if !found {
			continue
		}
		if hasName(file, repeat.Name) {
			return file, badinput.Errorf("%s already uses the name %s for a repeat of %s; give your arm another name", file.Name, repeat.Name, repeat.Repeats)
		}
		carried.Arms = append(carried.Arms, repeatOf(original, repeat.Name))
	}
	for i, arm := range carried.Arms {
		was, _ := stored.Arm(arm.Name)
		carried.Arms[i].Control = was.Control
	}
	return carried, nil
}

func repeatOf(original experiments.Arm, name string) experiments.Arm {
	original.Name, original.Repeats, original.Control = name, original.Name, ""
	return original
}

func hasName(e experiments.Experiment, name string) bool {
	return slices.ContainsFunc(e.Arms, func(arm experiments.Arm) bool { return strings.EqualFold(arm.Name, name) })
}

// pairing is an experiment whose arms are being given their controls.
type pairing struct {
	experiments.Experiment
	scored map[string][]Trial // by arm
}

// ranApart reports whether the arm or its control had too many trials before the other was added.
func (p *pairing) ranApart(arm experiments.Arm) bool {
	before := func(early, late experiments.Arm) int {
		return len(lists.Filter(p.scored[early.Name], func(t Trial) bool { return late.AddedAfter(early, t.Ended) }))
	}
	control, _ := p.Arm(p.ControlOf(arm.Name))
	return before(control, arm)+before(arm, control) > p.HeadStart()
}

// latestOrNew names the arm or its latest repeat, if that has hardly begun. Otherwise it adds a repeat.
func (p *pairing) latestOrNew(name string) string {
	if latest := p.Latest(name); len(p.scored[latest]) <= p.HeadStart() {
		return latest
	}
	original, _ := p.Arm(name)
	for n := 2; ; n++ {
		if repeat := fmt.Sprintf("%s@%d", name, n); !hasName(p.Experiment, repeat) {
			p.Arms = append(p.Arms, repeatOf(original, repeat))
			return repeat
		}
	}
}

func (p *pairing) compare(arm, control string) {
	if named, _ := p.Arm(control); named.Repeats == "" {
		control = ""
	}
	p.Arms[slices.Index(p.ArmNames(), arm)].Control = control
}

// dropUnused takes out the repeats that no comparison needs, unless they have scores.
func (p *pairing) dropUnused() {
	used := map[string]bool{}
	for _, arm := range p.Compared() {
		used[arm.Name], used[p.ControlOf(arm.Name)] = true, true
	}
	p.Arms = slices.DeleteFunc(p.Arms, func(arm experiments.Arm) bool {
		return arm.Repeats != "" && !used[arm.Name] && len(p.scored[arm.Name]) == 0
	})
}
