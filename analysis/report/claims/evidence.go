package claims

import (
	"math"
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
	Experiment  string
	Comparison  report.Comparison
	Scripted    bool
	Unplanned   bool     // it was tried again after a look, or neither arm was the control
	ScreenedOut []string // the tasks that history left out
	LeftOut     string   // why it does not count; empty if it does

	began     time.Time
	witness   *witness
	testimony analysis.Testimony
}

func (e Evidence) isReal() bool { return !e.Scripted && e.Comparison.Tasks > 0 }

// leaveOutCopies counts one of the experiments that share trials of both arms: one that nightlab ran,
// else the largest, else the latest, which may correct the others. The evidence is oldest first.
func leaveOutCopies(all []Evidence) {
	var ran, imported []*Evidence
	for i := range slices.Backward(all) {
		switch e := &all[i]; {
		case e.LeftOut != "":
		case e.witness.Imported():
			imported = append(imported, e)
		default:
			ran = append(ran, e)
		}
	}
	slices.SortStableFunc(imported, func(a, b *Evidence) int { return b.trials() - a.trials() })
	counted := ran
	for _, e := range imported {
		if i := slices.IndexFunc(counted, e.repeats); i >= 0 {
			e.LeftOut = "it repeats trials of " + counted[i].Experiment
		} else {
			counted = append(counted, e)
		}
	}
}

func (e Evidence) trials() int { return e.Comparison.ArmTrials + e.Comparison.ControlTrials }

func (e Evidence) repeats(other *Evidence) bool {
	shared := e.witness.sheet().Repeats(other.witness.sheet()).ByArm
	return shared[e.Comparison.Arm] != nil && shared[e.Comparison.Control] != nil
}

// witness is an experiment that is read at most once, and only if a claim concerns it.
type witness struct {
	*notebook.Experiment
	results func() (notebook.Results, error)
	sheet   func() notebook.Sheet
	report  *report.Report
}

func newWitness(experiment *notebook.Experiment, tries notebook.Tries) *witness {
	w := &witness{Experiment: experiment, results: sync.OnceValues(func() (notebook.Results, error) { return tries.LeanResults(experiment) })}
	w.sheet = sync.OnceValue(func() notebook.Sheet {
		results, _ := w.results() // it has testified, so they were read
		return notebook.SheetOf(results)
	})
	return w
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
	latest := results.Plan.Experiment.Latest(arm) // a repeat stands in for its original
	i := slices.IndexFunc(built.Comparisons, func(c report.Comparison) bool { return c.Arm == arm || c.Arm == latest })
	if i < 0 {
		return nil
	}
	c := built.Comparisons[i]
	if control != own && c.Verdict.IsFinding() {
		c.Verdict = analysis.Lead // nobody planned this comparison
	}
	e := Evidence{
		Experiment: w.Name(), Comparison: c, Unplanned: control != own || built.Looks() > 0, began: results.Protocol.First.Recorded, witness: w,
		ScreenedOut: results.Plan.Experiment.Screening.LeftOut,
		Scripted:    slices.ContainsFunc(built.Arms, func(a report.Arm) bool { return a.Scripted && (a.Name == arm || a.Name == control) }),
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
	planned.Control, results.Earlier = control, nil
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
	// Stand allows for earlier experiments, which the report has done too.
	t.Test.Adjusted = max(c.P, math.Ldexp(c.Adjusted, -len(c.Earlier)))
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
