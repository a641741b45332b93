package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Saving says whether an arm is no worse by the design's effect, and cheaper.
type Saving struct {
	Verdict      SavingVerdict `json:"verdict"`
	NoWorse      bool          `json:"no_worse"`      // a loss of the effect is ruled out
	Limit        float64       `json:"limit"`         // the most that a trial is taken to be able to cost
	LimitAssumed bool          `json:"limit_assumed"` // no budget sets it
}

// SavingVerdict is the verdict of a design for cheaper arms.
type SavingVerdict string

// The verdicts.
const (
	IsCheaper       SavingVerdict = "cheaper"
	NotCheaper      SavingVerdict = "not_cheaper" // it loses too much score, or saves too little
	SavingUndecided SavingVerdict = "undecided"
)

// CheaperQuestion asks whether arms are cheaper, of results whose design had another goal. A zero field keeps the design's value.
type CheaperQuestion struct {
	Margin float64
	Unit   experiments.CostUnit
	Limit  float64
}

// Ask gives the results as if the design had asked the question.
func (q CheaperQuestion) Ask(results notebook.Results) (notebook.Results, error) {
	e := &results.Plan.Experiment
	if e.Design.IsSequential() && (e.Design.Goal != experiments.Cheaper || q != CheaperQuestion{}) {
		return results, badinput.Errorf(`%s is sequential, so it answers only the question that it stopped on; run it under a new name, with "goal: cheaper" and what you require in its design`, e.Name)
	}
	unit := experiments.Time
	if slices.ContainsFunc(results.Trials, func(t notebook.Trial) bool { return t.Cost != nil && *t.Cost > 0 }) {
		unit = experiments.Dollars
	}
	d := &e.Design
	d.Goal, d.Effect, d.Cost, e.StatedCostLimit = experiments.Cheaper, cmp.Or(q.Margin, d.Effect), cmp.Or(q.Unit, d.Cost, unit), q.Limit
	return results, nil
}

func (m armPair) uses(read amountFunc) analysis.UsePair {
	return analysis.UsePair{
		Arm: uses(lists.Filter(m.arm, m.counts), read), Control: uses(lists.Filter(m.control, m.counts), read), Paired: m.paired, Looks: len(m.earlier),
	}
}

// judgeCosts gives each comparison a verdict on cost, if the design asks for one. The pairs hold their trials.
func (r *Report) judgeCosts(experiment experiments.Experiment, pairs []armPair, resources resourceReader) {
	asksCheaper := experiment.Design.Goal == experiments.Cheaper
	if !asksCheaper && experiment.Changes == nil {
		return
	}
	read := costOf
	if experiment.Design.Cost == experiments.Time {
		read = resources.secondsOf
	}
	for i, m := range pairs {
		c, spent, design := &r.Comparisons[i], m.uses(read), r.design()
		if asksCheaper {
			spent.Limit = costLimit(experiment, spent)
		}
		// Where a sequential design stopped depends on the trials, so only bets can give a finding.
		if design.Finished = design.Finished && r.Stopping == nil && c.comparable(); r.Stopping != nil && c.comparable() && experiment.CostLimit() > 0 {
			test := m.costTest(experiment)
			c.Cost = analysis.CompareStoppedCost(spent, test.P(), test.Interval(), design)
		} else {
			c.Cost = analysis.CompareCost(spent, design, len(pairs))
		}
		if r.Stopping != nil && c.Cost != nil && c.Cost.Method != analysis.Betting {
			c.Cost.Interval, c.Cost.P, c.Cost.Adjusted, c.Cost.Method = nil, 1, 1, analysis.Descriptive
		}
		if asksCheaper {
			c.Saving = &Saving{Limit: spent.Limit, LimitAssumed: spent.Limit != experiment.CostLimit()}
			r.judgeSaving(c, m, len(pairs))
		}
	}
}

// costLimit is the budget's, or else an assumed one. The default time limit is far above a quick trial's, so a fixed design may assume less.
func costLimit(experiment experiments.Experiment, spent analysis.UsePair) float64 {
	limit, assumed := experiment.CostLimit(), spent.AssumedLimit()
	if limit == 0 || experiment.CostLimitIsDefault() && !experiment.Design.IsSequential() && 0 < assumed && assumed < limit {
		return assumed
	}
	return limit
}

// comparable is false if something other than their settings may set the two arms apart, or nothing does.
func (c Comparison) comparable() bool {
	return !c.Untested && len(c.ServedApart) == 0 && !slices.Contains(c.Flags, RanApart)
}

// costTest bets on the pair's blocks in launch order. It reads costs as the run did, so that both agree.
func (m armPair) costTest(experiment experiments.Experiment) *sequential.CostTest {
	test := sequential.NewCostTest(stopping.DesignOf(experiment))
	arm, control := lists.GroupBy(lists.Filter(m.arm, m.counts), blockOf), lists.GroupBy(lists.Filter(m.control, m.counts), blockOf)
	for _, block := range experiment.Blocks() {
		if arm[block] == nil || control[block] == nil {
			continue
		}
		// With any cost unknown there is no ratio, and so no use for the test.
		if own, other := arm[block][0].CostIn(experiment.Design.Cost), control[block][0].CostIn(experiment.Design.Cost); own != nil && other != nil {
			test.Add(sequential.Costs{Arm: *own, Control: *other})
		}
	}
	return test
}

