package notebook

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Progress is how far an experiment had got when its plan was replaced.
type Progress struct {
	State  State `json:"state"`
	Scored int   `json:"scored"`
	Blocks int   `json:"blocks"` // complete, in launch order
}

// Amendment is a change to a stored experiment.
type Amendment struct {
	Recorded time.Time `json:"recorded"`
	Scored   int       `json:"scored_trials"` // by then
	Changes  []string  `json:"changes"`
	Look     bool      `json:"look"` // it changed a comparison after results were visible, which is a further chance of a false finding
	Regrade  bool      `json:"regrade,omitempty"`
}

// Protocol is the history of an experiment's design: its first plan, and the amendments since.
type Protocol struct {
	First      Plan
	Amendments []Amendment

	AsPlanned *experiments.Experiment // the design until the first look; nil if there was none
	AtLook    Progress                // how far that design had got
	// PlannedTrials are the trials as they were before a further import, or before a regrade that was a look; else nil.
	PlannedTrials []Trial

	plans []Plan
}

// Looks counts the amendments that a finding must allow for.
func (p Protocol) Looks() int {
	return len(lists.Filter(p.Amendments, func(a Amendment) bool { return a.Look }))
}

// progressBefore is the progress under the previous plan. It is nil for the first.
func (e *Experiment) progressBefore() (*Progress, error) {
	previous, found, err := store.Read[Plan](e.Lab.ctx, e.Lab.plans(e.Name()).Path(e.Plan.Revision-1))
	if !found {
		return nil, err
	}
	results, err := e.Lab.withPlan(previous).results(lean)
	if err != nil {
		return nil, err
	}
	seen, ended := &Progress{State: results.State}, map[experiments.Block]int{}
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
	plans, err := e.Lab.plans(e.Name()).All(e.Lab.ctx)
	if len(plans) < e.Plan.Revision {
		return append(plans, e.Plan), err
	}
	return plans[:e.Plan.Revision], err
}

func protocolOf(plans []Plan, trials []Trial, records gradedRecords) Protocol {
	progressAt := func(i int) Progress {
		if seen := plans[i].Seen; seen != nil {
			return *seen
		}
		return progressByTime(trials, plans[i].Recorded)
	}
	// One block, as from a smoke run, says too little to influence an edit.
	resultsVisible := func(i int) bool { return progressAt(i).Scored > len(plans[i-1].Experiment.Arms) }
	p, regrades, scoredAtLook := Protocol{First: plans[0], plans: plans}, records.regrades(plans, resultsVisible), 0
	for i := 1; i < len(plans); i++ {
		plan, before, seen := plans[i], plans[i-1].Experiment, progressAt(i)
		edits := editsBetween(before, plan, seen)
		// Without new results, a second edit belongs to the same look, unless it makes other comparisons.
		fresh := seen.Scored != scoredAtLook || before.Control != plan.Experiment.Control
		look := edits.affectsComparison && resultsVisible(i) && fresh && !before.Design.IsSequential()
		if look {
			scoredAtLook = seen.Scored
		}
		if changed := regrades[i].changed; changed > 0 {
			edits.lines[0] += fmt.Sprintf(", which changed %d of the scores", changed)
		}
		if regrades[i].look && p.PlannedTrials == nil {
			p.PlannedTrials = records.under(plans[i-1])
		}
		look = look || regrades[i].look
		if look && p.AsPlanned == nil {
			p.AsPlanned, p.AtLook = &before, seen
		}
		p.Amendments = append(p.Amendments, Amendment{Recorded: plan.Recorded, Scored: seen.Scored, Changes: edits.lines, Look: look, Regrade: plan.Regrade != nil})
	}
	return p
}

// progressByTime works out the progress for a plan that was stored without it.
func progressByTime(trials []Trial, then time.Time) (seen Progress) {
	for i := range trials {
		if trials[i].Score != nil && trials[i].Ended.Before(then) {
			seen.Scored++
		}
	}
	return seen
}

// edits describes what a plan changed. It gives digests and not contents, which may hold local paths.
type edits struct {
	lines             []string
	affectsComparison bool // one of them affects which trials are compared, or how
}

