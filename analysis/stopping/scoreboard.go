package stopping

import (
	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// Scoreboard holds all that a monitor knows, in a form small enough for a workflow's history.
type Scoreboard struct {
	Design sequential.Design
	Blocks int         // the cap
	Tasks  []int       // by block
	Scores [][]float64 // by arm, then block
	Looks  map[int]int `json:",omitempty"` // by arm: earlier tries at its comparison
}

func (s *Scoreboard) newTest(arm int) *sequential.Test {
	design := s.Design
	design.Looks = s.Looks[arm]
	return sequential.New(design)
}

// Markers in Scoreboard.Scores for a trial without a score.
const (
	pending = -1
	invalid = -2
)

func (s *Scoreboard) enter(at Position, score *float64) {
	for len(s.Tasks) <= at.Block {
		s.Tasks = append(s.Tasks, 0)
	}
	for len(s.Scores[at.Arm]) <= at.Block {
		s.Scores[at.Arm] = append(s.Scores[at.Arm], pending)
	}
	s.Tasks[at.Block], s.Scores[at.Arm][at.Block] = at.Task, invalid
	if analysis.ValidScore(score) {
		s.Scores[at.Arm][at.Block] = *score
	}
}

func (s *Scoreboard) score(arm, block int) float64 {
	if block >= len(s.Scores[arm]) {
		return pending
	}
	return s.Scores[arm][block]
}

// Ended reports whether a trial has a record, with a score or without.
func (s *Scoreboard) Ended(at Position) bool { return s.score(at.Arm, at.Block) != pending }

// feed gives a test one block. If fill is nil, it skips a block that has an invalid trial.
func (s *Scoreboard) feed(test *sequential.Test, arm, block int, fill *analysis.Imputation) {
	own, control := s.score(arm, block), s.score(Control, block)
	if fill == nil && (own == invalid || control == invalid) {
		return
	}
	if own == invalid {
		own = fill.Arm
	}
	if control == invalid {
		control = fill.Control
	}
	test.Add(s.Tasks[block], own-control)
}

// Control is the control's number among the arms.
const Control = 0

// Position identifies a trial by the indexes of its block, in launch order, and of its task and arm.
type Position struct {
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

// Position finds one of the experiment's trials.
func (o Order) Position(task, arm string, attempt int) Position {
	return Position{Block: o.blocks[experiments.Block{Task: task, Attempt: attempt}], Task: o.tasks[task], Arm: o.arms[arm]}
}

// Replay builds the monitor from a sequential experiment's records, which may be in any order.
func Replay(results notebook.Results) *Monitor {
	e := results.Plan.Experiment
	order := OrderOf(e)
	board := Scoreboard{Design: DesignOf(e), Blocks: e.BlockCount(), Scores: make([][]float64, len(e.Arms)), Looks: map[int]int{}}
	for arm, tries := range e.EarlierTries {
		board.Looks[order.arms[arm]] = tries
	}
	for _, t := range results.Trials {
		board.enter(order.Position(t.Task, t.Arm, t.Attempt), t.Score)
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
