// Package gate turns a report into a yes or a no, for a script.
package gate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Gate is what is asked of each arm.
type Gate struct {
	Require      analysis.Verdict // the weakest verdict that will do; empty for none
	NoRegression bool
	Margin       float64 // the loss that is tolerated; zero means the design's effect
	Arm          string  // empty for every arm
}

// Answer is a gate's answer. A greater value is worse.
type Answer int

// The outcomes.
const (
	Passed Answer = iota
	Undecided
	Failed
)

// Result is an outcome, with one line that says why.
type Result struct {
	Answer Answer
	Why    string
}

// Requirable holds the verdicts that can be required, weakest first.
var Requirable = []analysis.Verdict{analysis.Lead, analysis.Finding, analysis.GeneralFinding}

// Cheaper can be required too. The report must have been built to ask for it.
const Cheaper analysis.Verdict = "cheaper"

// Check gives the worst outcome among the arms.
func (g Gate) Check(r report.Report) (Result, error) {
	chosen := lists.Filter(r.Comparisons, func(c report.Comparison) bool {
		return g.Arm == "" || c.Arm == g.Arm
	})
	if len(r.Comparisons) == 0 {
		return Result{}, badinput.Errorf("%s has only one arm, so a gate has nothing to compare", r.Experiment)
	}
	if len(chosen) == 0 {
		names := lists.Map(r.Comparisons, func(c report.Comparison) string { return c.Arm })
		return Result{}, badinput.Errorf("--arm: %s compares no arm %q with its control; it compares %s", r.Experiment, g.Arm, render.Some(names))
	}
	var results []Result
	for _, c := range chosen {
		results = append(results, g.judge(r, c)...)
	}
	worst := slices.MaxFunc(results, func(a, b Result) int { return cmp.Compare(a.Answer, b.Answer) }).Answer
	reasons := lists.Map(lists.Filter(results, func(one Result) bool { return one.Answer == worst }), func(one Result) string { return one.Why })
	why := "gate " + []string{"passed", "undecided", "failed"}[worst] + ": " + strings.Join(slices.Compact(reasons), "; ")
	if slices.ContainsFunc(chosen, func(c report.Comparison) bool { return r.LooksAt(c) > 0 }) {
		why += " (not a planned test)"
	}
	if r.Screened != nil {
		why += " (on the tasks that history chose)"
	}
	if r.Scripted {
		why += " (scripted model)"
	}
	return Result{worst, why}, nil
}

func (g Gate) judge(r report.Report, c report.Comparison) (results []Result) {
	switch {
	case !r.Finished && (c.Sequential == nil || c.Settle.Needs == analysis.MoreBlocks || c.Decision.Action == report.Finish):
		return []Result{{Undecided, fmt.Sprintf("%s is unfinished (%s)", r.Experiment, render.Words(r.State))}}
	case c.Tasks == 0:
		return []Result{{Undecided, fmt.Sprintf("no task has scores in both %s and %s", c.Arm, c.Control)}}
	case len(c.ServedApart) > 0:
		return []Result{{Undecided, fmt.Sprintf("different models answered %s and %s", c.Arm, c.Control)}}
	case c.Untested:
		return []Result{{Undecided, c.Arm + "'s change never reached the model"}}
	}
	if g.Require == Cheaper {
		results = append(results, cheaper(r, c))
	} else if g.Require != "" {
		results = append(results, g.required(c))
	}
	if g.NoRegression {
		results = append(results, g.regression(r, c))
	}
	return results
}

func (g Gate) required(c report.Comparison) Result {
	why := fmt.Sprintf("the verdict on %s is %s, and %s (better) is required", c.Arm, report.VerdictWords(c.Verdict, c.Direction), render.Words(g.Require))
	if slices.Index(Requirable, c.Verdict) >= slices.Index(Requirable, g.Require) && *c.Direction == analysis.Better {
		return Result{Passed, why}
	}
	return Result{Failed, why}
}

func cheaper(r report.Report, c report.Comparison) Result {
	why := strings.TrimSuffix(r.SavingText(c, c.Arm, c.Control).String(), ".")
	if c.Saving.Verdict == report.IsCheaper {
		return Result{Passed, why}
	}
	return Result{Failed, why}
}

// regression passes only if a loss of the margin is ruled out: too few trials must not look like safety.
func (g Gate) regression(r report.Report, c report.Comparison) Result {
	margin := cmp.Or(g.Margin, r.Effect)
	figures := fmt.Sprintf("(score %s, interval %s to %s)", render.Signed(*c.Difference), render.Signed(c.Interval[0]), render.Signed(c.Interval[1]))
	loss := fmt.Sprintf("%s losing %s to %s", c.Arm, render.Score(margin), c.Control)
	shownWorse := c.Verdict.IsFinding() && *c.Direction == analysis.Worse
	switch {
	case shownWorse && c.Interval[0] <= -margin:
		return Result{Failed, fmt.Sprintf("%s is worse than %s %s", c.Arm, c.Control, figures)}
	case c.Bounds[1] < -margin: // a clear loss, even if the tasks are too few for a finding
		return Result{Failed, fmt.Sprintf("these trials show %s on %s %s", loss, render.Plural(c.Tasks, "task"), figures)}
	case c.Interval[0] <= -margin:
		return Result{Undecided, fmt.Sprintf("these trials do not rule out %s %s; that takes %s, or a wider --margin", loss, figures, moreEvidence(r))}
	case c.Tasks < len(r.Tasks):
		return Result{Undecided, fmt.Sprintf("%s was compared on only %d of %d tasks", c.Arm, c.Tasks, len(r.Tasks))}
	case c.Bounds[0] <= -margin:
		return Result{Undecided, fmt.Sprintf("%s could hide %s", uncertainties(r, c), loss)}
	}
	return Result{Passed, fmt.Sprintf("these trials rule out %s %s", loss, figures)}
}

// moreEvidence never asks for trials of a sequential design, which runs no more once it has stopped.
func moreEvidence(r report.Report) string {
	if r.Stopping != nil {
		return "a new experiment"
	}
	return "more trials"
}

// uncertainties names what makes a comparison's bounds wider than its interval.
func uncertainties(r report.Report, c report.Comparison) string {
	var causes []string
	if r.Screened != nil {
		causes = append(causes, fmt.Sprintf("the %s that history left out", render.Plural(len(r.Screened.LeftOut), "task")))
	}
	if c.Missing != nil {
		causes = append(causes, "the missing rows")
	}
	if len(r.Invalid) > 0 {
		causes = append(causes, "the invalid trials")
	}
	if c.ApartBlocks > 0 {
		causes = append(causes, "the blocks that did not run side by side")
	}
	if looks := r.LooksAt(c); looks > 0 {
		causes = append(causes, "the luck of "+render.Plural(looks, "further look"))
	}
	return strings.Join(causes, " and ")
}
