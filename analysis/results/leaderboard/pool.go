package leaderboard

import (
	"cmp"
	"maps"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/pooling"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// pool groups the trials of many experiments by arm and by task.
type pool struct {
	arms   map[identity]*arm
	suites map[string]string // by task

	experiments map[string]notebook.Results // by name
}

// identity is an arm's digest, or the name of an imported arm.
type identity struct {
	digest, name string
	scripted     bool
}

type source struct{ experiment, arm string }

func (s source) String() string { return s.experiment + "/" + s.arm }

type arm struct {
	Entry
	sources map[source]bool
	results []result
}

// result is a trial. Its task name includes the version, if the task has several.
type result struct {
	*notebook.Trial
	task, experiment string
}

func newPool(all []notebook.Results) *pool {
	p := &pool{arms: map[identity]*arm{}, suites: map[string]string{}, experiments: map[string]notebook.Results{}}
	for _, results := range all {
		p.experiments[results.Plan.Experiment.Name] = results
	}
	return p
}

// pair collects two arms' scores for a test. Where one experiment has both arms, its report's rules apply:
// only the trials that ran side by side count, and looks and missing rows are allowed for.
func (p *pool) pair(arm, control []result) (pair analysis.Pair) {
	experimentOf := func(r result) string { return r.experiment }
	arms, controls := lists.GroupBy(arm, experimentOf), lists.GroupBy(control, experimentOf)
	for name, results := range p.experiments {
		own, theirs := arms[name], controls[name]
		if planned := results.Plan.Experiment; own != nil && theirs != nil {
			own, theirs = comparedTrials(planned, own, theirs)
			theirs, own = comparedTrials(planned, theirs, own)
			pair.Looks = max(pair.Looks, results.Protocol.Looks())
			if planned.Imported {
				pair.Arm, pair.Control = append(pair.Arm, missing(own, theirs)...), append(pair.Control, missing(theirs, own)...)
			}
		}
		pair.Arm, pair.Control = append(pair.Arm, scoresOf(own)...), append(pair.Control, scoresOf(theirs)...)
	}
	return pair
}

// comparedTrials keeps the trials that the experiment's report compares, if it compares these two arms.
// An arm that was run again is represented by its latest run.
func comparedTrials(planned experiments.Experiment, arm, control []result) (own, theirs []result) {
	named := func(results []result, name string) []result {
		return lists.Filter(results, func(r result) bool { return r.Arm == name })
	}
	first, _ := planned.Arm(arm[0].Arm)
	latest := planned.Latest(first.Original())
	own, theirs = named(arm, latest), named(control, planned.ControlOf(latest))
	if len(own) == 0 || len(theirs) == 0 {
		return arm, control
	}
	return own, theirs
}

func missing(own, other []result) []analysis.Trial {
	row := func(r result) *notebook.Trial { return &notebook.Trial{Task: r.task, Attempt: r.Attempt} }
	return lists.Map(report.MissingRows(lists.Map(own, row), lists.Map(other, row)), func(t *notebook.Trial) analysis.Trial {
		return analysis.Trial{Task: t.Task}
	})
}

// addTask takes all the trials of one task name. Imported trials count towards the version that ran last.
func (p *pool) addTask(suite string, trials []pooling.PastTrial) {
	for _, kind := range lists.GroupBy(trials, func(t pooling.PastTrial) bool { return t.Scripted }) {
		names := map[string]string{} // by digest
		var latest *notebook.Trial
		for _, t := range kind {
			if t.TaskDigest != "" {
				names[t.TaskDigest] = t.Task
				if latest == nil || t.Ended.After(latest.Ended) {
					latest = t.Trial
				}
			}
		}
		if len(names) > 1 {
			for digest, name := range names {
				names[digest] = render.Versioned(name, digest)
			}
			names[""] = names[latest.TaskDigest]
		}
		for _, t := range kind {
			task := cmp.Or(names[t.TaskDigest], t.Task)
			p.suites[task] = suite
			p.add(t, task)
		}
	}
}

func (p *pool) add(t pooling.PastTrial, task string) {
	id := identity{digest: t.ArmDigest, scripted: t.Scripted}
	if id.digest == "" {
		id.name = t.Arm
	}
	a := p.arms[id]
	if a == nil {
		a = &arm{Entry: Entry{Digest: t.ArmDigest, Scripted: t.Scripted}, sources: map[source]bool{}}
		p.arms[id] = a
	}
	a.sources[source{t.Experiment, t.Arm}] = true
	a.results = append(a.results, result{t.Trial, task, t.Experiment})
	if !analysis.ValidScore(t.Score) {
		a.Invalid++
	}
}

// named lists the arms by name. Each is called what its first experiment called
// it, with that experiment in front if another arm has the name too.
func (p *pool) named() []*arm {
	arms := slices.Collect(maps.Values(p.arms))
	for _, a := range arms {
		sources := slices.SortedFunc(maps.Keys(a.sources), func(x, y source) int { return cmp.Compare(x.String(), y.String()) })
		a.Name, a.Sources = sources[0].arm, lists.Map(sources, source.String)
	}
	byName := lists.GroupBy(arms, func(a *arm) string { return a.Name })
	for _, a := range arms {
		if len(byName[a.Name]) > 1 {
			a.Name = a.Sources[0]
		}
	}
	slices.SortFunc(arms, func(a, b *arm) int { return cmp.Compare(a.Name, b.Name) })
	return arms
}
