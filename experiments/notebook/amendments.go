package notebook

import (
	"fmt"
	"time"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Seen is how far an experiment had got when a plan took the place of the one before.
type Seen struct {
	State  State `json:"state"`
	Scored int   `json:"scored"`
	Blocks int   `json:"blocks"` // complete, in launch order
}

// Amendment is a change to a stored experiment.
type Amendment struct {
	Recorded time.Time `json:"recorded"`
	Scored   int       `json:"scored_trials"` // by then
	Changes  []string  `json:"changes"`
	Look     bool      `json:"look"` // it tried a comparison again, after results could be seen
	Regrade  bool      `json:"regrade,omitempty"`
}

// Protocol is how an experiment came to have its design.
type Protocol struct {
	First      Plan
	Amendments []Amendment

	AsPlanned *experiments.Experiment // the design until the first look; nil if there was none
	AtLook    Seen                    // how far that design had got
	// PlannedTrials are the trials as they were before a further import, or before a regrade that was a look; else nil.
	PlannedTrials []Trial

	plans []Plan
}

// Looks counts the amendments that a finding must allow for.
func (p Protocol) Looks() int {
	return len(lists.Filter(p.Amendments, func(a Amendment) bool { return a.Look }))
}

// seenBefore describes the results of the plan that this one follows. It is nil for the first.
func (e *Experiment) seenBefore() (*Seen, error) {
	previous, found, err := read[Plan](e.Lab.plans(e.Name()).path(e.Plan.Revision - 1))
	if !found {
		return nil, err
	}
	results, err := e.Lab.view(previous).results(lean)
	if err != nil {
		return nil, err
	}
	seen, ended := &Seen{State: results.State}, map[experiments.Block]int{}
	for _, trial := range results.Trials {
		ended[experiments.Block{Task: trial.Task, Attempt: trial.Attempt}]++
		if trial.Score != nil {
			seen.Scored++
		}
	}
	for _, block := range previous.Experiment.Blocks() {
		if ended[block] < len(previous.Experiment.Arms) {
			break
		}
		seen.Blocks++
	}
	return seen, nil
}

// plansSoFar ends with the experiment's own plan, which may be a draft.
func (e *Experiment) plansSoFar() ([]Plan, error) {
	if e.Plan.Revision <= 1 {
		return []Plan{e.Plan}, nil
	}
	plans, err := e.Lab.plans(e.Name()).all()
	if len(plans) < e.Plan.Revision {
		return append(plans, e.Plan), err
	}
	return plans[:e.Plan.Revision], err
}

func protocolOf(plans []Plan, trials []Trial, book gradeBook) Protocol {
	seenAt := func(i int) Seen {
		if seen := plans[i].Seen; seen != nil {
			return *seen
		}
		return seenByClock(trials, plans[i].Recorded)
	}
	// One block, as from a smoke run, is too little to steer by.
	informed := func(i int) bool { return seenAt(i).Scored > len(plans[i-1].Experiment.Arms) }
	p, regrades, scoredAtLook := Protocol{First: plans[0], plans: plans}, book.regrades(plans, informed), 0
	for i := 1; i < len(plans); i++ {
		plan, before, seen := plans[i], plans[i-1].Experiment, seenAt(i)
		edits := editsBetween(before, plan, seen)
		// Without new results, a second edit belongs to the same look, unless it makes other comparisons.
		fresh := seen.Scored != scoredAtLook || before.Control != plan.Experiment.Control
		look := edits.aimed && informed(i) && fresh && !before.Design.IsSequential()
		if look {
			scoredAtLook = seen.Scored
		}
		if moved := regrades[i].moved; moved > 0 {
			edits.lines[0] += fmt.Sprintf(", which changed %d of the scores", moved)
		}
		if regrades[i].look && p.PlannedTrials == nil {
			p.PlannedTrials = book.under(plans[i-1])
		}
		look = look || regrades[i].look
		if look && p.AsPlanned == nil {
			p.AsPlanned, p.AtLook = &before, seen
		}
		p.Amendments = append(p.Amendments, Amendment{Recorded: plan.Recorded, Scored: seen.Scored, Changes: edits.lines, Look: look, Regrade: plan.Regrade != nil})
	}
	return p
}

// seenByClock serves for a plan that was stored without Seen.
func seenByClock(trials []Trial, then time.Time) (seen Seen) {
	for i := range trials {
		if trials[i].Score != nil && trials[i].Ended.Before(then) {
			seen.Scored++
		}
	}
	return seen
}
