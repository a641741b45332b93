package notebook

import (
	"slices"
	"sync"
	"time"
)

// tasksForAFinding repeats analysis.BroadTasks, which this package may not import. A comparison on fewer is only a pilot.
const tasksForAFinding = 3

// Tries finds the experiments that compared the same two arms. It reads the lab's plans and claims once.
type Tries struct {
	outlines func() ([]*outline, error)
	claims   func() ([]Claim, error)
}

// Tries is for reading the results of many experiments.
func (l *Lab) Tries() Tries { return l.triesBesides("") }

func (l *Lab) triesBesides(name string) Tries {
	return Tries{sync.OnceValues(func() ([]*outline, error) { return l.outlines(name) }), sync.OnceValues(l.Claims)}
}

// LeanResults is the experiment's own method of that name.
func (t Tries) LeanResults(e *Experiment) (Results, error) { return t.results(e, lean) }

func (t Tries) results(e *Experiment, into decoding) (Results, error) {
	results, err := e.results(into)
	if err == nil && e.Plan.Experiment.Branch == nil {
		results.Earlier, err = t.earlier(e, results.Protocol.plans)
	}
	return results, err
}

// side is one arm of a comparison. An imported arm has a digest only if its source recorded its settings.
type side struct {
	name, digest       string
	scripted, imported bool
}

func (s side) claimed(c Side) bool {
	if s.imported || c.Digest == "" {
		return s.name == c.Name
	}
	return s.digest == c.Digest
}

// try is one experiment's comparison of an arm with its control.
type try struct {
	*outline
	arm, control side
}

func (o *outline) tries() (all []try) {
	latest := o.latest()
	for _, arm := range latest.Arms {
		if arm.Name != latest.Control && arm.Repeats == "" {
			all = append(all, try{o, o.sides[arm.Name], o.sides[latest.Control]})
		}
	}
	return all
}

func (t try) reversed() try { return try{t.outline, t.control, t.arm} }

// began is when a plan first had both arms.
func (t try) began() time.Time {
	return t.plans[slices.IndexFunc(t.plans, func(p outlinePlan) bool { return p.Experiment.has(t.arm.name) && p.Experiment.has(t.control.name) })].Recorded
}

func (t Tries) earlier(e *Experiment, plans []Plan) (map[string][]string, error) {
	own, err := e.outline(plans)
	if err != nil {
		return nil, err
	}
	claims, err := t.claims()
	if err := unlessDamaged(err); err != nil || len(claims) == 0 && own.hasOnlyNames() {
		return nil, err
	}
	others, err := t.outlines()
	if err != nil {
		return nil, err
	}
	earlier, tries := map[string][]string{}, own.tries()
	for _, other := range others {
		if other.name == own.name || other.isCopy() || own.isCopyOf(other) {
			continue
		}
		theirs := other.tries()
		for _, one := range tries {
			i := slices.IndexFunc(theirs, func(old try) bool {
				return (one.repeats(old, claims) || one.repeats(old.reversed(), claims)) && old.began().Before(one.began())
			})
			if i < 0 {
				continue
			}
			broad, err := theirs[i].broad()
			if err := unlessDamaged(err); err != nil {
				return nil, err
			}
			if broad {
				earlier[one.arm.name] = append(earlier[one.arm.name], other.name)
			}
		}
	}
	return earlier, nil
}

// hasOnlyNames is true of an import that nothing but a claim could tie to another experiment.
func (o *outline) hasOnlyNames() bool {
	for _, s := range o.sides {
		if s.digest != "" {
			return false
		}
	}
	return len(o.summary.Shared) == 0
}

// isCopy is true of an import that added nothing to the lab.
func (o *outline) isCopy() bool {
	return o.batches == 1 && slices.ContainsFunc(o.summary.Shared, func(s Shared) bool { return s.Identical })
}

// isCopyOf is false if the original was ever amended or added to: a new name must not hide that.
func (o *outline) isCopyOf(original *outline) bool {
	return len(original.plans) == 1 && original.batches <= 1 &&
		slices.ContainsFunc(o.summary.Shared, func(s Shared) bool { return s.Identical && s.Experiment == original.name })
}

// repeats reports whether the two compare the same arms, the same way round.
// Unrelated tables often share their arms' names, so names alone never show that.
func (t try) repeats(old try, claims []Claim) bool {
	sameNames := t.arm.name == old.arm.name && t.control.name == old.control.name
	switch {
	case t.arm.scripted != old.arm.scripted || t.control.scripted != old.control.scripted:
		return false
	case t.arm.digest != "" && t.control.digest != "" && t.arm.digest == old.arm.digest && t.control.digest == old.control.digest:
		return sameNames || t.arm.digest != t.control.digest // only their names tell two identical arms apart
	case !t.arm.imported && !old.arm.imported:
		return false
	case sameNames && t.sharesTrials(old):
		return true
	}
	return slices.ContainsFunc(claims, func(c Claim) bool {
		return t.claimed(c) && old.claimed(c) || t.reversed().claimed(c) && old.reversed().claimed(c)
	})
}

func (t try) claimed(c Claim) bool { return t.arm.claimed(c.Arm) && t.control.claimed(c.Control) }

func (t try) sharesTrials(other try) bool {
	return slices.ContainsFunc(t.summary.Shared, func(s Shared) bool {
		return s.Experiment == other.name && slices.Contains(s.Arms, t.arm.name) && slices.Contains(s.Arms, t.control.name)
	})
}

// broad reports whether both arms have scores on enough tasks for a finding.
func (t try) broad() (bool, error) {
	tasks := len(t.latest().Tasks)
	if t.summary.Arms != nil {
		tasks = min(t.summary.Arms[t.arm.name].Tasks, t.summary.Arms[t.control.name].Tasks)
	}
	if t.imported() || tasks < tasksForAFinding {
		return tasks >= tasksForAFinding, nil
	}
	scored, err := t.scoredTasks()
	if scored == nil {
		return err == nil, err
	}
	shared := 0
	for task := range scored[t.arm.name] {
		if scored[t.control.name][task] {
			shared++
		}
	}
	return shared >= tasksForAFinding, err
}
