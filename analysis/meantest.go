package analysis

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// The test of the mean gives every trial a random weight, as the Bayesian bootstrap does, and adds
// one imaginary trial that goes as far against the claim as a trial can. It stands for what has not
// happened yet: nine trials cannot rule out a zero in one of ten. For one sample this is Gaffke's bound.

// term is one independent part of a comparison: a trial, a pair of trials, a task or a suite.
type term struct {
	arm, control float64 // how far it pulls each side's mean from where the others are
	share        float64 // of the whole comparison
}

// means holds both sides' means, and the terms that they are made of.
type means struct {
	arm, control float64
	terms        []term

	armWeight, controlWeight float64 // of one more trial in each side's mean
	share                    float64 // of one more term in the whole comparison
}

// meansOf takes the spread within each task, or that between tasks where a side has one trial.
func meansOf(strata []stratum) means {
	var m means
	tasks, trials := float64(len(strata)), 0
	for _, s := range strata {
		m.arm += s.arm.mean() / tasks
		m.control += s.control.mean() / tasks
		m.armWeight += 1 / s.arm.size() / square(tasks)
		m.controlWeight += 1 / s.control.size() / square(tasks)
		trials += len(s.arm) + len(s.control)
	}
	m.share = square(max(m.armWeight, m.controlWeight)) / (m.armWeight + m.controlWeight)
	m.terms = make([]term, 0, trials+2)
	for _, s := range strata {
		if !s.replicated() {
			m.addUnit(s.arm.mean(), s.control.mean(), 1/tasks)
		}
	}
	m.balance()
	for _, s := range strata {
		// The side with fewer trials is the less certain, and has the larger share.
		shareIn := func(c cell) float64 { return 1 / square(c.size()) / s.weight() / tasks }
		switch {
		case !s.replicated():
		case s.pairs != nil:
			m.addCell(s.pairs, term{arm: 1 / tasks, share: 2 * shareIn(s.pairs)})
		default:
			m.addCell(s.arm, term{arm: 1 / tasks, share: shareIn(s.arm)})
			m.addCell(s.control, term{control: 1 / tasks, share: shareIn(s.control)})
		}
	}
	return m
}

func (m *means) addUnit(arm, control, share float64) {
	m.terms = append(m.terms, term{arm: share * (arm - m.arm), control: share * (control - m.control), share: share})
}

// balance makes the pulls so far add up to zero, and keeps the sum of their squares by adding two opposite terms.
func (m *means) balance() {
	var mean term
	n := float64(len(m.terms))
	for _, t := range m.terms {
		mean.arm += t.arm / n
		mean.control += t.control / n
	}
	for i := range m.terms {
		m.terms[i].arm -= mean.arm
		m.terms[i].control -= mean.control
	}
	k := math.Sqrt(n / 2)
	m.terms = append(m.terms, term{arm: k * mean.arm, control: k * mean.control}, term{arm: -k * mean.arm, control: -k * mean.control})
}

// addCell adds a term for each value. weights says what the cell's mean weighs on each side.
func (m *means) addCell(c cell, weights term) {
	// A few trials lie closer to their own mean than to the true one, so this divides by a little less than their number.
	mean, divisor := c.mean(), math.Sqrt(c.size()*(c.size()-1))
	for _, value := range c {
		pull := (value - mean) / divisor
		m.terms = append(m.terms, term{arm: weights.arm * pull, control: weights.control * pull, share: weights.share})
	}
}

// surprise is how far one unseen trial on each side could lie from that side's mean, against a claim.
type surprise struct{ arm, control float64 }

// claim says that the arm's mean is above (way 1) or below (way -1) ratio times the control's, plus shift.
type claim struct{ way, ratio, shift float64 }

// support is the evidence for a claim, as a standard normal deviate. The imaginary trial goes to the side where it counts for more.
// It overwrites coefficients, which newBuffer makes.
func (m means) support(c claim, s surprise, coefficients []float64) float64 {
	gap := m.arm - c.ratio*m.control - c.shift
	imaginary := c.way*m.share*gap - max(m.armWeight*s.arm, c.ratio*m.controlWeight*s.control)
	coefficients[0] = imaginary
	for i, t := range m.terms {
		coefficients[i+1] = c.way * (t.arm - c.ratio*t.control + t.share*gap)
	}
	return aboveZero(coefficients)
}

func (m means) newBuffer() []float64 { return make([]float64, len(m.terms)+1) }

// twoSided is the p-value of the stronger of two opposite claims.
func twoSided(above, below float64) float64 {
	return min(1, 2*distuv.UnitNormal.Survival(max(above, below)))
}
