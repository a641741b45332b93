package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Build analyses an experiment as it stands. The order of its trials does not matter.
func Build(results notebook.Results) Report {
	results.Trials = slices.Clone(results.Trials)
	return BuildInPlace(results)
}

// BuildInPlace is Build for a caller that has no further use for the trials, which it alters to save memory.
func BuildInPlace(results notebook.Results) Report {
	experiment, trials := results.Plan.Experiment, tidy(results.Trials)
	threshold := markPasses(trials, experiment.Design)
	r := Report{
		Experiment:  experiment.Name,
		Question:    experiment.Question,
		Control:     experiment.Control,
		State:       results.State,
		Cause:       results.Cause,
		Finished:    results.State == notebook.Finished || results.State == notebook.OutOfBudget,
		Scripted:    anyScripted(trials),
		Effect:      cmp.Or(experiment.Design.Effect, analysis.DefaultEffect),
		Pass:        threshold,
		Trials:      len(trials),
		Planned:     experiment.BlockCount() * len(experiment.Arms),
		Saved:       when(results.Saved, analysis.KnownAmount(results.Saved)),
		Screened:    buildScreened(experiment),
		Spent:       when(results.Spent, analysis.KnownAmount(results.Spent)),
		Amended:     buildAmended(results.Protocol),
		InvalidRule: invalidRule,
		Tasks:       buildTasks(experiment, trials),
		Unproven:    results.Unproven,
		Outdated:    len(lists.Filter(trials, (*notebook.Trial).Outdated)),
		Invalid: lists.Map(lists.Filter(trials, IsInvalid), func(t *notebook.Trial) InvalidTrial {
			return InvalidTrial{ID: t.ID, Cause: t.Cause}
		}),
	}
	if experiment.Imported {
		r.Imported, r.Planned, r.Outdated = true, len(trials), 0
	}
	if slices.ContainsFunc(trials, func(t *notebook.Trial) bool { return t.Unpaired && IsInvalid(t) }) {
		r.InvalidRule += " An imported row with no attempt has no block, and takes no other trial out."
	}
	meter, byArm := newMeter(experiment), lists.GroupBy(trials, armOf)
	suites := suitesOf(experiment)
	r.Arms = lists.Map(experiment.Arms, func(arm experiments.Arm) Arm { return buildArm(arm.Name, byArm[arm.Name], meter, suites) })
	for i := range r.Arms {
		r.Arms[i].PassK = buildPassK(experiment.Design, r.Tasks, i)
	}
	r.Toolbox = buildToolbox(experiment.Arms, byArm)
	r.Discriminators = buildDiscriminators(trials)
	r.compare(results, trials, meter)
	r.compareWithFlaggedAsZero(results, trials, meter)
	r.decide()
	return r
}

// compare sets each arm against the control.
func (r *Report) compare(results notebook.Results, trials []*notebook.Trial, meter meter) {
	experiment := results.Plan.Experiment
	if experiment.Design.IsSequential() {
		r.compareSequentially(results, trials, meter)
		r.holdStoppedApart(experiment, trials)
		return
	}
	compared := inLaunchOrder(experiment, results.State, trials)
	r.Stragglers = len(trials) - len(compared)
	r.Comparisons = buildComparisons(experiment, compared, r.design(), results.Earlier, meter)
	r.judgeAsPlanned(results.Protocol, trials, meter)
}

func (r Report) design() analysis.Design {
	design := analysis.Design{Effect: r.Effect, Finished: r.Finished, Looks: r.Looks()}
	if r.Screened != nil {
		design.Screened = len(r.Screened.LeftOut)
	}
	return design
}

// tidy checks the trials in place, and points to them in order.
func tidy(trials []notebook.Trial) []*notebook.Trial {
	tidied := make([]*notebook.Trial, len(trials))
	for i := range trials {
		tidied[i] = checked(&trials[i])
	}
	slices.SortFunc(tidied, func(a, b *notebook.Trial) int {
		if a.Task != b.Task {
			return cmp.Compare(a.Task, b.Task)
		}
		return cmp.Or(cmp.Compare(a.Arm, b.Arm), cmp.Compare(a.Attempt, b.Attempt), cmp.Compare(a.ID, b.ID))
	})
	return tidied
}

