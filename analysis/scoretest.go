package analysis

import "slices"

// scoreTest is the test of the mean for a difference of scores.
type scoreTest struct {
	means
	lower, higher surprise // that would lower the difference, and raise it
	buffer        []float64
}

// passOrFailSurprise is the part of the imaginary trial that is kept for cells of equal size that hold only 0 and 1.
// The permutation test already allows for the steps of such scores, and the whole of it would cost power.
const passOrFailSurprise = 0.9

// testOfScores is about these tasks. An unseen trial may score 0 on the task that has gone best, or 1 on the worst.
func testOfScores(strata []stratum) scoreTest {
	m := meansOf(strata)
	if strata[0].pairs != nil { // the two trials of a pair may do both at once
		return testOfUnits(m)
	}
	part := passOrFailSurprise
	if slices.ContainsFunc(strata, func(s stratum) bool { return len(s.arm) != len(s.control) || s.hasPartialScores() }) {
		part = 1
	}
	t := scoreTest{means: m, buffer: m.newBuffer()}
	for _, s := range strata {
		arm, control := s.arm.mean(), s.control.mean()
		t.lower = surprise{max(t.lower.arm, part*arm), max(t.lower.control, part*(1-control))}
		t.higher = surprise{max(t.higher.arm, part*(1-arm)), max(t.higher.control, part*control)}
	}
	return t
}

func (s stratum) hasPartialScores() bool {
	partial := func(score float64) bool { return score != 0 && score != 1 }
	return slices.ContainsFunc(s.arm, partial) || slices.ContainsFunc(s.control, partial)
}

// testOfUnits is for terms that each hold both sides. An unseen one may have any difference, from -1 to 1.
func testOfUnits(m means) scoreTest {
	difference := m.arm - m.control
	m.share = m.armWeight
	return scoreTest{means: m, lower: surprise{arm: 1 + difference}, higher: surprise{arm: 1 - difference}, buffer: m.newBuffer()}
}

// beyond is the evidence that the difference is above a value (way 1), or below it (way -1).
func (t scoreTest) beyond(way, value float64) float64 {
	s := t.lower
	if way < 0 {
		s = t.higher
	}
	return t.support(claim{way: way, ratio: 1, shift: value}, s, t.buffer)
}

func (t scoreTest) p() float64 { return twoSided(t.beyond(1, 0), t.beyond(-1, 0)) }

// bound is an end of the interval at a two-sided level: the low one for way 1, and the high one for way -1.
func (t scoreTest) bound(way, level float64) float64 {
	return crossing(func(value float64) float64 { return t.beyond(way, value) - critical(level) }, t.arm-t.control, -way)
}

func (t scoreTest) interval(level float64) Interval {
	return Interval{t.bound(1, level), t.bound(-1, level)}
}
