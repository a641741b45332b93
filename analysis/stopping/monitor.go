// Package stopping feeds an experiment's trials to its sequential tests. Runs,
// progress and reports all decide through it, so they always agree.
package stopping

import (
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Monitor feeds each arm's test the blocks in launch order, up to the first in which the arm or
// the control has not ended. The result therefore does not depend on the order in which trials end.
type Monitor struct {
	Scoreboard
	Tests []*ArmTest // one for each comparison
	Race  *Race      // nil unless the goal is the best arm
}

// ArmTest is the sequential test of one arm or change, and how many blocks it has used.
type ArmTest struct {
	*sequential.Test
	Sides
	Reached int // the blocks behind the test's result, skipped ones included
	Used    int // those, and any further blocks that a race had a use for
	next    int // the next block to feed; past Reached while worst or best is still running

	BeatenBy *ArmTest // in a race, the arm that led when this one was dropped

	// worst scores every invalid trial against the arm, and best in its favour. The main test stops
	// with no evidence to spare, so the arm keeps running until the relevant one of these stops too.
	worst, best *sequential.Test
}

var (
	againstArm = analysis.Imputation{Arm: 0, Control: 1}
	forArm     = analysis.Imputation{Arm: 1, Control: 0}
)

// New starts from the scores in a scoreboard.
func New(board Scoreboard) *Monitor {
	m := &Monitor{Scoreboard: board}
	m.restart()
	return m
}

func (m *Monitor) restart() {
	m.Tests = lists.Map(m.compared(), func(sides Sides) *ArmTest {
		return &ArmTest{Test: m.newTest(sides), Sides: sides, worst: m.newTest(sides), best: m.newTest(sides)}
	})
	if m.Best {
		m.Race = &Race{monitor: m, Rivals: slices.Clone(m.Tests)}
	}
	m.advance()
}

// Add takes a trial's result. It replaces an earlier one.
func (m *Monitor) Add(at Position, result Result) {
	again := m.Ended(at)
	m.enter(at, result)
	if again {
		m.restart()
	}
	m.advance()
}

func (m *Monitor) advance() {
	if m.Race != nil {
		m.Race.advance()
		return
	}
	for _, bet := range m.Tests {
		for m.undecided(bet) && m.ended(bet.Sides, bet.next) {
			m.step(bet)
		}
	}
}

func (m *Monitor) step(bet *ArmTest) {
	if bet.State() == sequential.Continue {
		m.feed(bet.Test, bet.Sides, bet.next, nil)
		bet.Reached++
		bet.Used++
	}
	m.feed(bet.worst, bet.Sides, bet.next, &againstArm)
	m.feed(bet.best, bet.Sides, bet.next, &forArm)
	bet.next++
}

func (m *Monitor) undecided(bet *ArmTest) bool {
	return bet.next < m.Blocks && bet.confirming().State() == sequential.Continue
}

// Open reports whether a comparison needs more trials.
func (m *Monitor) Open(bet *ArmTest) bool {
	if m.Race != nil {
		return m.Race.wants(bet)
	}
	return m.undecided(bet)
}

// confirming is the test that must confirm the arm's result. It is the main test if none has to.
func (b *ArmTest) confirming() *sequential.Test {
	switch state := b.State(); {
	case state == sequential.Better, state == sequential.Cheaper, state == sequential.NotBetter && b.Design.TestHarm:
		return b.worst
	case state == sequential.Worse && b.Design.TestHarm:
		return b.best
	}
	return b.Test
}

func (b *ArmTest) confirmed() bool {
	return b.State() != sequential.Continue && b.confirming().State() == b.State()
}

// settled reports whether the arm has a result that no retry may change.
func (m *Monitor) settled(bet *ArmTest) bool {
	return bet.confirmed() || bet.BeatenBy != nil || m.Race != nil && m.Race.Picked > 0
}

// Wants reports whether an arm needs more trials. A control does while any arm that is compared with it does.
func (m *Monitor) Wants(arm int) bool {
	return slices.ContainsFunc(m.Tests, func(bet *ArmTest) bool { return bet.has(arm) && m.Open(bet) })
}

// Done reports whether every comparison has stopped or reached the cap.
func (m *Monitor) Done() bool { return !slices.ContainsFunc(m.Tests, m.Open) }

// Front is the first block that some test is waiting for.
func (m *Monitor) Front() int {
	front := m.Blocks
	for _, bet := range lists.Filter(m.Tests, m.Open) {
		front = min(front, max(bet.next, bet.Used))
	}
	return front
}

// Retries lists the invalid trials worth running again, in launch order: those that an
// unsettled comparison could use, except in the blocks that a settled one's result covers.
func (m *Monitor) Retries() (retries []Position) {
	wanted, frozen := make([]bool, len(m.Scores)), make([]int, len(m.Scores)) // by arm
	for _, bet := range m.Tests {
		for _, arm := range []int{bet.Arm, bet.Control} {
			if m.settled(bet) {
				frozen[arm] = max(frozen[arm], bet.next, bet.Used)
			} else {
				wanted[arm] = true
			}
		}
	}
	for block, task := range m.Tasks {
		for arm := range m.Scores {
			if wanted[arm] && block >= frozen[arm] && m.score(arm, block) == invalid {
				retries = append(retries, Position{Block: block, Task: task, Arm: arm, Drawn: m.drawn(block)})
			}
		}
	}
	return retries
}

// Rescored runs an arm's test again with its invalid trials given scores. It
// also gives the number of blocks behind the result.
func (m *Monitor) Rescored(bet *ArmTest, fill analysis.Imputation) (test *sequential.Test, reached int) {
	test = m.newTest(bet.Sides)
	for ; reached < bet.next && test.State() == sequential.Continue; reached++ {
		m.feed(test, bet.Sides, reached, &fill)
	}
	return test, reached
}

// Trace gives an arm's evidence after each block that it reached.
func (m *Monitor) Trace(bet *ArmTest) []float64 {
	test, trace := m.newTest(bet.Sides), make([]float64, bet.Reached)
	for block := range trace {
		m.feed(test, bet.Sides, block, nil)
		trace[block] = test.Progress()
	}
	return trace
}