// checked makes a trial invalid exactly when it has no usable score.
func checked(t *notebook.Trial) *notebook.Trial {
	switch {
	case t.Outcome == transcript.Invalid:
		t.Score = nil
	case t.Score == nil:
		t.Outcome, t.Cause = transcript.Invalid, "no score was recorded"
	case !analysis.ValidScore(t.Score):
		t.Outcome, t.Cause, t.Score = transcript.Invalid, fmt.Sprintf("score %v is not between 0 and 1", *t.Score), nil
	}
	t.Cost = when(t.Cost, analysis.KnownAmount(t.Cost))
	t.RulesFired, t.Flags = lists.OrEmpty(t.RulesFired), lists.OrEmpty(t.Flags)
	return t
}

func buildArm(name string, trials []*notebook.Trial, meter meter, suites suites) Arm {
	scored := lists.Filter(trials, isScored)
	arm := Arm{
		Name:     name,
		Tally:    count(trials),
		Outcomes: map[transcript.Outcome]int{},
		Use:      meter.means(scored),
		Conduct:  buildConduct(scored),
		Rules:    occurrences(scored, func(t *notebook.Trial) []string { return t.RulesFired }),
		Flags:    occurrences(scored, func(t *notebook.Trial) []string { return t.Flags }),
		Scripted: anyScripted(trials),
	}
	if e, ok := analysis.Mean(lists.Map(trials, suites.score)); ok {
		arm.Tasks, arm.Mean, arm.Interval, arm.IntervalLike = e.Tasks, &e.Mean, &e.These, &e.Like
	}
	arm.Retrieval = buildRetrieval(scored)
	for _, t := range trials {
		arm.Outcomes[t.Outcome]++
	}
	return arm
}

func buildTasks(experiment experiments.Experiment, trials []*notebook.Trial) []Task {
	byTask := lists.GroupBy(trials, taskOf)
	for _, task := range experiment.Tasks {
		byTask[task.Name] = lists.OrEmpty(byTask[task.Name])
	}
	return lists.Map(slices.Sorted(maps.Keys(byTask)), func(name string) Task {
		byArm := lists.GroupBy(byTask[name], armOf)
		return Task{Name: name, Solutions: countSolutions(byTask[name]), Arms: lists.Map(experiment.Arms, func(arm experiments.Arm) Cell {
			return buildCell(arm.Name, byArm[arm.Name])
		})}
	})
}

func buildCell(arm string, trials []*notebook.Trial) Cell {
	cell, sum := Cell{Arm: arm, Tally: count(trials)}, 0.0
	for _, t := range lists.Filter(trials, isScored) {
		sum += *t.Score
	}
	cell.Mean = quotient(sum, cell.Scored())
	return cell
}

func count(trials []*notebook.Trial) Tally {
	tally := Tally{Trials: len(trials)}
	for _, t := range trials {
		switch {
		case IsInvalid(t):
			tally.Invalid++
		case isPassed(t):
			tally.Passed++
		case *t.Score == 0:
			tally.Failed++
		default:
			tally.Partial++
		}
	}
	return tally
}

// IsInvalid reports whether a trial has no score that can be used.
func IsInvalid(t *notebook.Trial) bool {
	return t.Outcome == transcript.Invalid || !analysis.ValidScore(t.Score)
}

func isScored(t *notebook.Trial) bool { return !IsInvalid(t) }
func isPassed(t *notebook.Trial) bool { return isScored(t) && *t.Passed }
func taskOf(t *notebook.Trial) string { return t.Task }
func armOf(t *notebook.Trial) string  { return t.Arm }

func anyScripted(trials []*notebook.Trial) bool {
	return slices.ContainsFunc(trials, func(t *notebook.Trial) bool { return t.Scripted })
}
