package notebook

import (
	"slices"
	"strings"
	"sync"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Experiment is a stored experiment, seen through its latest plan.
type Experiment struct {
	Lab   *Lab
	Plan  Plan
	dir   address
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
		if plans, err = l.plans(name).all(); err != nil {
			return nil, err
		}
	}
	if len(plans) == 0 {
		return nil, badinput.Errorf("the lab has no experiment %q; %s", name, offer(names))
	}
	return l.view(latestOf(plans)), nil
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
		return nil, badinput.Errorf("name an experiment of the lab; %s", offer(names))
	}
	return l.Experiment(names[0])
}

// Opened opens every experiment that has stored a plan, by name.
func (l *Lab) Opened() ([]*Experiment, error) {
	names, err := l.Names()
	var all []*Experiment
	for _, name := range names {
		plan, found, err := l.latestPlan(name)
		if err != nil {
			return nil, err
		}
		if found {
			all = append(all, l.view(plan))
		}
	}
	return all, err
}

func offer(names []string) string {
	if len(names) == 0 {
		return "it has none yet"
	}
	return "it has " + strings.Join(names, ", ")
}

func (l *Lab) experimentDir(name string) address { return l.at("experiments", name) }

func (l *Lab) plans(name string) series[Plan] {
	return series[Plan]{prefix: l.experimentDir(name).join("plan-")}
}

func (l *Lab) latestPlan(name string) (Plan, bool, error) {
	plans, err := l.plans(name).all()
	if err != nil || len(plans) == 0 {
		return Plan{}, false, err
	}
	return latestOf(plans), true, nil
}

func (l *Lab) view(plan Plan) *Experiment {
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
