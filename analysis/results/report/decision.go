package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Decision is what to do about an arm. It follows from the verdict, and is never stronger than it.
type Decision struct {
	Action   Action    `json:"action"`
	Concerns []Concern `json:"concerns"` // why the action is Review

	MoreTrials int      `json:"more_trials,omitempty"` // of the arm and the control together
	MoreCost   *float64 `json:"more_cost_usd"`         // of those trials

	BelowEffect bool         `json:"below_effect"` // a finding whose bounds lie within the design's effect
	Cost        CostChange   `json:"cost,omitempty"`
	PassRates   *PassRates   `json:"pass_rates"` // nil without a shared task
	Broke       []TaskChange `json:"tasks_broken"`
	Fixed       []TaskChange `json:"tasks_fixed"`
}

// Action is the advice on an arm.
type Action string

// The actions.
const (
	Adopt     Action = "adopt"
	Drop      Action = "drop"
	Either    Action = "either" // the scores are too close to matter, and cost does not decide
	Review    Action = "review" // the verdict is settled, but there are concerns
	Finish    Action = "finish" // the experiment has trials left to run
	RunMore   Action = "run_more"
	AddTasks  Action = "add_tasks"
	Fix       Action = "fix"       // the trials did not test what they were meant to
	Undecided Action = "undecided" // the design or the budget allows no further trial
)

// Concern is a reason not to act on a verdict without a closer look.
type Concern string

// The concerns.
const (
	PassesDisagree Concern = "passes_disagree"
	BrokenTasks    Concern = "broken_tasks"
	FlaggedTrials  Concern = "flagged_trials"
	ScreenedTasks  Concern = "screened_tasks"
)

// CostChange is empty unless the interval of the cost ratio excludes 1.
type CostChange string

// The changes of cost.
const (
	Cheaper CostChange = "cheaper"
	Dearer  CostChange = "dearer"
)

// PassRates are over the trials compared, with every task weighing the same.
type PassRates struct {
	Arm        float64 `json:"arm"`
	Control    float64 `json:"control"`
	Difference float64 `json:"difference"`
}

// decide fills in pass rates and decisions, which depend on the rest of the report.
func (r *Report) decide() {
	for i := range r.Arms {
		r.Arms[i].setPassRate(r.passRate(i))
	}
	for i, c := range r.Comparisons {
		r.Comparisons[i].Decision = r.decision(c)
	}
}

func (a *Arm) setPassRate(rate *float64) {
	a.PassRate = rate
	if rate != nil && *rate > 0 && a.Use.Cost != nil {
		a.CostPerPass = new(*a.Use.Cost / *rate)
	}
}

// passRate weighs every task the same, as an arm's mean cost does.
func (r Report) passRate(arm int) *float64 {
	return meanOf(r.Tasks, func(t Task) (float64, bool) { return t.Arms[arm].passes().rate(), t.Arms[arm].Scored() > 0 })
}

func (r Report) armIndex(name string) int {
	return slices.IndexFunc(r.Arms, func(a Arm) bool { return a.Name == name })
}

// comparePasses fills in the parts of a decision that count passes among the compared trials.
func comparePasses(arm, control []*notebook.Trial, mirrored bool) (d Decision) {
	shared := sharedTasks(arm, control, mirrored)
	d.PassRates = passRates(shared)
	d.Broke, d.Fixed = changedTasks(shared)
	return d
}

func (r Report) decision(c Comparison) Decision {
	arm, control := r.armIndex(c.Arm), r.armIndex(c.Control)
	if r.Changes != nil {
		arm, control = 0, 1
	}
	d := c.Decision
	d.Concerns, d.MoreTrials = []Concern{}, c.Settle.Trials
	if own, other := r.Arms[arm].Use.Cost, r.Arms[control].Use.Cost; d.MoreTrials > 0 && own != nil && other != nil {
		d.MoreCost = new(float64(d.MoreTrials) * (*own + *other) / 2)
	}
	if c.Untested || len(c.ServedApart) > 0 {
		d.Action, d.Broke, d.Fixed = Fix, []TaskChange{}, []TaskChange{}
		return d
	}
	d.Cost, d.BelowEffect = r.costChange(c), c.Verdict.IsFinding() && max(-c.Bounds[0], c.Bounds[1]) < r.Effect
	switch d.Action = r.actionForGoal(c); {
	case d.Action != "":
	case c.settled():
		d.Action = choice(c, d)
	default:
		d.Action = r.nextStep(c)
	}
	if d.Action != Adopt && d.Action != Drop && d.Action != Either || c.beaten() {
		return d
	}
	if d.Concerns = r.concerns(c, d); len(d.Concerns) > 0 {
		d.Action = Review
	}
	return d
}

