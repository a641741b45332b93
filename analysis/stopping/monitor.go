// Package stopping feeds an experiment's trials to its sequential tests. Runs,
// progress and reports all decide through it, so they always agree.
package stopping

import (
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
)

// Monitor gives each arm's test the unbroken run of blocks, in launch order, that
// it and the control have ended. When a trial ends therefore decides nothing.
type Monitor struct {
	Sheet
	Bets []*Bet // one for each arm after the control
}

// Bet is one arm's test, and how far along the blocks it has got.
type Bet struct {
	*sequential.Test
	Arm     int
	Reached int // the blocks behind the test's result, skipped ones included
	next    int // further, while the result has yet to survive its invalid trials

	// worst counts every invalid trial against the arm, and best for it. A test stops
	// the moment it has enough, so no result would survive that unless the arm ran on.
	worst, best *sequential.Test
}

var (
	againstArm = analysis.Fill{Arm: 0, Control: 1}
	forArm     = analysis.Fill{Arm: 1, Control: 0}
)

// New starts from what a sheet holds.
func New(sheet Sheet) *Monitor {
	m := &Monitor{Sheet: sheet}
	m.restart()
	return m
}

func (m *Monitor) restart() {
	m.Bets = nil
	for arm := Control + 1; arm < len(m.Scores); arm++ {
		m.Bets = append(m.Bets, &Bet{Test: m.newTest(arm), Arm: arm, worst: m.newTest(arm), best: m.newTest(arm)})
	}
	m.advance()
}

// Add takes a trial's score, which is nil if it is invalid. It replaces an earlier one.
func (m *Monitor) Add(at Place, score *float64) {
	again := m.Ended(at)
	m.enter(at, score)
	if again {
		m.restart()
	}
	m.advance()
}

func (m *Monitor) advance() {
	for _, bet := range m.Bets {
		for m.open(bet) && m.Ended(Place{Block: bet.next, Arm: Control}) && m.Ended(Place{Block: bet.next, Arm: bet.Arm}) {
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

func (m *Monitor) open(bet *Bet) bool {
	return bet.next < m.Blocks && bet.stressed().State() == sequential.Continue
}

// stressed is the test that must bear out the arm's stop. It is the arm's own if none has to.
func (b *Bet) stressed() *sequential.Test {
	switch state := b.State(); {
	case state == sequential.Better, state == sequential.NotBetter && b.Design.TestHarm:
		return b.worst
	case state == sequential.Worse && b.Design.TestHarm:
		return b.best
	}
	return b.Test
}

// settled reports whether the arm has a decision that no retry may touch.
func (b *Bet) settled() bool {
	return b.State() != sequential.Continue && b.stressed().State() == b.State()
}

// Wants reports whether an arm needs more trials. The control does while any other does.
func (m *Monitor) Wants(arm int) bool {
	if arm == Control {
		return slices.ContainsFunc(m.Bets, m.open)
	}
	return m.open(m.Bets[arm-1])
}

// Done reports whether every arm has stopped or reached the cap.
func (m *Monitor) Done() bool { return !m.Wants(Control) }

// Front is the first block that some test is waiting for.
func (m *Monitor) Front() int {
	front := m.Blocks
	for _, bet := range m.Bets {
		if m.open(bet) {
			front = min(front, bet.next)
		}
	}
	return front
}

// Retries lists the invalid trials worth running again, in launch order: those
// that an unsettled arm could use, and that no settled arm's decision passed over.
func (m *Monitor) Retries() []Place {
	frozen, unsettled := 0, false // the control's blocks that decisions rest on
	for _, bet := range m.Bets {
		if bet.settled() {
			frozen = max(frozen, bet.next)
		} else {
			unsettled = true
		}
	}
	var retries []Place
	for block, task := range m.Tasks {
		if unsettled && block >= frozen && m.score(Control, block) == invalid {
			retries = append(retries, Place{Block: block, Task: task, Arm: Control})
		}
		for _, bet := range m.Bets {
			if !bet.settled() && m.score(bet.Arm, block) == invalid {
				retries = append(retries, Place{Block: block, Task: task, Arm: bet.Arm})
			}
		}
	}
	return retries
}

// Rescored runs an arm's test again with its invalid trials given scores. It
// also gives the number of blocks behind the result.
func (m *Monitor) Rescored(bet *Bet, fill analysis.Fill) (test *sequential.Test, reached int) {
	test = m.newTest(bet.Arm)
	for ; reached < bet.next && test.State() == sequential.Continue; reached++ {
		m.feed(test, bet.Arm, reached, &fill)
	}
	return test, reached
}

// Trace gives an arm's evidence after each block that it reached.
func (m *Monitor) Trace(bet *Bet) []float64 {
	test, trace := m.newTest(bet.Arm), make([]float64, bet.Reached)
	for block := range trace {
		m.feed(test, bet.Arm, block, nil)
		trace[block] = test.Evidence()
	}
	return trace
}
