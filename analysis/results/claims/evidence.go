package claims

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/pooling"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Evidence is one experiment's comparison of a claim's two arms. The experiment may name them differently, or swap them.
type Evidence struct {
	Experiment  string
	Comparison  report.Comparison
	Scripted    bool
	Unplanned   bool     // it was tried again after a look, or neither arm was the control
	ScreenedOut []string // the tasks that history left out
	LeftOut     string   // why it does not count; empty if it does

	began    time.Time
	source   *source
	oriented analysis.ClaimEvidence
}

func (e Evidence) isReal() bool { return !e.Scripted && e.Comparison.Tasks > 0 }

// leaveOutDuplicates keeps only one of the experiments that share trials of both arms. It prefers one that nightlab ran,
// then the largest, then the latest, which may correct the others. The evidence must be oldest first.
func leaveOutDuplicates(all []Evidence) {
	var ran, imported []*Evidence
	for i := range slices.Backward(all) {
		switch e := &all[i]; {
		case e.LeftOut != "":
		case e.source.Imported():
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
	shared := e.source.trialSet().CopiesIn(other.source.trialSet()).ByArm
	return shared[e.Comparison.Arm] != nil && shared[e.Comparison.Control] != nil
}

// source is an experiment that is read at most once, and only if a claim concerns it.
type source struct {
	*notebook.Experiment
	results  func() (notebook.Results, error)
	trialSet func() pooling.TrialSet
	report   *report.Report
}

func newSource(experiment *notebook.Experiment, tries notebook.Tries) *source {
	s := &source{Experiment: experiment, results: sync.OnceValues(func() (notebook.Results, error) { return tries.LeanResults(experiment) })}
	s.trialSet = sync.OnceValue(func() pooling.TrialSet {
		results, _ := s.results() // addEvidence has already read them without error
		return pooling.TrialSetOf(results)
	})
	return s
}

func (s *source) addEvidence(claim *Claim) error {
	arm, control, found := s.ArmsOf(claim.Claim)
	if !found {
		return nil
	}
	results, err := s.results()
	if err != nil {
		return err
	}
	planned, favoured := results.Plan.Experiment, analysis.Direction(claim.Direction) == analysis.Better
	controlOf := func(name string) string { named, _ := planned.Arm(name); return planned.FileControl(named) }
	if arm == controlOf(control) {
		arm, control, favoured = control, arm, !favoured
	}
	own := controlOf(arm)
	if control != own && planned.Changes != nil { // no trial had just one of two changes
		return nil
	}
	built := s.reportAgainst(results, arm, control, own)
	latest := results.Plan.Experiment.Latest(arm) // if the arm was run again, use that run
	i := slices.IndexFunc(built.Comparisons, func(c report.Comparison) bool { return c.Arm == arm || c.Arm == latest })
	if i < 0 {
		return nil
	}
	c := built.Comparisons[i]
	if control != own && c.Verdict.IsFinding() {
		c.Verdict = analysis.Lead // nobody planned this comparison
	}
	e := Evidence{
		Experiment: s.Name(), Comparison: c, Unplanned: control != own || built.Looks() > 0, began: results.Protocol.First.Recorded, source: s,
		ScreenedOut: results.Plan.Experiment.Screening.LeftOut,
		Scripted: slices.ContainsFunc(built.Arms, func(a report.Arm) bool {
			return a.Scripted && (a.Name == arm || a.Name == control || planned.Changes != nil)
		}),
	}
	switch {
	case c.Tasks == 0:
		e.LeftOut = "no task has scores in both arms"
	case c.Untested:
		e.LeftOut = "the change never reached the model"
	default:
		e.oriented = orient(c, favoured)
	}
	claim.Evidence = append(claim.Evidence, e)
	return nil
}

// reportAgainst gives a report in which arm is compared with control. own is the control that the experiment gave it.
func (s *source) reportAgainst(results notebook.Results, arm, control, own string) report.Report {
	planned := &results.Plan.Experiment
	if control == own {
		if s.report == nil {
			s.report = new(report.Build(results))
		}
		return *s.report
	}
	if planned.Design.IsSequential() { // the arms stopped at different times, so compare only the blocks that both reached
		planned.Design.Kind, results.State = experiments.Fixed, notebook.Interrupted
	}
	planned.Control, results.Earlier = control, nil
	planned.Arms = lists.Filter(planned.Arms, func(a experiments.Arm) bool { return a.Name == arm || a.Name == control })
	for i := range planned.Arms {
		planned.Arms[i].Under = ""
	}
	planned.Design.Goal = ""
	results.Trials = lists.Filter(results.Trials, func(t notebook.Trial) bool { return t.Arm == arm || t.Arm == control })
	return report.BuildInPlace(results)
}

// orient signs a comparison so that a positive difference supports the claim. favoured says whether the claim calls its arm better.
func orient(c report.Comparison, favoured bool) analysis.ClaimEvidence {
	t := analysis.ClaimEvidence{Difference: *c.Difference, Test: c.Test, Tasks: c.Tasks}
	t.Verdict = c.Verdict
	if c.Direction != nil {
		t.Direction = *c.Direction
	}
	// Undo the report's adjustment for earlier experiments, since judging a claim applies its own.
	t.Test.Adjusted = max(c.P, math.Ldexp(c.Adjusted, -len(c.Earlier)))
	if favoured {
		return t
	}
	t.Difference, t.Test.Interval = -t.Difference, analysis.Interval{-c.Interval[1], -c.Interval[0]}
	t.Direction = map[analysis.Direction]analysis.Direction{analysis.Better: analysis.Worse, analysis.Worse: analysis.Better}[t.Direction]
	if t.Verdict == analysis.NotBetter { // "not better" does not rule out "worse"
		t.Verdict = analysis.NoEvidence
	}
	return t
}
