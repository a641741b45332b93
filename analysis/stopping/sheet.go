package stopping

import (
	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
)

// Sheet holds all that a monitor knows, in a form small enough for a workflow's history.
type Sheet struct {
	Design sequential.Design
	Blocks int         // the cap
	Tasks  []int       // by block
	Scores [][]float64 // by arm, then block
	Looks  map[int]int `json:",omitempty"` // by arm: earlier tries at its comparison
}

func (s *Sheet) newTest(arm int) *sequential.Test {
	design := s.Design
	design.Looks = s.Looks[arm]
	return sequential.New(design)
}

// What stands in a sheet for want of a score.
const (
	pending = -1
	invalid = -2
)

func (s *Sheet) enter(at Place, score *float64) {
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

func (s *Sheet) score(arm, block int) float64 {
	if block >= len(s.Scores[arm]) {
		return pending
	}
	return s.Scores[arm][block]
}

// Ended reports whether a trial has a record, with a score or without.
func (s *Sheet) Ended(at Place) bool { return s.score(at.Arm, at.Block) != pending }

// feed gives a test one block. Without a fill, it skips a block that has an invalid trial.
func (s *Sheet) feed(test *sequential.Test, arm, block int, fill *analysis.Fill) {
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