// actionForGoal is empty unless the design asks for more than a verdict on score, and that decides.
func (r Report) actionForGoal(c Comparison) Action {
	switch {
	case c.Saving != nil:
		return r.savingAction(c)
	case c.beaten():
		return Drop
	case r.Winner != nil:
		return r.raceAction(c)
	case r.Changes != nil && c.Cost.Found(analysis.Cheaper) && c.Bounds[0] > -r.Effect && !c.found(analysis.Worse):
		return Adopt
	case r.Changes != nil && c.Cost.Found(analysis.Dearer) && c.Bounds[1] < r.Effect && !c.found(analysis.Better):
		return Drop
	}
	return ""
}

func (c Comparison) settled() bool {
	return isSettled(c.Verdict) || c.Verdict == analysis.NotBetter
}

func (c Comparison) found(direction analysis.Direction) bool {
	return c.Verdict.IsFinding() && *c.Direction == direction
}

// choice decides by score, or by cost if the scores are too close to matter.
func choice(c Comparison, d Decision) Action {
	better, worse := c.found(analysis.Better), c.found(analysis.Worse)
	tied := c.Verdict == analysis.NoMeaningfulDifference || d.BelowEffect
	switch {
	case !tied && better, tied && d.Cost == Cheaper && !worse:
		return Adopt
	case !tied, d.Cost == Dearer && !better:
		return Drop
	}
	return Either
}

// concerns lists the reasons to review d.Action before following it.
func (r Report) concerns(c Comparison, d Decision) []Concern {
	concerns, wouldUse := []Concern{}, d.Action != Drop
	add := func(concern Concern, holds bool) {
		if holds {
			concerns = append(concerns, concern)
		}
	}
	passes := d.PassRates.Difference
	if c.Verdict.IsFinding() && !d.BelowEffect {
		add(PassesDisagree, c.found(analysis.Better) && passes < 0 || c.found(analysis.Worse) && passes > 0)
	} else {
		add(PassesDisagree, wouldUse && passes <= -r.Effect || d.Action != Adopt && passes >= r.Effect)
		add(BrokenTasks, wouldUse && len(d.Broke) > 0)
	}
	if strict := c.FlaggedAsZero; strict != nil && strict.Changes {
		stands := c.Verdict.IsFinding() && strict.Verdict.IsFinding() && *strict.Direction == *c.Direction
		add(FlaggedTrials, !stands)
	}
	add(ScreenedTasks, wouldUse && r.Screened != nil && c.Bounds[0] <= -r.Effect)
	return concerns
}

// nextStep is the action for a comparison that has no settled verdict.
func (r Report) nextStep(c Comparison) Action {
	switch needs := c.Settle.Needs; {
	case !r.Finished && (c.Sequential == nil || needs == analysis.MoreBlocks), needs == Repeats:
		return Finish
	case needs == analysis.ValidTrials, needs == analysis.SharedTrials && c.InvalidBlocks > 0:
		return Fix
	case c.Sequential != nil, r.State == notebook.OutOfBudget:
		return Undecided
	case needs == analysis.SharedTrials, needs == analysis.MoreTrials && c.Settle.Attempts <= analysis.ManyAttempts:
		return RunMore
	case needs == analysis.MoreTrials, needs == analysis.MoreTasks, needs == analysis.ScreenedTasks:
		return AddTasks
	}
	return Undecided
}

func (r Report) costChange(c Comparison) CostChange {
	switch ratio := c.Ratios.Cost; {
	case c.Cost.Found(analysis.Cheaper) || c.Cost.Found(analysis.Dearer):
		return CostChange(*c.Cost.Direction)
	case c.Cost != nil || !r.Finished || ratio == nil || ratio.Interval == nil:
	case ratio.Interval[1] < 1:
		return Cheaper
	case ratio.Interval[0] > 1:
		return Dearer
	}
	return ""
}

