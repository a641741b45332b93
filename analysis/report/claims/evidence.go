package claims

import (
	"slices"
	"sync"
	"time"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/report"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Evidence is one experiment's comparison of a claim's two arms, under its own names and its own way round.
type Evidence struct {
	Experiment string
	Comparison report.Comparison
	Scripted   bool
	Unplanned  bool   // the design was changed after a look, or neither arm was the control
	LeftOut    string // why it does not count; empty if it does

	began     time.Time
	results   notebook.Results
	testimony analysis.Testimony
}

func (e Evidence) isReal() bool { return !e.Scripted && e.Comparison.Tasks > 0 }

// copies is true of an import that holds trials of an experiment that the lab ran.
func (e Evidence) copies(original Evidence) bool {
	return e.results.Plan.Experiment.Imported && !original.results.Plan.Experiment.Imported && e.results.Copies(original.results)
}

// witness is an experiment that is read at most once, and only if a claim concerns it.
type witness struct {
	*notebook.Experiment
	results func() (notebook.Results, error)
	report  *report.Report
}

func newWitness(experiment *notebook.Experiment) *witness {
	return &witness{Experiment: experiment, results: sync.OnceValues(experiment.LeanResults)}
}

func (w *witness) testify(claim *Claim) error {
	arm, control, found := w.ArmsOf(claim.Claim)
	if !found {
		return nil
	}
	results, err := w.results()
	if err != nil {
		return err
	}
	own, favoured := results.Plan.Experiment.Control, analysis.Direction(claim.Direction) == analysis.Better
	if arm == own {
		arm, control, favoured = control, arm, !favoured
	}
	built := w.against(results, arm, control)
	c := built.Comparisons[slices.IndexFunc(built.Comparisons, func(c report.Comparison) bool { return c.Arm == arm })]
	if control != own && c.Verdict.IsFinding() {
		c.Verdict = analysis.Lead // nobody planned this comparison
	}
	e := Evidence{
		Experiment: w.Name(), Comparison: c, Unplanned: control != own || built.Looks() > 0, began: results.Protocol.First.Recorded, results: results,
		Scripted: slices.ContainsFunc(built.Arms, func(a report.Arm) bool { return a.Scripted && (a.Name == arm || a.Name == control) }),
	}
	switch {
	case c.Tasks == 0:
		e.LeftOut = "no task has scores in both arms"
	case c.Untested:
		e.LeftOut = "the change never reached the model"
	default:
		e.testimony = testimonyOf(c, favoured)
	}
	claim.Evidence = append(claim.Evidence, e)
	return nil
}

// against gives a report in which arm is compared with control.
func (w *witness) against(results notebook.Results, arm, control string) report.Report {
	planned := &results.Plan.Experiment
	if control == planned.Control {
		if w.report == nil {
			w.report = new(report.Build(results))
		}
		return *w.report
	}
	if planned.Design.IsSequential() { // its arms stopped apart, and only the blocks that both reached compare
		planned.Design.Kind, results.State = experiments.Fixed, notebook.Interrupted
	}
	planned.Control = control
	planned.Arms = lists.Filter(planned.Arms, func(a experiments.Arm) bool { return a.Name == arm || a.Name == control })
	results.Trials = lists.Filter(results.Trials, func(t notebook.Trial) bool { return t.Arm == arm || t.Arm == control })
	return report.BuildInPlace(results)
}

// testimonyOf turns a comparison round, unless the claim favours its arm.
func testimonyOf(c report.Comparison, favoured bool) analysis.Testimony {
	t := analysis.Testimony{Difference: *c.Difference, Test: c.Test, Tasks: c.Tasks}
	if t.Verdict = c.Verdict; c.Direction != nil {
		t.Direction = *c.Direction
	}
	if favoured {
		return t
	}
	t.Difference, t.Test.Interval = -t.Difference, analysis.Interval{-c.Interval[1], -c.Interval[0]}
	t.Direction = map[analysis.Direction]analysis.Direction{analysis.Better: analysis.Worse, analysis.Worse: analysis.Better}[t.Direction]
	if t.Verdict == analysis.NotBetter { // which leaves open that it is worse
		t.Verdict = analysis.NoEvidence
	}
	return t
}
