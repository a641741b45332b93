package tasklist

import (
	"fmt"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// Screener answers an experiment's questions about its tasks from a lab's other experiments.
type Screener struct{ *notebook.Lab }

// Tasks sums up each task's history, from the control's own model where there is some.
func (s Screener) Tasks(experiment experiments.Experiment) (map[string]experiments.TaskHistory, error) {
	others, err := s.AllBut(experiment.Name)
	if err != nil {
		return nil, err
	}
	history := notebook.HistoryOf(others)
	// A control that calls no model gives way to the first arm that does.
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

// Warnings name the experiment's floor and ceiling tasks. Trouble in reading
// other experiments is a warning too: it is no reason to stop this one.
func (s Screener) Warnings(experiment experiments.Experiment) []string {
	if experiment.Branch != nil { // the user picked this very trial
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
				len(names), view.Plural(len(experiment.Tasks), "task"), end.label, view.Some(names), end.remark))
		}
	}
	return warnings
}