func editsBetween(before experiments.Experiment, plan Plan, seen Progress) edits {
	var e edits
	after := plan.Experiment
	e.setting("question", fmt.Sprintf("%q", before.Question), fmt.Sprintf("%q", after.Question), false)
	e.setting("control", before.Control, after.Control, true)
	e.setting("design.kind", string(before.Design.Kind), string(after.Design.Kind), true)
	e.setting("design.effect", fmt.Sprint(before.Design.Effect), fmt.Sprint(after.Design.Effect), true)
	e.setting("design.pass", fmt.Sprint(before.Design.PassScore()), fmt.Sprint(after.Design.PassScore()), true)
	e.setting("design.goal", string(cmp.Or(before.Design.Goal, experiments.Better)), string(cmp.Or(after.Design.Goal, experiments.Better)), true)
	e.setting("design.cost", cmp.Or(string(before.Design.Cost), "none"), cmp.Or(string(after.Design.Cost), "none"), true)
	e.setting("design.fork", fmt.Sprint(before.Design.Fork), fmt.Sprint(after.Design.Fork), true)
	// The budget and the order decide which trials count, but only while some are still to run.
	open := seen.State != Finished && seen.Scored < before.BlockCount()*len(before.Arms)
	e.setting("budget.experiment", before.Budget.Describe(), after.Budget.Describe(), open)
	e.setting("seed", fmt.Sprint(before.Seed), fmt.Sprint(after.Seed), open)
	e.setting("concurrency", fmt.Sprint(before.Concurrency), fmt.Sprint(after.Concurrency), false)
	e.members("arm", armDigests(before), armDigests(after), true)
	e.members("task", taskDigests(before), taskDigests(after), plan.Regrade == nil)
	e.attempts(before, after)
	e.setting("flags", digest.Of(before.Flags), digest.Of(after.Flags), false)
	if plan.Regrade != nil {
		e.lines = slices.Insert(e.lines, 0, "regraded")
	}
	if len(e.lines) == 0 {
		e.lines = []string{"settings outside the design, such as a price or a folder"}
	}
	return e
}

func (e *edits) add(line string, affects bool) {
	e.lines, e.affectsComparison = append(e.lines, line), e.affectsComparison || affects
}

func (e *edits) setting(name, was, is string, affects bool) {
	if was != is {
		e.add(fmt.Sprintf("%s from %s to %s", name, was, is), affects)
	}
}

func (e *edits) members(kind string, before, after map[string]string, affects bool) {
	both := maps.Clone(before)
	maps.Copy(both, after)
	for _, name := range slices.Sorted(maps.Keys(both)) {
		switch was, is := before[name], after[name]; {
		case was == "":
			e.add(fmt.Sprintf("%s %s added (%s)", kind, name, is), affects)
		case is == "":
			e.add(fmt.Sprintf("%s %s removed", kind, name), affects)
		default:
			e.setting(kind+" "+name, was, is, affects)
		}
	}
}

// attempts gives one line to all the tasks with the same change.
func (e *edits) attempts(before, after experiments.Experiment) {
	was, moved := map[string]int{}, map[string][]string{}
	for _, task := range before.Tasks {
		was[task.Name] = task.Attempts
	}
	for _, task := range after.Tasks {
		if old, had := was[task.Name]; had && old != task.Attempts {
			line := fmt.Sprintf("attempts from %d to %d", old, task.Attempts)
			moved[line] = append(moved[line], task.Name)
		}
	}
	for _, line := range slices.Sorted(maps.Keys(moved)) {
		if names := moved[line]; len(names) < len(after.Tasks) {
			line += " at " + strings.Join(names, ", ")
		}
		e.add(line, true)
	}
}

func armDigests(e experiments.Experiment) map[string]string {
	digests := map[string]string{}
	for _, arm := range e.Arms {
		digests[arm.Name] = arm.Digest()
	}
	return digests
}

func taskDigests(e experiments.Experiment) map[string]string {
	digests := map[string]string{}
	for _, task := range e.Tasks {
		digests[task.Name] = task.Digest()
	}
	return digests
}
