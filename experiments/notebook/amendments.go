package notebook

import (
	"cmp"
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
	Look     bool      `json:"look"` // it extended or re-aimed a fixed design after new results could be seen
}

// Protocol is how an experiment came to have its design. An imported one has no amendments.
type Protocol struct {
	First      Plan
	Amendments []Amendment

	AsPlanned *experiments.Experiment // the design until the first look; nil if there was none
	AtLook    Seen                    // how far that design had got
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
	results, err := e.Lab.view(previous).LeanResults()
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

func (e *Experiment) protocol(trials []Trial) (Protocol, error) {
	if e.Plan.Revision <= 1 {
		return Protocol{First: e.Plan}, nil
	}
	plans, err := e.Lab.plans(e.Name()).all()
	if err != nil || len(plans) == 0 {
		return Protocol{}, err
	}
	if e.Imported() {
		plans = plans[:1]
	}
	return protocolOf(plans[:min(len(plans), e.Plan.Revision)], trials), nil
}

func protocolOf(plans []Plan, trials []Trial) Protocol {
	p, scoredAtLook := Protocol{First: plans[0]}, 0
	for i, plan := range plans[1:] {
		before, seen := plans[i].Experiment, cmp.Or(plan.Seen, seenByClock(trials, plan.Recorded))
		edits := editsBetween(before, plan, *seen)
		// One block, as from a smoke run, is too little to steer by.
		informed := seen.Scored > len(before.Arms) && !before.Design.IsSequential()
		// Without new results, a second edit belongs to the same look, unless it makes other comparisons.
		fresh := seen.Scored != scoredAtLook || before.Control != plan.Experiment.Control
		look := edits.aimed && informed && fresh
		if look {
			scoredAtLook = seen.Scored
		}
		if look && p.AsPlanned == nil {
			p.AsPlanned, p.AtLook = &before, *seen
		}
		p.Amendments = append(p.Amendments, Amendment{Recorded: plan.Recorded, Scored: seen.Scored, Changes: edits.lines, Look: look})
	}
	return p
}

// seenByClock serves for a plan that was stored without Seen.
func seenByClock(trials []Trial, then time.Time) *Seen {
	seen := &Seen{}
	for i := range trials {
		if trials[i].Score != nil && trials[i].Ended.Before(then) {
			seen.Scored++
		}
	}
	return seen
}
