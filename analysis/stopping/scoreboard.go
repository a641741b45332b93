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
	Looks  map[int]int `json:",omitempty"` // by Sides.Number: earlier tries at that comparison

	Compared []Sides                 `json:",omitempty"` // if nil, each arm after the first is compared with the first
	Drawn    []experiments.ChangeSet `json:",omitempty"` // by block, in an experiment of changes
	Costs    [][]float64             `json:",omitempty"` // like Scores, if the design is for cheaper arms
	Best     bool                    `json:",omitempty"` // the arms race
}

// Sides says which trial of a block has what is tested, and which it is compared with.
type Sides struct {
	Arm, Control int
	// Change, if set, is the number of a change. The two sides swap in the blocks where it was not drawn.
	Change *int `json:",omitempty"`
}

// Number is that of the arm or the change, among Experiment.Settings.
func (s Sides) Number() int {
	if s.Change != nil {
		return *s.Change + 1
	}
	return s.Arm
}

func (s Sides) has(arm int) bool { return s.Arm == arm || s.Control == arm }

func (s *Scoreboard) compared() []Sides {
	all := s.Compared
	for arm := Control + 1; s.Compared == nil && arm < len(s.Scores); arm++ {
		all = append(all, Sides{Arm: arm})
	}
	return all
}

func (s *Scoreboard) newTest(sides Sides) *sequential.Test {
	design := s.Design
	design.Looks = s.Looks[sides.Number()]
	return sequential.New(design)
}

// Markers in Scoreboard.Scores for a trial without a score.
const (
	pending = -1
	invalid = -2
)

// Result is how a trial ended. Score is nil if it is invalid, and Cost if that is unknown or not needed.
type Result struct{ Score, Cost *float64 }

// ResultOf reads a trial's record.
func ResultOf(design experiments.Design, t *notebook.Trial) Result {
	return Result{Score: t.Score, Cost: t.CostIn(design.Cost)}
}

func (s *Scoreboard) enter(at Position, result Result) {
	s.Tasks = withEntry(s.Tasks, at.Block, at.Task, 0)
	if at.Drawn != 0 {
		s.Drawn = withEntry(s.Drawn, at.Block, at.Drawn, 0)
	}
	score, cost := float64(invalid), float64(invalid)
	if analysis.ValidScore(result.Score) {
		score = *result.Score
	}
	if analysis.KnownAmount(result.Cost) {
		cost = *result.Cost
	}
	s.Scores[at.Arm] = withEntry(s.Scores[at.Arm], at.Block, score, pending)
	if s.Design.Cheaper {
		s.Costs = append(s.Costs, make([][]float64, len(s.Scores)-len(s.Costs))...)
		s.Costs[at.Arm] = withEntry(s.Costs[at.Arm], at.Block, cost, pending)
	}
}

// withEntry sets an item of a list, which it lengthens with blanks if it must.
func withEntry[Item any](items []Item, at int, item, blank Item) []Item {
	for len(items) <= at {
		items = append(items, blank)
	}
	items[at] = item
	return items
}

func (s *Scoreboard) drawn(block int) experiments.ChangeSet {
	if block >= len(s.Drawn) {
		return 0
	}
	return s.Drawn[block]
}

func (s *Scoreboard) score(arm, block int) float64 {
	if block >= len(s.Scores[arm]) {
		return pending
	}
	return s.Scores[arm][block]
}

// Ended reports whether a trial has a record, with a score or without.
func (s *Scoreboard) Ended(at Position) bool { return s.score(at.Arm, at.Block) != pending }

func (s *Scoreboard) ended(sides Sides, block int) bool {
	return s.score(sides.Arm, block) != pending && s.score(sides.Control, block) != pending
}

// feed gives a test one block. If fill is nil, it skips a block that has an invalid trial.
func (s *Scoreboard) feed(test *sequential.Test, sides Sides, block int, fill *analysis.Imputation) {
	if sides.Change != nil && !s.drawn(block).Has(*sides.Change) {
		sides.Arm, sides.Control = sides.Control, sides.Arm
	}
	own, control := s.score(sides.Arm, block), s.score(sides.Control, block)
	switch valid := own != invalid && control != invalid; {
	case valid && s.Design.Cheaper:
		test.AddWithCosts(s.Tasks[block], own-control, s.costs(sides, block))
	case valid:
		test.Add(s.Tasks[block], own-control)
	case fill != nil:
		test.Add(s.Tasks[block], orImputed(own, fill.Arm)-orImputed(control, fill.Control))
	}
}

// costs counts an unknown cost against the arm.
func (s *Scoreboard) costs(sides Sides, block int) sequential.Costs {
	return sequential.Costs{Arm: orImputed(s.Costs[sides.Arm][block], s.Design.CostLimit), Control: orImputed(s.Costs[sides.Control][block], 0)}
}

func orImputed(value, imputed float64) float64 {
	if value == invalid {
		return imputed
	}
	return value
}

// Control is the control's number among the arms.
const Control = 0

// Position identifies a trial by the indexes of its block, in launch order, and of its task and arm.
type Position struct {
	Block int `json:",omitempty"`
	Task  int `json:",omitempty"`
	Arm   int `json:",omitempty"`

	Drawn experiments.ChangeSet `json:",omitempty"` // for its block
}
