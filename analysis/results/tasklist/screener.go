package tasklist

import (
	"fmt"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/pooling"
)

// Screener looks up how an experiment's tasks have done in the lab's other experiments.
type Screener struct{ *notebook.Lab }

// Tasks sums up each task's history, from the control's own model where there is some.
func (s Screener) Tasks(experiment experiments.Experiment) (map[string]experiments.TaskHistory, error) {
	others, err := s.AllBut(experiment.Name)
	if err != nil {
		return nil, err
	}
	history := pooling.HistoryOf(others)
	// Use the control's model or, if it has none, that of the first arm with one.
	arm := experiment.Arms[max(0, slices.IndexFunc(experiment.Arms, callsModel))]
	known := make(map[string]experiments.TaskHistory, len(experiment.Tasks))
	for _, task := range experiment.Tasks {
		f := FiguresOf(history.Closest(task, arm))
		seen := experiments.TaskHistory{Trials: f.Trials, PassRate: f.PassRate, Label: string(f.Label)}
		if f.Mean != nil {
			seen.Sum = *f.Mean * float64(f.Trials)
		}
		known[task.Name] = seen
	}
	return known, nil
}

// MaxBlocks is the cap of a sequential experiment that sets no attempts.
func (Screener) MaxBlocks(experiment experiments.Experiment) int {
	return stopping.MaxBlocks(experiment)
}

func callsModel(arm experiments.Arm) bool { return arm.Model.API != "" }

// Warnings name the experiment's floor and ceiling tasks. An error in reading
// other experiments is only a warning, since it is no reason to stop this one.
func (s Screener) Warnings(experiment experiments.Experiment) []string {
	if experiment.Branch != nil { // the user chose the trial to fork
		return nil
	}
	if !slices.ContainsFunc(experiment.Arms, callsModel) {
		return nil
	}
	known, err := s.Tasks(experiment)
	if err != nil {
		return []string{"cannot read the tasks' history: " + err.Error()}
	}
	var warnings []string
	for _, end := range []struct {
		label  analysis.Label
		remark string
	}{
		{analysis.FloorTask, "nearly always failed, so only an arm that unlocks them can show a difference"},
		{analysis.CeilingTask, "nearly always passed, so they can show harm but little gain"},
	} {
		var names []string
		for _, task := range experiment.Tasks {
			if known[task.Name].Label == string(end.label) {
				names = append(names, task.Name)
			}
		}
		if len(names) > 0 {
			warnings = append(warnings, fmt.Sprintf("history puts %d of %s at the %s: %s.\n  They are %s.\n  To leave them out, add: where: label != %[3]q",
				len(names), render.Plural(len(experiment.Tasks), "task"), end.label, render.Some(names), end.remark))
		}
	}
	return warnings
}
