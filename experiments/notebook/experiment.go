package notebook

import (
	"errors"
	"fmt"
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
	return l.view(plans[len(plans)-1]), nil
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

// asksFor reports whether trial is one that the plan asks for.
func (e *Experiment) asksFor(trial Trial) bool {
	task, hasTask := e.tasks[trial.Task]
	arm, hasArm := e.arms[trial.Arm]
	return hasTask && hasArm && trial.Attempt <= task.value.Attempts &&
		e.counts(trial.Task, trial.Grading) && trial.TaskDigest == task.digest && trial.ArmDigest == arm.digest
}

// Results gathers the plan's trials, without opening a finished trial's journal.
func (e *Experiment) Results() (Results, error) { return e.results(whole) }

// LeanResults is Results without the calls per tool, in less time and memory.
func (e *Experiment) LeanResults() (Results, error) { return e.results(lean) }

func (e *Experiment) results(into decoding) (Results, error) {
	gather := e.ownResults
	if e.Imported() {
		gather = e.importedResults
	}
	results, err := gather(into)
	if err == nil {
		results.Protocol, err = e.protocol(results.Trials)
	}
	return results, err
}

func (e *Experiment) ownResults(into decoding) (Results, error) {
	status, err := e.Status()
	if err != nil {
		return Results{}, err
	}
	rows, err := e.Lab.indexed(e.Name(), into)
	if err != nil {
		return Results{}, err
	}
	spend, err := e.spend(rows)
	if err != nil {
		return Results{}, err
	}
	results := Results{Plan: e.Plan, State: status.State, Cause: status.Cause, Trials: e.current(rows.trials)}
	results.Unproven = slices.DeleteFunc(status.Unproven, func(name string) bool { return e.tasks[name].digest == "" })
	if results.setSpend(spend.spent); spend.forked {
		results.Saved = spend.saved.known()
	}
	return results, nil
}

// current picks each planned trial's result, or else its latest invalid record. It overwrites rows.
func (e *Experiment) current(rows []Trial) []Trial {
	trials := rows[:0]
	place := make(map[string]int, len(rows))
	for _, row := range rows {
		if !e.asksFor(row) {
			continue
		}
		i, seen := place[row.ID]
		switch {
		case !seen:
			place[row.ID] = len(trials)
			trials = append(trials, row)
		case trials[i].Score == nil && (row.Score != nil || row.Ended.After(trials[i].Ended)):
			trials[i] = row
		}
	}
	return trials
}

func (e *Experiment) spend(rows listing) (accounts, error) {
	var spend accounts
	scored := make(map[string]bool, len(rows.files))
	for i, row := range rows.trials {
		if row.Score != nil && e.counts(row.Task, row.Grading) {
			scored[strings.TrimSuffix(rows.files[i], resultEnding(row.Grading))] = true
			spend.add(row.Cost, row.Fork)
		}
	}
	keys, err := list(e.dir.join("work"))
	if err != nil {
		return spend, err
	}
	for _, key := range keys {
		if scored[key] {
			continue
		}
		slot := &Slot{Key: key, experiment: e}
		measures, err := slot.Measures()
		fork, forkErr := slot.Fork()
		if err := errors.Join(err, forkErr); err != nil {
			return spend, fmt.Errorf("adding up spend: %w", err)
		}
		if measures.Turns == nil || *measures.Turns > 0 || measures.Cost != nil {
			spend.add(measures.Cost, fork)
		}
	}
	return spend, nil
}
