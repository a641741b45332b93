package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Build analyses an experiment as it stands. The order of its trials does not matter.
func Build(results notebook.Results) Report {
	results.Trials = slices.Clone(results.Trials)
	return BuildInPlace(results)
}

// BuildInPlace is Build for a caller that has no further use for the trials, which it alters to save memory.
func BuildInPlace(results notebook.Results) Report {
	experiment, trials := results.Plan.Experiment, checkAndSort(results.Trials)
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
		Goal:        experiment.Design.Goal,
		CostUnit:    experiment.Design.Cost,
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
	resources, byArm := newResourceReader(experiment), lists.GroupBy(trials, armOf)
	suites := suitesOf(experiment)
	r.Arms = lists.Map(experiment.Arms, func(arm experiments.Arm) Arm { return buildArm(arm.Name, byArm[arm.Name], resources, suites) })
	for i := range r.Arms {
		r.Arms[i].Under, r.Arms[i].repeats = experiment.Arms[i].Under, experiment.Arms[i].Repeats != ""
		r.Arms[i].PassK = buildPassK(experiment.Design, r.Tasks, i)
	}
	r.Toolbox = buildToolbox(experiment.Arms, byArm)
	r.Discriminators = buildDiscriminators(trials)
	r.compare(results, trials, resources)
	r.compareWithFlaggedAsZero(results, trials, resources)
	r.addChanges(experiment, trials, resources)
	r.decide()
	return r
}

// compare compares each arm with the control.
func (r *Report) compare(results notebook.Results, trials []*notebook.Trial, resources resourceReader) {
	experiment := results.Plan.Experiment
	var pairs []armPair
	if experiment.Design.IsSequential() {
		pairs = r.compareSequentially(results, trials, resources)
		r.withholdSequentialIfApart(experiment, trials)
	} else {
		compared := inLaunchOrder(experiment, results.State, trials)
		r.Stragglers, pairs = len(trials)-len(compared), buildPairs(experiment, compared, results.Earlier)
		r.Comparisons = buildComparisons(experiment, pairs, r.design(), resources)
		r.judgeAsPlanned(results.Protocol, trials, resources)
	}
	r.judgeCosts(experiment, pairs, resources)
	r.compareAcross(experiment, pairs)
}

func (r Report) design() analysis.Design {
	design := analysis.Design{Effect: r.Effect, Finished: r.Finished, Looks: r.Looks()}
	if r.Screened != nil {
		design.Screened = len(r.Screened.LeftOut)
	}
	return design
}

// checkAndSort checks the trials in place, and returns pointers to them, sorted by task, arm and attempt.
func checkAndSort(trials []notebook.Trial) []*notebook.Trial {
	sorted := make([]*notebook.Trial, len(trials))
	for i := range trials {
		sorted[i] = checked(&trials[i])
	}
	slices.SortFunc(sorted, func(a, b *notebook.Trial) int {
		if a.Task != b.Task {
			return cmp.Compare(a.Task, b.Task)
		}
		return cmp.Or(cmp.Compare(a.Arm, b.Arm), cmp.Compare(a.Attempt, b.Attempt), cmp.Compare(a.ID, b.ID))
	})
	return sorted
}

// checked marks a trial invalid exactly when it has no usable score.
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

func buildArm(name string, trials []*notebook.Trial, resources resourceReader, suites suites) Arm {
	scored := lists.Filter(trials, isScored)
	arm := Arm{
		Name:        name,
		ScoreCounts: count(trials),
		Outcomes:    map[transcript.Outcome]int{},
		Use:         resources.means(scored),
		Conduct:     buildConduct(scored),
		Rules:       occurrences(scored, func(t *notebook.Trial) []string { return t.RulesFired }),
		Flags:       occurrences(scored, func(t *notebook.Trial) []string { return t.Flags }),
		Scripted:    anyScripted(trials),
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
	cell := Cell{Arm: arm, ScoreCounts: count(trials)}
	cell.Mean = meanOf(lists.Filter(trials, isScored), func(t *notebook.Trial) (float64, bool) { return *t.Score, true })
	return cell
}

func count(trials []*notebook.Trial) ScoreCounts {
	counts := ScoreCounts{Trials: len(trials)}
	for _, t := range trials {
		switch {
		case IsInvalid(t):
			counts.Invalid++
		case isPassed(t):
			counts.Passed++
		case *t.Score == 0:
			counts.Failed++
		default:
			counts.Partial++
		}
	}
	return counts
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

// WithControl changes the control of imported results. An experiment that nightlab ran keeps its planned control.
func WithControl(results notebook.Results, control string) (notebook.Results, error) {
	e := &results.Plan.Experiment
	i := slices.IndexFunc(e.Arms, func(arm experiments.Arm) bool { return arm.Name == control })
	switch {
	case i < 0:
		return results, badinput.Errorf("%s has no arm %q; it has %s", e.Name, control, render.Brief(strings.Join(e.ArmNames(), ", ")))
	case control != e.Control && !e.Imported:
		return results, badinput.Errorf("--control is for imported results only: %s was run with the control %s, "+
			"and choosing another after seeing the scores would inflate its findings", e.Name, e.Control)
	}
	if control != e.Control {
		results.Earlier = map[string][]string{e.Control: results.Earlier[control]}
	}
	// With two arms the test stays the same. With more, these comparisons were chosen after seeing scores, so they count as a look.
	if control != e.Control && len(e.Arms) > 2 {
		results.Protocol.Amendments = append(slices.Clone(results.Protocol.Amendments), notebook.Amendment{
			Recorded: results.Plan.Recorded, Look: true, Changes: []string{"control from " + e.Control + " to " + control + ", for this report"},
			Scored: len(lists.Filter(results.Trials, func(t notebook.Trial) bool { return t.Score != nil })),
		})
	}
	e.Control, e.Arms = control, slices.Concat(e.Arms[i:i+1], e.Arms[:i], e.Arms[i+1:])
	return results, nil
}
