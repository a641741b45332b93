// Package tasklist says how hard each task has proved to be.
package tasklist

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/pooling"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// List is the history of a set of tasks.
type List struct {
	Experiments []string `json:"experiments"`
	Arm         string   `json:"arm,omitempty"` // the only arm counted
	Tasks       []Task   `json:"tasks"`         // by name
}

// Task is the history of one version of a task. Real and scripted models are counted separately.
type Task struct {
	Name     string `json:"task"`
	Version  string `json:"version,omitempty"` // empty when it has only imported trials, or none
	Suite    string `json:"suite,omitempty"`
	Scripted bool   `json:"scripted"`
	Figures
	Retired *notebook.Retirement `json:"retired,omitempty"`
}

// Figures sum up trials. Invalid ones count only in Invalid.
type Figures struct {
	Trials   int      `json:"trials"` // scored
	Passed   int      `json:"passed"`
	Invalid  int      `json:"invalid"`
	Mean     *float64 `json:"mean"`      // nil without trials
	PassRate *float64 `json:"pass_rate"` // likewise
	analysis.Screening
}

// Build lists the tasks of the results. With an arm's name, only that arm's trials count.
func Build(all []notebook.Results, arm string, retired map[string]notebook.Retirement) (List, error) {
	history := pooling.HistoryOf(all)
	if arm != "" {
		trials := slices.Concat(slices.Collect(maps.Values(history))...)
		if byArm := lists.GroupBy(trials, func(t pooling.PastTrial) string { return t.Arm }); byArm[arm] == nil {
			return List{}, badinput.Errorf("no arm %q has trials here (oracle and nop do not count); those that have: %s",
				arm, cmp.Or(strings.Join(slices.Sorted(maps.Keys(byArm)), ", "), "none"))
		}
	}
	list := List{Arm: arm, Tasks: []Task{}, Experiments: []string{}}
	suites := map[string]string{}
	for _, results := range all {
		list.Experiments = append(list.Experiments, results.Plan.Experiment.Name)
		for _, task := range results.Plan.Experiment.Tasks {
			suites[task.Name] = cmp.Or(suites[task.Name], task.Suite)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(suites)) {
		for _, task := range versions(lists.Filter(history[name], func(t pooling.PastTrial) bool { return arm == "" || t.Arm == arm })) {
			task.Name, task.Suite = name, suites[name]
			if retirement, ok := retired[name]; ok {
				task.Retired = &retirement
			}
			list.Tasks = append(list.Tasks, task)
		}
	}
	return list, nil
}

// versions splits the trials of one task name into the sets that may be pooled.
func versions(trials []pooling.PastTrial) []Task {
	if len(trials) == 0 {
		return []Task{{Figures: FiguresOf(nil)}}
	}
	var rows []Task
	byKind := lists.GroupBy(trials, func(t pooling.PastTrial) bool { return t.Scripted })
	for _, scripted := range []bool{false, true} {
		byVersion := lists.GroupBy(byKind[scripted], func(t pooling.PastTrial) string { return t.Version })
		var imported []pooling.PastTrial
		if len(byVersion) > 1 {
			imported = byVersion[""]
			delete(byVersion, "")
		}
		for _, version := range slices.Sorted(maps.Keys(byVersion)) {
			rows = append(rows, Task{Version: version, Scripted: scripted, Figures: FiguresOf(append(byVersion[version], imported...))})
		}
	}
	return rows
}

// FiguresOf sums up trials of one task.
func FiguresOf(trials []pooling.PastTrial) Figures {
	var f Figures
	sum := 0.0
	for _, trial := range trials {
		if !analysis.ValidScore(trial.Score) {
			f.Invalid++
			continue
		}
		f.Trials++
		sum += *trial.Score
		if trial.Passes(trial.Pass) {
			f.Passed++
		}
	}
	if f.Trials > 0 {
		f.Mean, f.PassRate = new(sum/float64(f.Trials)), new(float64(f.Passed)/float64(f.Trials))
	}
	f.Screening = analysis.Screen(sum, f.Trials)
	return f
}
