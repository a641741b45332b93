package analysis

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// moments describes the sum drawn, over all relabellings.
type moments struct {
	mean, variance float64 // exact
	fourth         float64 // each value's own fourth moment, summed
	step           float64 // the smallest move that the sum can make
}

func momentsOf(urns []urn) moments {
	m := moments{step: math.Inf(1)}
	for _, u := range urns {
		n, mean := float64(len(u.values)), stat.Mean(u.values, nil)
		share := float64(u.drawn) / n
		coin := share * (1 - share) // the variance of one value being drawn or not
		m.mean += float64(u.drawn) * mean
		for i, value := range u.values {
			m.variance += square(value-mean) * coin * n / (n - 1)
			m.fourth += square(square(value-mean)) * coin * (1 - 3*coin)
			if i > 0 && value-u.values[i-1] > mergeWithin {
				m.step = min(m.step, value-u.values[i-1])
			}
		}
	}
	return m
}

// effectiveTerms is small when a few values decide the sum, which is then far from normal.
func (m moments) effectiveTerms() float64 { return square(m.variance) / m.fourth }

// tails widens each side by half a step, because both include the observed sum.
func (m moments) tails(observed float64) tails {
	deviation := math.Sqrt(m.variance)
	return tails{
		below: distuv.UnitNormal.CDF((observed - m.mean + m.step/2) / deviation),
		above: distuv.UnitNormal.CDF((m.mean - observed + m.step/2) / deviation),
	}
}
