package stopping

import (
	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// Order numbers an experiment's trials.
type Order struct {
	blocks      map[experiments.Block]int
	tasks, arms map[string]int
	drawn       []experiments.ChangeSet // by block
}

// OrderOf numbers the trials of e.
func OrderOf(e experiments.Experiment) Order {
	o := Order{blocks: map[experiments.Block]int{}, tasks: map[string]int{}, arms: map[string]int{}}
	for i, block := range e.Blocks() {
		o.blocks[block], o.drawn = i, append(o.drawn, e.DrawnFor(block))
	}
	for i, task := range e.Tasks {
		o.tasks[task.Name] = i
	}
	for i, arm := range e.Arms {
		o.arms[arm.Name] = i
	}
	return o
}

// Position finds one of the experiment's trials.
func (o Order) Position(task, arm string, attempt int) Position {
	block := o.blocks[experiments.Block{Task: task, Attempt: attempt}]
	return Position{Block: block, Task: o.tasks[task], Arm: o.arms[arm], Drawn: o.drawn[block]}
}

// compared lists a sequential experiment's comparisons.
func (o Order) compared(e experiments.Experiment) (all []Sides) {
	for n, arm := range e.Compared() {
		if e.Changes != nil {
			all = append(all, Sides{Arm: o.arms[experiments.Drawn], Control: o.arms[experiments.Mirror], Change: &n})
		} else {
			all = append(all, Sides{Arm: o.arms[arm.Name], Control: o.arms[e.ControlOf(arm.Name)]})
		}
	}
	return all
}

// Replay builds the monitor from a sequential experiment's records, which may be in any order.
func Replay(results notebook.Results) *Monitor {
	e := results.Plan.Experiment
	order := OrderOf(e)
	board := Scoreboard{
		Design: DesignOf(e), Blocks: e.BlockCount(), Scores: make([][]float64, len(e.Arms)), Looks: map[int]int{},
		Compared: order.compared(e), Best: e.Design.Goal == experiments.Best,
	}
	for number, arm := range e.Settings() {
		if tries := e.EarlierTries[arm.Name]; tries > 0 {
			board.Looks[number] = tries
		}
	}
	for i, t := range results.Trials {
		board.enter(order.Position(t.Task, t.Arm, t.Attempt), ResultOf(e.Design, &results.Trials[i]))
	}
	return New(board)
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
