package analysis

import (
	"math"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Use is how much of a resource one trial took.
type Use struct {
	Task    string
	Attempt int      // with Task, its block; read only for a Paired comparison
	Amount  *float64 // unknown unless it is a KnownAmount
	Capped  bool     // a limit ended the trial, so it might have taken more
}

// UsePair holds the uses on which one arm is compared with the control.
type UsePair struct {
	Arm, Control []Use
	Paired       bool    // each block has a use on both sides, and the two are not independent
	Looks        int     // as in Pair
	Limit        float64 // the most that a trial can use; if zero, an outlier of OutlierFactor is assumed
}

// KnownAmount reports whether there is an amount, and it is finite and not negative.
func KnownAmount(amount *float64) bool {
	return amount != nil && *amount >= 0 && !math.IsInf(*amount, 0)
}

// Ratio is what is paid for an arm over what is paid for the control: a ratio of means, with every task weighing the same.
type Ratio struct {
	Ratio         float64   `json:"ratio"`
	Interval      *Interval `json:"interval"` // nil after a sequential design, or with too few trials to bound it
	P             float64   `json:"p"`
	Method        Method    `json:"method"`
	ArmCapped     float64   `json:"arm_capped"` // the share of trials that a limit ended
	ControlCapped float64   `json:"control_capped"`
}

const (
	// OutlierFactor sizes a ratio's pseudo-observation: this many times its arm's mean, or twice the largest real amount if that is more.
	OutlierFactor = 10
	// widestRatio is the factor around the ratio within which the ends of its interval are searched for.
	widestRatio = 100
)

// MeanUse weighs every task the same. It reports false without uses, or if any is unknown.
func MeanUse(uses []Use) (float64, bool) {
	if len(uses) == 0 || slices.ContainsFunc(uses, Use.unknown) {
		return 0, false
	}
	return taskMean(amounts(uses).cells()), true
}

// CompareUse compares two arms on their shared tasks. It reports false if there
// are none, if any amount is unknown, or if a side used nothing at all.
func CompareUse(pair UsePair) (Ratio, bool) {
	arm, control := pair.Arm, pair.Control
	if slices.ContainsFunc(arm, Use.unknown) || slices.ContainsFunc(control, Use.unknown) {
		return Ratio{}, false
	}
	own, other := amounts(arm), amounts(control)
	strata, _ := stratify(own, other)
	t := testOfRatio(pair, strata)
	ratio := t.arm / t.control
	if !(ratio > 0) || math.IsInf(ratio, 0) {
		return Ratio{}, false
	}
	r := Ratio{
		Ratio: ratio, P: twoSided(t.beyond(1, 1), t.beyond(-1, 1)), Method: Reweighted,
		Interval:  t.interval(),
		ArmCapped: cappedShare(arm, other), ControlCapped: cappedShare(control, own),
	}
	return r, true
}

// ratioTest is the test of the mean for amounts. They have no upper limit, so its pseudo-observation is an assumed outlier.
type ratioTest struct {
	means
	largestArm, largestControl float64
	buffer                     []float64
}

func testOfRatio(pair UsePair, strata []stratum) ratioTest {
	m := meansOf(strata)
	if pair.Paired {
		m.pairUp(pair, strata)
	}
	var arm, control float64 // the largest amounts seen
	for _, s := range strata {
		arm, control = max(arm, slices.Max(s.arm)), max(control, slices.Max(s.control))
	}
	t := ratioTest{m, max(OutlierFactor*m.arm, 2*arm), max(OutlierFactor*m.control, 2*control), m.newBuffer()}
	if pair.Limit > 0 { // a trial can overshoot its limit by a reply
		t.largestArm, t.largestControl = max(pair.Limit, arm), min(t.largestControl, max(pair.Limit, control))
	}
	return t
}

// pairUp replaces the terms with one for each block. In a mirrored pair, a costly change is
// always in just one of the two trials, so they differ more than independent ones would.
func (m *means) pairUp(pair UsePair, strata []stratum) {
	useBlock := func(u Use) block { return block{u.Task, u.Attempt} }
	controls, byTask := lists.GroupBy(pair.Control, useBlock), lists.GroupBy(pair.Arm, func(u Use) string { return u.Task })
	tasks := float64(len(strata))
	m.terms, m.share = nil, m.armWeight
	for _, s := range lists.Filter(strata, func(s stratum) bool { return !s.replicated() }) {
		m.addUnit(s.arm.mean(), s.control.mean(), 1/tasks)
	}
	m.balance()
	for _, s := range lists.Filter(strata, stratum.replicated) {
		n := s.arm.size()
		divisor := tasks * math.Sqrt(n*(n-1))
		for _, own := range byTask[s.task] {
			for _, control := range controls[useBlock(own)] {
				m.terms = append(m.terms, term{arm: (*own.Amount - s.arm.mean()) / divisor, control: (*control.Amount - s.control.mean()) / divisor, share: 1 / n / tasks})
			}
		}
	}
}

// beyond is the evidence that the ratio is above a value (way 1), or below it (way -1).
func (t ratioTest) beyond(way, ratio float64) float64 {
	s := unseen{arm: t.arm, control: t.largestControl - t.control}
	if way < 0 {
		s = unseen{arm: t.largestArm - t.arm, control: t.control}
	}
	return t.support(hypothesis{way: way, ratio: ratio}, s, t.buffer)
}

// interval is nil if an end lies beyond widestRatio.
func (t ratioTest) interval() *Interval {
	at := func(log float64) float64 { return t.arm / t.control * math.Exp(log) }
	var ends Interval
	for i, way := range []float64{1, -1} {
		furthest := -way * math.Log(widestRatio)
		end := crossing(func(log float64) float64 { return t.beyond(way, at(log)) - critical(Alpha) }, 0, furthest)
		if end == furthest {
			return nil
		}
		ends[i] = at(end)
	}
	return &ends
}

func (u Use) unknown() bool { return !KnownAmount(u.Amount) }

func amounts(uses []Use) sample {
	return collect(uses, func(u Use) (string, float64, bool) { return u.Task, *u.Amount, true })
}

// cappedShare counts only the tasks that the other side has too.
func cappedShare(uses []Use, other sample) float64 {
	var capped, shared float64
	for _, u := range uses {
		if other[u.Task] == nil {
			continue
		}
		shared++
		if u.Capped {
			capped++
		}
	}
	return capped / shared
}
