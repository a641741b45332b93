// Package pooling puts the trials of many experiments together, counting a trial that several of them hold only once.
package pooling

import (
	"slices"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// PastTrial is a trial together with the experiment, task and arm that it belongs to.
type PastTrial struct {
	*notebook.Trial
	Experiment string
	TaskPlan   *tasks.Task
	ArmPlan    *experiments.Arm
	Version    string  // the VersionOf its task; empty for an imported trial
	Pass       float64 // the lowest score that passes in its experiment
}

// VersionOf is a task's digest without its budget: a new limit does not make a new problem.
// Nor does naming the docs that are relevant to it.
func VersionOf(task tasks.Task) string {
	task.Budget = tasks.Budget{}
	return task.WithoutRelevant().Digest()
}

// Past lists the trials of all the results, invalid ones too. A trial that several experiments hold is listed once.
func Past(all []notebook.Results) []PastTrial {
	var past []PastTrial
	copies := countedElsewhere(all)
	for _, results := range all {
		planned := results.Plan.Experiment
		arms := map[string]*experiments.Arm{}
		for i, arm := range planned.Arms {
			arms[arm.Name] = &planned.Arms[i]
		}
		plans, versions := map[string]*tasks.Task{}, map[string]string{}
		for i, task := range planned.Tasks {
			plans[task.Name], versions[task.Name] = &planned.Tasks[i], VersionOf(task)
		}
		past = slices.Grow(past, len(results.Trials))
		for i := range results.Trials {
			trial := &results.Trials[i]
			if copies[trial] {
				continue
			}
			one := PastTrial{Trial: trial, Experiment: planned.Name, TaskPlan: plans[trial.Task], ArmPlan: arms[trial.Arm], Pass: planned.Design.PassScore()}
			if trial.TaskDigest != "" {
				one.Version = versions[trial.Task]
			}
			past = append(past, one)
		}
	}
	return past
}

// History holds past trials by task name. It has none of oracle and nop arms,
// which say nothing about how hard a task is.
type History map[string][]PastTrial

// HistoryOf indexes the trials of all the results.
func HistoryOf(all []notebook.Results) History {
	history := History{}
	for _, trial := range Past(all) {
		if trial.ArmPlan.Agent.UsesModel() {
			history[trial.Task] = append(history[trial.Task], trial)
		}
	}
	return history
}

// Of gives the scored trials that say how a task would go for an arm: those of
// this version of the task, and imported ones of its name. A scripted model and
// a real one say nothing about each other.
func (h History) Of(task tasks.Task, arm experiments.Arm) []PastTrial {
	if len(h[task.Name]) == 0 {
		return nil
	}
	version, scripted := VersionOf(task), arm.Model.API == experiments.Scripted
	return lists.Filter(h[task.Name], func(t PastTrial) bool {
		return t.Score != nil && t.Scripted == scripted && (t.Version == "" || t.Version == version)
	})
}

// Closest is Of, narrowed to the trials of the arm's own model if there are any.
func (h History) Closest(task tasks.Task, arm experiments.Arm) []PastTrial {
	trials := h.Of(task, arm)
	own := lists.Filter(trials, func(t PastTrial) bool {
		model := t.ArmPlan.Model
		return model.ID == arm.Model.ID && model.Script == arm.Model.Script && model.ID+model.Script != ""
	})
	if len(own) > 0 {
		return own
	}
	return trials
}
