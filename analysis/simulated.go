package analysis

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Simulated holds the scores of a simulated comparison by task, and then by attempt. Both sides have the same attempts.
type Simulated struct {
	Arm, Control [][]float64
	Paired       bool
}

// Found is the package's Found, but for taking the permutation test's normal approximation at every size. A plan
// judges thousands of comparisons, and one exact test of partial scores can take a hundredth of a second.
func (s Simulated) Found(comparisons, looks int) Direction {
	e := s.lineUp()
	passes := func(p float64) bool { return atMost(afterLooks(p*float64(comparisons), looks), Alpha) }
	if !e.broad() {
		return ""
	}
	urns, observed := fillUrns(relabelled(e.strata))
	if !passes(momentsOf(urns).tails(observed).p()) || !passes(testOfScores(e.strata).p()) {
		return ""
	}
	return e.direction()
}

// Broad reports whether enough tasks carry the difference for a finding.
func (s Simulated) Broad() bool { return s.lineUp().broad() }

func (s Simulated) lineUp() evidence {
	sorted := func(values []float64) cell {
		c := slices.Clone(values)
		slices.Sort(c)
		return c
	}
	e := evidence{strata: make([]stratum, 0, len(s.Arm))}
	for task, arm := range s.Arm {
		if len(arm) == 0 {
			continue
		}
		one := stratum{arm: sorted(arm), control: sorted(s.Control[task])}
		if s.Paired {
			one.pairs = sorted(floats.SubTo(make([]float64, len(arm)), arm, s.Control[task]))
		}
		e.strata = append(e.strata, one)
	}
	e.Tasks, e.Difference = len(e.strata), meanDifference(e.strata)
	return e
}
