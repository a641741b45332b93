package stopping

import (
	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// Control is the control's number among the arms.
const Control = 0

// Place is a trial by numbers: its block's in launch order, and its task's and arm's in the experiment.
type Place struct {
	Block int `json:",omitempty"`
	Task  int `json:",omitempty"`
	Arm   int `json:",omitempty"`
}

// Order numbers an experiment's trials.
type Order struct {
	blocks      map[experiments.Block]int
	tasks, arms map[string]int
}

// OrderOf numbers the trials of e.
func OrderOf(e experiments.Experiment) Order {
	o := Order{blocks: map[experiments.Block]int{}, tasks: map[string]int{}, arms: map[string]int{}}
	for i, block := range e.Blocks() {
		o.blocks[block] = i
	}
	for i, task := range e.Tasks {
		o.tasks[task.Name] = i
	}
	for i, arm := range e.Arms {
		o.arms[arm.Name] = i
	}
	return o
}

// Place finds one of the experiment's trials.
func (o Order) Place(task, arm string, attempt int) Place {
	return Place{Block: o.blocks[experiments.Block{Task: task, Attempt: attempt}], Task: o.tasks[task], Arm: o.arms[arm]}
}

// Replay gives the monitor that a sequential experiment's records amount to, in whatever order they come.
func Replay(results notebook.Results) *Monitor {
	e := results.Plan.Experiment
	order := OrderOf(e)
	sheet := Sheet{Design: DesignOf(e), Blocks: e.BlockCount(), Scores: make([][]float64, len(e.Arms)), Looks: map[int]int{}}
	for arm, tries := range e.EarlierTries {
		sheet.Looks[order.arms[arm]] = tries
	}
	for _, t := range results.Trials {
		sheet.enter(order.Place(t.Task, t.Arm, t.Attempt), t.Score)
	}
	return New(sheet)
}

// Complete reports whether a run would find nothing to do.
func Complete(results notebook.Results) bool {
	e := results.Plan.Experiment
	if e.Design.IsSequential() {
		monitor := Replay(results)
		return monitor.Done() && len(monitor.Retries()) == 0
	}
	scored := 0
	for _, t := range results.Trials {
		if analysis.ValidScore(t.Score) {
			scored++
		}
	}
	return scored == e.BlockCount()*len(e.Arms)
}
