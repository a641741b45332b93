// Package sequential compares an arm with the control one block at a time, by
// betting on each difference. Its results hold however often anyone looks.
package sequential

import (
	"math"

	"github.com/nightlab-dev/nightlab/analysis"
)

// State is what the evidence so far allows.
type State string

// The states. All but Continue are final.
const (
	Continue  State = "continue"
	Better    State = "better"
	Worse     State = "worse"
	NotBetter State = "not_better" // a gain of the design's effect is unlikely; with TestHarm, a loss of it is ruled out too

	// A design for cheaper arms ends in one of these, or in Worse.
	Cheaper    State = "cheaper"
	NotCheaper State = "not_cheaper" // a worthwhile saving is unlikely
)

// Test is one arm's running comparison.
type Test struct {
	Design      Design
	Differences []float64 // by block
	Cost        *CostTest // nil unless the design is for cheaper arms

	state    State
	bets     []bet
	forecast forecast
	peak     float64 // the most evidence that either side has had
}

// New starts a test.
func New(design Design) *Test {
	t := &Test{Design: design, state: Continue, forecast: forecast{tasks: make([]taskRecord, design.Tasks)}, peak: 1}
	if design.Cheaper {
		t.Cost = NewCostTest(design)
	}
	for _, s := range design.strategies() {
		t.bets = append(t.bets, bet{strategy: s})
	}
	return t
}

// Add takes the next block in launch order: the index of its task, below Design.Tasks,
// and the arm's score minus the control's, from -1 to 1. A stopped test ignores it.
func (t *Test) Add(task int, difference float64) {
	if t.state != Continue {
		return
	}
	t.Differences = append(t.Differences, difference)
	newSweep := t.forecast.startSweep(task)
	for i := range t.bets {
		if newSweep {
			t.bets[i].orderBias = 0
		}
		t.bets[i].play(difference, t.forecast.predict(task), t.Design.Effect)
	}
	t.forecast.learn(task, difference)
	t.decide()
}

// AddWithCosts is Add for a block whose costs count too, if the design is for cheaper arms.
func (t *Test) AddWithCosts(task int, difference float64, costs Costs) {
	if t.state == Continue && t.Cost != nil {
		t.Cost.Add(costs)
	}
	t.Add(task, difference)
}

func (t *Test) decide() {
	up, down := t.evidence(forArm), t.evidence(againstArm)
	t.peak = max(t.peak, up, down)
	switch {
	case t.Design.NeverStops:
	case t.Design.Cheaper:
		t.peak, t.state = max(1, up, down), t.cheaperState() // it goes on past the goal, and its p must agree with its interval
	case up >= t.Design.Goal():
		t.state = Better
	case down >= t.Design.Goal():
		t.state = Worse
	case t.Futile() && (!t.Design.TestHarm || t.HarmRuledOut()):
		t.state = NotBetter
	}
}

func (t *Test) cheaperState() State {
	switch noWorse := t.HarmRuledOut(); {
	case noWorse && t.Cost.Evidence() >= t.Design.Goal():
		return Cheaper
	case !noWorse && t.Direction() == analysis.Worse:
		return Worse
	case t.Cost.Futile():
		return NotCheaper
	}
	return Continue
}

// Direction is that of a difference in score which the evidence shows, or else empty.
func (t *Test) Direction() analysis.Direction {
	switch goal := t.Design.Goal(); {
	case t.evidence(forArm) >= goal:
		return analysis.Better
	case t.evidence(againstArm) >= goal:
		return analysis.Worse
	}
	return ""
}

// Progress is the evidence for what the design asks, which is shown at Design.Goal.
// A cheaper arm has to show two things, and this is the weaker.
func (t *Test) Progress() float64 {
	if t.Cost != nil {
		return min(t.beyondEffect(forArm), t.Cost.Evidence())
	}
	return t.Evidence()
}

// State says whether to go on. The caller enforces the cap on blocks.
func (t *Test) State() State { return t.state }

// Blocks is how many blocks the test has used.
func (t *Test) Blocks() int { return len(t.Differences) }

// Evidence is the wealth of the bets on the arm, which starts at 1. At Design.Goal the arm is Better.
func (t *Test) Evidence() float64 { return t.evidence(forArm) }

// Futile reports whether a gain of the design's effect is unlikely, as the evidence stands.
func (t *Test) Futile() bool { return t.beyondEffect(againstArm) >= t.Design.futilityGoal() }

// HarmRuledOut reports whether the interval, widened for the design's looks, lies above a loss of its effect.
func (t *Test) HarmRuledOut() bool { return t.beyondEffect(forArm) > t.Design.Goal() }

// P is two-sided, and already adjusted for the number of arms but not for looks.
func (t *Test) P() float64 { return min(1, analysis.Alpha*(t.Design.goalAt(analysis.Alpha)/t.peak)) }

// Interval covers the mean difference, for all arms at once. With no
// looks, it excludes zero exactly when the state is Better or Worse.
func (t *Test) Interval() analysis.Interval { return t.IntervalAt(analysis.Alpha) }

// IntervalAt is the interval that misses the mean difference with at most this chance.
func (t *Test) IntervalAt(level float64) analysis.Interval {
	goal := t.Design.goalAt(level)
	return analysis.Interval{t.bound(forArm, goal), t.bound(againstArm, goal)}
}

// bound finds one end of the interval by bisection: the furthest mean that the bets on this side rule out.
func (t *Test) bound(s side, goal float64) float64 {
	ruledOut, open := -float64(s), float64(s)
	for range 50 {
		mean := (ruledOut + open) / 2
		if t.total(func(b *bet) float64 { return b.wealth(s) - b.expected(s, mean) }) >= goal {
			ruledOut = mean
		} else {
			open = mean
		}
	}
	return ruledOut
}

func (t *Test) evidence(s side) float64 {
	return t.total(func(b *bet) float64 { return b.wealth(s) })
}

// beyondEffect is a side's evidence that the other is not ahead by as much as the design's effect.
func (t *Test) beyondEffect(s side) float64 {
	return t.total(func(b *bet) float64 { return b.wealth(s) - b.atEffect })
}

// total adds up the strategies' wealth. A weighted mean of test martingales is itself one.
func (t *Test) total(logWealth func(*bet) float64) float64 {
	var sum float64
	for i := range t.bets {
		sum += t.bets[i].share * math.Exp(logWealth(&t.bets[i]))
	}
	return sum
}
