// Package stopping feeds an experiment's trials to its sequential tests. Runs,
// progress and reports all decide through it, so they always agree.
package stopping

import (
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
)

// Monitor feeds each arm's test the blocks in launch order, up to the first in which the arm or
// the control has not ended. The result therefore does not depend on the order in which trials end.
type Monitor struct {
	Scoreboard
	Tests []*ArmTest // one for each arm after the control
}

// ArmTest is one arm's sequential test, and how many blocks it has used.
type ArmTest struct {
	*sequential.Test
	Arm     int
	Reached int // the blocks behind the test's result, skipped ones included
	next    int // the next block to feed; past Reached while worst or best is still running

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
	m.Tests = nil
	for arm := Control + 1; arm < len(m.Scores); arm++ {
		m.Tests = append(m.Tests, &ArmTest{Test: m.newTest(arm), Arm: arm, worst: m.newTest(arm), best: m.newTest(arm)})
	}
	m.advance()
}

// Add takes a trial's score, which is nil if it is invalid. It replaces an earlier one.
func (m *Monitor) Add(at Position, score *float64) {
	again := m.Ended(at)
	m.enter(at, score)
	if again {
		m.restart()
	}
	m.advance()
}

func (m *Monitor) advance() {
	for _, bet := range m.Tests {
		for m.open(bet) && m.Ended(Position{Block: bet.next, Arm: Control}) && m.Ended(Position{Block: bet.next, Arm: bet.Arm}) {
			if bet.State() == sequential.Continue {
				m.feed(bet.Test, bet.Arm, bet.next, nil)
				bet.Reached++
			}
			m.feed(bet.worst, bet.Arm, bet.next, &againstArm)
			m.feed(bet.best, bet.Arm, bet.next, &forArm)
			bet.next++
		}
	}
}

func (m *Monitor) open(bet *ArmTest) bool {
	return bet.next < m.Blocks && bet.confirming().State() == sequential.Continue
}

// confirming is the test that must confirm the arm's result. It is the main test if none has to.
func (b *ArmTest) confirming() *sequential.Test {
	switch state := b.State(); {
	case state == sequential.Better, state == sequential.NotBetter && b.Design.TestHarm:
		return b.worst
	case state == sequential.Worse && b.Design.TestHarm:
		return b.best
	}
	return b.Test
}

// settled reports whether the arm has a confirmed result, which no retry may change.
func (b *ArmTest) settled() bool {
	return b.State() != sequential.Continue && b.confirming().State() == b.State()
}

// Wants reports whether an arm needs more trials. The control does while any other does.
func (m *Monitor) Wants(arm int) bool {
	if arm == Control {
		return slices.ContainsFunc(m.Tests, m.open)
	}
	return m.open(m.Tests[arm-1])
}

// Done reports whether every arm has stopped or reached the cap.
func (m *Monitor) Done() bool { return !m.Wants(Control) }

// Front is the first block that some test is waiting for.
func (m *Monitor) Front() int {
	front := m.Blocks
	for _, bet := range m.Tests {
		if m.open(bet) {
			front = min(front, bet.next)
		}
	}
	return front
}

// Retries lists the invalid trials worth running again, in launch order: those that an
// unsettled arm could use, except the control's trials in blocks that a settled arm's result covers.
func (m *Monitor) Retries() []Position {
	frozen, unsettled := 0, false // frozen counts the control's blocks behind settled results
	for _, bet := range m.Tests {
		if bet.settled() {
			frozen = max(frozen, bet.next)
		} else {
			unsettled = true
		}
	}
	var retries []Position
	for block, task := range m.Tasks {
		if unsettled && block >= frozen && m.score(Control, block) == invalid {
			retries = append(retries, Position{Block: block, Task: task, Arm: Control})
		}
		for _, bet := range m.Tests {
			if !bet.settled() && m.score(bet.Arm, block) == invalid {
				retries = append(retries, Position{Block: block, Task: task, Arm: bet.Arm})
			}
		}
	}
	return retries
}

// Rescored runs an arm's test again with its invalid trials given scores. It
// also gives the number of blocks behind the result.
func (m *Monitor) Rescored(bet *ArmTest, fill analysis.Imputation) (test *sequential.Test, reached int) {
	test = m.newTest(bet.Arm)
	for ; reached < bet.next && test.State() == sequential.Continue; reached++ {
		m.feed(test, bet.Arm, reached, &fill)
	}
	return test, reached
}

// Trace gives an arm's evidence after each block that it reached.
func (m *Monitor) Trace(bet *ArmTest) []float64 {
	test, trace := m.newTest(bet.Arm), make([]float64, bet.Reached)
	for block := range trace {
		m.feed(test, bet.Arm, block, nil)
		trace[block] = test.Evidence()
	}
	return trace
}
