package analysis

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// The test of the mean gives every trial a random weight, as the Bayesian bootstrap does, and adds one
// pseudo-observation that is as unfavourable to the hypothesis as possible. It allows for outcomes not yet seen:
// nine trials cannot rule out a zero in one of ten. For one sample this is Gaffke's bound.
// docs/statistics.md calls the pseudo-observation the imaginary trial.

// term is one independent part of a comparison: a trial, a pair of trials, a task or a suite.
type term struct {
	arm, control float64 // its weighted deviation from each side's mean
	share        float64 // its weight in the whole comparison
}

// means holds both sides' means, and the terms that they are made of.
type means struct {
	arm, control float64
	terms        []term

	armWeight, controlWeight float64 // of one more trial in each side's mean
	share                    float64 // of one more term in the whole comparison
}

// meansOf estimates the spread within each task, or between tasks where a side has only one trial.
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

// balance centres the terms so far, and adds two opposite terms to preserve their sum of squares.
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
	// Bessel's correction: a few trials lie closer to their own mean than to the true one.
	mean, divisor := c.mean(), math.Sqrt(c.size()*(c.size()-1))
	for _, value := range c {
		deviation := (value - mean) / divisor
		m.terms = append(m.terms, term{arm: weights.arm * deviation, control: weights.control * deviation, share: weights.share})
	}
}

// unseen is how far an unseen trial on each side could lie from that side's mean, against a hypothesis.
type unseen struct{ arm, control float64 }

// hypothesis states that the arm's mean is above (way 1) or below (way -1) ratio times the control's, plus shift.
type hypothesis struct{ way, ratio, shift float64 }

// support is the evidence for a hypothesis, as a z-score. The pseudo-observation goes on the side where it weighs more.
// It overwrites coefficients, which newBuffer makes.
func (m means) support(c hypothesis, s unseen, coefficients []float64) float64 {
	gap := m.arm - c.ratio*m.control - c.shift
	coefficients[0] = c.way*m.share*gap - max(m.armWeight*s.arm, c.ratio*m.controlWeight*s.control)
	for i, t := range m.terms {
		coefficients[i+1] = c.way * (t.arm - c.ratio*t.control + t.share*gap)
	}
	return aboveZero(coefficients)
}

func (m means) newBuffer() []float64 { return make([]float64, len(m.terms)+1) }

// twoSided is the p-value of the stronger of two opposite hypotheses.
func twoSided(above, below float64) float64 {
	return min(1, 2*distuv.UnitNormal.Survival(max(above, below)))
}

// scoreTest is the test of the mean for a difference of scores.
type scoreTest struct {
	means
	lower, higher unseen // the unseen trials that would lower the difference, and raise it
	buffer        []float64
}

// passOrFailShrink shrinks the pseudo-observation for cells of equal size that hold only 0 and 1.
// The permutation test already allows for such discrete scores, so the full size would only cost power.
const passOrFailShrink = 0.9

// testOfScores tests the difference on these tasks. An unseen trial may score 0 on the best task, or 1 on the worst.
func testOfScores(strata []stratum) scoreTest {
	m := meansOf(strata)
	if strata[0].pairs != nil { // an unseen pair may do both at once
		return testOfUnits(m)
	}
	part := passOrFailShrink
	if slices.ContainsFunc(strata, func(s stratum) bool { return len(s.arm) != len(s.control) || s.hasPartialScores() }) {
		part = 1
	}
	t := scoreTest{means: m, buffer: m.newBuffer()}
	for _, s := range strata {
		arm, control := s.arm.mean(), s.control.mean()
		t.lower = unseen{max(t.lower.arm, part*arm), max(t.lower.control, part*(1-control))}
		t.higher = unseen{max(t.higher.arm, part*(1-arm)), max(t.higher.control, part*control)}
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
	return scoreTest{means: m, lower: unseen{arm: 1 + difference}, higher: unseen{arm: 1 - difference}, buffer: m.newBuffer()}
}

// beyond is the evidence that the difference is above a value (way 1), or below it (way -1).
func (t scoreTest) beyond(way, value float64) float64 {
	s := t.lower
	if way < 0 {
		s = t.higher
	}
	return t.support(hypothesis{way: way, ratio: 1, shift: value}, s, t.buffer)
}

func (t scoreTest) p() float64 { return twoSided(t.beyond(1, 0), t.beyond(-1, 0)) }

// bound is an end of the interval at a two-sided level: the low one for way 1, and the high one for way -1.
func (t scoreTest) bound(way, level float64) float64 {
	return crossing(func(value float64) float64 { return t.beyond(way, value) - critical(level) }, t.arm-t.control, -way)
}

func (t scoreTest) interval(level float64) Interval {
	return Interval{t.bound(1, level), t.bound(-1, level)}
}

// cluster is a group of correlated tasks: those of one suite, or else a single task.
type cluster struct {
	share        float64 // of all the tasks
	arm, control float64 // the means over its tasks
}

// clustersOf makes a cluster of each suite, if there are several. Otherwise the tasks are a draw from the one suite.
func clustersOf(strata []stratum) (clusters []cluster, suites int) {
	bySuite := lists.GroupBy(strata, func(s stratum) string { return s.suite })
	add := func(tasks ...stratum) {
		c := cluster{share: float64(len(tasks)) / float64(len(strata))}
		for _, s := range tasks {
			c.arm += s.arm.mean() / float64(len(tasks))
			c.control += s.control.mean() / float64(len(tasks))
		}
		clusters = append(clusters, c)
	}
	for _, suite := range slices.Sorted(maps.Keys(bySuite)) {
		if suite != "" && len(bySuite) > 1 {
			add(bySuite[suite]...)
			suites++
			continue
		}
		for _, s := range bySuite[suite] {
			add(s)
		}
	}
	return clusters, suites
}

// testOfClusters tests the difference on tasks like these.
func testOfClusters(clusters []cluster) scoreTest {
	var m means
	for _, c := range clusters {
		m.arm += c.share * c.arm
		m.control += c.share * c.control
		m.armWeight += square(c.share)
	}
	for _, c := range clusters {
		m.addUnit(c.arm, c.control, c.share)
	}
	return testOfUnits(m)
}

// swapped gives the strata in which the arms' labels are swapped for a whole cluster at a time.
func swapped(clusters []cluster) []stratum {
	return lists.Map(clusters, func(c cluster) stratum {
		weight := c.share * float64(len(clusters))
		return stratum{arm: cell{weight * c.arm}, control: cell{weight * c.control}}
	})
}

// suitesOf gives the suite of each task that has one.
func suitesOf(trials []Trial) map[string]string {
	suites := map[string]string{}
	for _, t := range trials {
		if t.Suite != "" {
			suites[t.Task] = t.Suite
		}
	}
	return suites
}