func passRates(tasks []TaskChange) *PassRates {
	if len(tasks) == 0 {
		return nil
	}
	var rates PassRates
	for _, task := range tasks {
		rates.Arm += task.Arm.rate()
		rates.Control += task.Control.rate()
	}
	rates.Arm /= float64(len(tasks))
	rates.Control /= float64(len(tasks))
	if difference := rates.Arm - rates.Control; math.Abs(difference) > 1e-9 { // rounding error must not show as a direction
		rates.Difference = difference
	}
	return &rates
}

const namedTasks = 3

// actionWords is an action's label in the table, and its opening sentence about an arm.
type actionWords struct{ label, headline string }

var actions = map[Action]actionWords{
	Adopt:     {"adopt", "Adopt %s."},
	Drop:      {"drop", "Drop %s."},
	Either:    {"either", "Use either %s or the control."},
	Review:    {"review", "Review %s before you decide."},
	Finish:    {"finish the run", "Finish the run before you judge %s."},
	RunMore:   {"run more", "Run more trials of %s."},
	AddTasks:  {"add tasks", "Try %s on more tasks."},
	Fix:       {"fix", "Fix the trials of %s."},
	Undecided: {"undecided", "Undecided on %s."},
}

func (r Report) words(action Action) actionWords {
	if r.Imported && action == RunMore {
		return actionWords{"import more", "Import more trials of %s."}
	}
	if r.Changes != nil && action == Either {
		return actionWords{"either", "Keep %s or leave it out."}
	}
	return actions[action]
}

// advice is an arm's paragraph: what to do, the verdict behind that, and what else the arm changed.
func (r Report) advice(c Comparison) render.Paragraph {
	control := c.Control
	if control == r.Control && !r.isAcross() {
		control = "the control"
	}
	d := c.Decision
	p := render.Paragraph{Lead: fmt.Sprintf(r.words(d.Action).headline, c.Arm) + " ", Text: r.verdictText(c, "it", control).String()}
	if c.Untested || c.Tasks == 0 {
		return p
	}
	if r.isWinner(c) { // its pass rate is flattered too
		p.Text += d.objections() + taskList("broke", d.Broke)
		return p
	}
	p.Text += r.size(c) + c.passesAndCost() + d.objections() + taskList("broke", d.Broke) + taskList("fixed", d.Fixed)
	return p
}

// size warns that a finding is, or may be, too small to act on.
func (r Report) size(c Comparison) string {
	const smallest = "the smallest difference worth acting on (design.effect)."
	switch {
	case c.Decision.BelowEffect:
		return fmt.Sprintf(" That is under %s, %s", render.Score(r.Effect), smallest)
	case c.found(analysis.Better) && *c.Difference < r.Effect-0.005: // it must not round to the effect
		return fmt.Sprintf(" That may be under %s, %s", render.Score(r.Effect), smallest)
	}
	return ""
}

func (c Comparison) passesAndCost() string {
	d, subject := c.Decision, " It"
	if slices.Contains(d.Concerns, PassesDisagree) {
		subject = " But it"
	}
	text := fmt.Sprintf("%s passes %s of trials against %s", subject, render.Percent(d.PassRates.Arm), render.Percent(d.PassRates.Control))
	switch {
	case c.Saving != nil: // its verdict gives the cost
	case d.Cost != "":
		text += fmt.Sprintf(", and is %s, at %s", d.Cost, costRatio(*c.Ratios.Cost))
	case c.Ratios.Cost != nil:
		text += ", at " + costRatio(*c.Ratios.Cost)
	}
	return text + "."
}

func costRatio(r analysis.Ratio) string { return render.Times(r.Ratio) + " the cost" + ratioRange(r) }

// objections describes the concerns that the rest of the paragraph does not show.
func (d Decision) objections() (text string) {
	if slices.Contains(d.Concerns, FlaggedTrials) {
		text += " The verdict rests on flagged trials."
	}
	if slices.Contains(d.Concerns, ScreenedTasks) {
		text += " Harm on the tasks that history left out could outweigh this."
	}
	return text
}

func taskList(verb string, tasks []TaskChange) string {
	if len(tasks) == 0 {
		return ""
	}
	text := strings.Join(lists.Map(tasks[:min(len(tasks), namedTasks)], func(t TaskChange) string {
		return fmt.Sprintf("%s (%s)", t.Task, t.counts())
	}), ", ")
	if len(tasks) > namedTasks {
		text = fmt.Sprintf("%s, such as %s and %s", render.Plural(len(tasks), "task"), tasks[0].Task, tasks[1].Task)
	}
	return " It " + verb + " " + text + "."
}
