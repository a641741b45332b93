package experiments

import (
	"cmp"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/configfile"
)

// readDesign fills in what follows from the goal, and refuses a design that could not work.
func (f *File) readDesign(spec experimentSpec) error {
	const maxEffect = 0.5
	d := &f.Design
	if d.Goal == Better {
		d.Goal = ""
	}
	if d.Goal == Best && !f.doc.Has(configfile.At("design", "kind")) {
		d.Kind = Sequential
	}
	refuse := func(key, format string, args ...any) error {
		return f.doc.Errorf(configfile.At("design", key), format, args...)
	}
	switch {
	case f.Changes != nil && d.Goal != "":
		return refuse("goal", "each change gets a verdict on score and on cost, so there is no goal to choose; remove it")
	case d.Fork && (f.Changes != nil || spec.Across != nil):
		return refuse("fork", "fork needs one control that runs in every block, so it cannot go with changes, ablate or across; remove it")
	case d.Goal == Best && spec.Across != nil:
		return refuse("goal", "goal: best picks one arm under one model, so it cannot go with across; remove one of them")
	case d.Goal == Best && !d.IsSequential():
		return refuse("kind", "goal: best drops arms as it goes, so it is sequential; remove kind")
	case d.Goal != "" && len(f.Compared()) == 0:
		return refuse("goal", "a goal is about arms besides the control, and there are none; add one")
	case !d.IsSequential():
		d.Harm = "" // a fixed design drops no arm
	case len(f.Compared()) == 0:
		return refuse("kind", "a sequential design compares arms with the control, and there is only one arm; add another, or use kind: fixed")
	case d.Effect > maxEffect:
		return refuse("effect", "a sequential design needs an effect of at most %g; lower it, or use kind: fixed", maxEffect)
	case d.Goal == Best:
		d.Harm = cmp.Or(d.Harm, IgnoreHarm) // how much worse a loser is does not matter
	}
	return nil
}

// readCostUnit chooses between dollars and time. It must run after the arms and tasks are read.
func (f *File) readCostUnit(experimentSpec) error {
	d := &f.Design
	if d.Goal != Cheaper && f.Changes == nil {
		return nil
	}
	free := func(arm Arm) bool {
		return arm.Model.Price == nil && !arm.Model.Hosted() || arm.Model.Price != nil && arm.Model.Price.Free()
	}
	if d.Cost == "" && !slices.ContainsFunc(f.Arms, func(arm Arm) bool { return !free(arm) }) {
		d.Cost = Time
	}
	d.Cost = cmp.Or(d.Cost, Dollars)
	if d.Goal != Cheaper || d.Cost == Time {
		return nil
	}
	at := configfile.At("design", "goal")
	if i := slices.IndexFunc(f.Arms, func(arm Arm) bool { return arm.Model.API != "" && !arm.Model.CostKnown() }); i >= 0 {
		return f.doc.Errorf(at, `goal: cheaper needs a price, or "cost: time" beside it, and arm %q has none: %s`, f.Arms[i].Name, f.Arms[i].Model.PriceFix())
	}
	if d.IsSequential() && f.CostLimit() == 0 {
		return f.doc.Errorf(at, `a sequential test of cost needs the most that a trial can cost; add "budget: {trial: {cost: DOLLARS}}", with a few times what a usual trial costs`)
	}
	return nil
}

// keepStoredDesign fills in the sequential settings that the file leaves out. A stored experiment
// keeps its original ones, because its stopping decisions are recomputed from its trials.
func (f *File) keepStoredDesign(stored Experiment) {
	if !stored.Design.IsSequential() {
		f.Design.Harm = cmp.Or(f.Design.Harm, TestHarm)
		return
	}
	f.EarlierTries = stored.EarlierTries
	if f.Design.Harm == "" || f.Design.Harm == IgnoreHarm && stored.Design.Harm == "" {
		f.Design.Harm = stored.Design.Harm
	}
}

// setAttempts fills in each task's attempts: its own, else the experiment file's, else the design's default.
func (f *File) setAttempts(written int, history History) error {
	const fixedDefault, most = 3, 10_000
	if f.Design.IsSequential() {
		stored, err := history.Stored(f.Name)
		if err != nil {
			return err
		}
		f.keepStoredDesign(stored)
		written = cmp.Or(written, min(most, (history.MaxBlocks(f.Experiment)+len(f.Tasks)-1)/len(f.Tasks)))
	}
	for i, task := range f.Tasks {
		f.Tasks[i].Attempts = cmp.Or(task.Attempts, written, fixedDefault)
	}
	return nil
}
