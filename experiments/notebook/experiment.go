package notebook

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Experiment is a stored experiment with one of its plans, usually the latest.
type Experiment struct {
	Lab   *Lab
	Plan  Plan
	dir   store.Path
	tasks map[string]digested[tasks.Task]
	arms  map[string]digested[experiments.Arm]

	revisions func() ([]*Experiment, error)
}

type digested[T any] struct {
	value  T
	digest string
}

// Experiment opens the stored experiment called name.
func (l *Lab) Experiment(name string) (*Experiment, error) {
	names, err := l.Names()
	if err != nil {
		return nil, err
	}
	var plans []Plan
	if slices.Contains(names, name) {
		if plans, err = l.plans(name).All(l.ctx); err != nil {
			return nil, err
		}
	}
	if len(plans) == 0 {
		return nil, badinput.Errorf("the lab has no experiment %q; %s", name, listNames(names))
	}
	return l.withPlan(latestOf(plans)), nil
}

// OnlyExperiment opens the lab's experiment, if it has just one besides hand-picked forks.
func (l *Lab) OnlyExperiment() (*Experiment, error) {
	names, err := l.Names()
	if err == nil && len(names) > 1 {
		names, err = l.withoutHandPicked(names)
	}
	if err != nil {
		return nil, err
	}
	if len(names) != 1 {
		return nil, badinput.Errorf("name an experiment of the lab; %s", listNames(names))
	}
	return l.Experiment(names[0])
}

// Opened opens every experiment that has stored a plan, by name.
func (l *Lab) Opened() ([]*Experiment, error) { return l.openAllBut("") }

func (l *Lab) openAllBut(except string) ([]*Experiment, error) {
	names, err := l.Names()
	var all []*Experiment
	for _, name := range lists.Filter(names, func(name string) bool { return name != except }) {
		plan, found, err := l.latestPlan(name)
		if err != nil {
			return nil, err
		}
		if found {
			all = append(all, l.withPlan(plan))
		}
	}
	return all, err
}

func listNames(names []string) string {
	if len(names) == 0 {
		return "it has none yet"
	}
	return "it has " + strings.Join(names, ", ")
}

func (l *Lab) experimentDir(name string) store.Path { return l.root.Join("experiments", name) }

func (l *Lab) plans(name string) store.Series[Plan] {
	return store.Series[Plan]{Prefix: l.experimentDir(name).Join("plan-")}
}

func (l *Lab) latestPlan(name string) (Plan, bool, error) {
	plans, err := l.plans(name).All(l.ctx)
	if err != nil || len(plans) == 0 {
		return Plan{}, false, err
	}
	return latestOf(plans), true, nil
}

// withPlan gives the experiment as a plan describes it, whether or not that plan is stored.
func (l *Lab) withPlan(plan Plan) *Experiment {
	e := &Experiment{
		Lab:   l,
		Plan:  plan,
		dir:   l.experimentDir(plan.Experiment.Name),
		tasks: map[string]digested[tasks.Task]{},
		arms:  map[string]digested[experiments.Arm]{},
	}
	e.revisions = sync.OnceValues(e.readRevisions)
	for _, task := range plan.Experiment.Tasks {
		e.tasks[task.Name] = digested[tasks.Task]{task, task.Digest()}
	}
	for _, arm := range plan.Experiment.Arms {
		e.arms[arm.Name] = digested[experiments.Arm]{arm, arm.Digest()}
	}
	return e
}

// Name is the experiment's name.
func (e *Experiment) Name() string { return e.Plan.Experiment.Name }

// Planned counts the trials of the plan.
func (e *Experiment) Planned() int { return e.Plan.Experiment.BlockCount() * len(e.arms) }

// TrialIDs lists the ids of the plan's trials, run or not, without the index.
func (e *Experiment) TrialIDs() ([]string, error) {
	if e.Imported() {
		trials, err := e.Trials()
		return lists.Map(trials, func(trial Trial) string { return trial.ID }), err
	}
	var ids []string
	for _, task := range e.Plan.Experiment.Tasks {
		for _, arm := range e.Plan.Experiment.Arms {
			for attempt := range task.Attempts {
				ids = append(ids, experiments.TrialID{Experiment: e.Name(), Task: task.Name, Arm: arm.Name, Attempt: attempt + 1}.String())
			}
		}
	}
	return ids, nil
}

// Stored gives the named experiment as its latest plan has it, or the zero value.
func (l *Lab) Stored(name string) (experiments.Experiment, error) {
	plan, _, err := l.latestPlan(name)
	return plan.Experiment, err
}

// readRevisions opens the experiment with each of its stored plans.
func (e *Experiment) readRevisions() ([]*Experiment, error) {
	plans, err := e.Lab.plans(e.Name()).All(e.Lab.ctx)
	revisions := make([]*Experiment, len(plans))
	for i, plan := range plans {
		revisions[i] = e.Lab.withPlan(plan)
	}
	return revisions, err
}

// latestOf gives the last of an experiment's plans, with the time at which each arm was added. An edited arm counts as added anew.
func latestOf(plans []Plan) Plan {
	latest := plans[len(plans)-1]
	if len(plans) == 1 || latest.Experiment.Imported {
		return latest
	}
	added, before := map[string]time.Time{}, armDigests(plans[0].Experiment)
	for _, plan := range plans[1:] {
		digests := armDigests(plan.Experiment)
		for name, digest := range digests {
			if digest != before[name] {
				added[name] = plan.Recorded
			}
		}
		before = digests
	}
	latest.Experiment.Arms = lists.Map(latest.Experiment.Arms, func(arm experiments.Arm) experiments.Arm {
		arm.Added = added[arm.Name]
		return arm
	})
	return latest
}
