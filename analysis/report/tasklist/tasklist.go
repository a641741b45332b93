// Package tasklist says how hard each task has proved to be.
package tasklist

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// List is the history of a set of tasks.
type List struct {
	Experiments []string `json:"experiments"`
	Arm         string   `json:"arm,omitempty"` // the only arm counted
	Tasks       []Task   `json:"tasks"`         // by name
}

// Task is one version of a task, as real models or as scripted ones found it.
type Task struct {
	Name     string `json:"task"`
	Version  string `json:"version,omitempty"` // empty when it has only imported trials, or none
	Suite    string `json:"suite,omitempty"`
	Scripted bool   `json:"scripted"`
	Figures
	Retired *notebook.Retirement `json:"retired,omitempty"`
}

// Figures sum up trials. Invalid ones are counted, and enter nothing else.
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
	history := notebook.HistoryOf(all)
	if err := checkArm(history, arm); err != nil {
		return List{}, err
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
		for _, task := range versions(lists.Filter(history[name], func(t notebook.PastTrial) bool { return arm == "" || t.Arm == arm })) {
			task.Name, task.Suite = name, suites[name]
			if retirement, ok := retired[name]; ok {
				task.Retired = &retirement
			}
			list.Tasks = append(list.Tasks, task)
		}
	}
	return list, nil
}

func checkArm(history notebook.History, arm string) error {
	if arm == "" {
		return nil
	}
	names := map[string]bool{}
	for _, trials := range history {
		for _, trial := range trials {
			names[trial.Arm] = true
		}
	}
	if names[arm] {
		return nil
	}
	return badinput.Errorf("no arm %q has trials here (oracle and nop do not count); those that have: %s",
		arm, cmp.Or(strings.Join(slices.Sorted(maps.Keys(names)), ", "), "none"))
}

// versions splits the trials of one task name into the sets that may be pooled.
func versions(trials []notebook.PastTrial) []Task {
	if len(trials) == 0 {
		return []Task{{Figures: FiguresOf(nil)}}
	}
	var rows []Task
	byKind := lists.GroupBy(trials, func(t notebook.PastTrial) bool { return t.Scripted })
	for _, scripted := range []bool{false, true} {
		byVersion := lists.GroupBy(byKind[scripted], func(t notebook.PastTrial) string { return t.Version })
		var imported []notebook.PastTrial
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
func FiguresOf(trials []notebook.PastTrial) Figures {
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