// judgeSaving needs no correction for asking two things, since both must hold.
func (r Report) judgeSaving(c *Comparison, m armPair, comparisons int) {
	mostLost := c.Bounds[0]
	if r.Stopping == nil { // a sequential test's bounds allow for the other arms already
		mostLost = min(mostLost, analysis.MostLost(m.pair(), r.design(), comparisons))
	}
	mayDecide := c.comparable() && c.Tasks >= analysis.BroadTasks && (r.Finished || r.Stopping != nil)
	// Two arms that pass nothing are equally good, and the one that gives up sooner is no saving.
	c.Saving.NoWorse = mayDecide && mostLost > -r.Effect && !slices.Contains(c.Flags, analysis.Floor)
	savesLittle := c.Cost != nil && c.Cost.Interval != nil && c.Cost.Interval[0] > 1-analysis.CostEffect ||
		c.Sequential != nil && c.Sequential.State == sequential.NotCheaper
	switch {
	case c.Saving.NoWorse && c.Cost.Found(analysis.Cheaper):
		c.Saving.Verdict = IsCheaper
	case mayDecide && (savesLittle || !c.Saving.NoWorse && c.found(analysis.Worse)):
		c.Saving.Verdict = NotCheaper
	default:
		c.Saving.Verdict = SavingUndecided
	}
}

// savingAction is empty if the verdict on score should decide.
func (r Report) savingAction(c Comparison) Action {
	switch {
	case c.Saving.Verdict == IsCheaper:
		return Adopt
	case c.Saving.Verdict == NotCheaper && c.found(analysis.Better):
		return ""
	case c.Saving.Verdict == NotCheaper:
		return Drop
	case !c.settled() && !c.Saving.NoWorse:
		return r.nextStep(c)
	case !r.Finished:
		return Finish
	case c.Cost == nil:
		return Fix
	case r.Stopping != nil, r.State == notebook.OutOfBudget:
		return Undecided
	}
	return RunMore
}

// SavingText states the verdict on whether an arm is cheaper. arm and control are what it calls the two sides.
func (r Report) SavingText(c Comparison, arm, control string) render.Paragraph {
	s := c.Saving
	score := fmt.Sprintf("is no worse by %s", render.Score(r.Effect))
	switch {
	case c.found(analysis.Better):
		score = "scores better"
	case !s.NoWorse && c.found(analysis.Worse):
		score = "scores worse"
	case !s.NoWorse:
		score = fmt.Sprintf("may be worse by %s or more", render.Score(r.Effect))
	}
	lead := map[SavingVerdict]string{IsCheaper: "Cheaper: ", NotCheaper: "Not cheaper: ", SavingUndecided: "Not shown to be cheaper: "}[s.Verdict]
	text := fmt.Sprintf("against %s, %s %s%s, and %s", control, arm, score, r.figures(c), r.costText(c))
	for _, flag := range c.Flags {
		text += "; " + r.reason(c, flag)
	}
	text += "."
	switch {
	case c.Cost == nil:
	case s.Verdict == IsCheaper && s.LimitAssumed:
		text += fmt.Sprintf(" This assumes that no trial can take over %s; a limit in the budget, or --cost-limit, replaces the assumption.", r.amount(s.Limit))
	case s.Verdict == SavingUndecided && c.Cost.Ratio.Ratio < 1-analysis.CostEffect && !c.Cost.Found(analysis.Cheaper):
		text += fmt.Sprintf(" A rare trial that runs to %s could undo the saving; more trials, or a lower limit on each, would rule that out.", r.amount(s.Limit))
	}
	return render.Paragraph{Lead: r.unplanned(c) + lead, Text: text}
}

func (r Report) amount(cost float64) string {
	if r.CostUnit == experiments.Time {
		return render.Duration(cost)
	}
	return render.Dollars(&cost)
}

// costNoun is what the verdicts on cost are about.
func (r Report) costNoun() string {
	if r.CostUnit == experiments.Time {
		return "time"
	}
	return "cost"
}

// costText follows the name of an arm.
func (r Report) costText(c Comparison) string {
	if c.Cost == nil {
		return "its " + r.costNoun() + " cannot be compared, since it is zero or not known for every trial"
	}
	text := fmt.Sprintf("takes %s the %s", render.Times(c.Cost.Ratio.Ratio), r.costNoun())
	return text + render.Shown(c.Cost.Interval, func(i analysis.Interval) string {
		return fmt.Sprintf(" (95%% interval %s to %s)", render.Significant(i[0]), render.Significant(i[1]))
	}, "")
}
