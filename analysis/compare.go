package analysis

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// Pair holds the trials on which one arm is compared with the control.
type Pair struct {
	Arm, Control []Trial
	Paired       bool // the two trials of a block are not independent, as after a fork
}

// Design is what was settled before the trials ran.
type Design struct {
	Effect   float64 // the smallest difference worth acting on; zero means DefaultEffect
	Finished bool    // an unfinished design gives leads at most
	Looks    int     // how often it was extended or re-aimed after results could be seen
}

// Test is the evidence about a difference, for one estimand.
type Test struct {
	Interval Interval `json:"interval"` // when the test is Significant, an end at zero is open
	P        float64  `json:"p"`
	Adjusted float64  `json:"p_adjusted"` // for the number of arms, and of looks
	Method   Method   `json:"method"`
}

// Significant reports whether the test, taken alone, rules out zero.
func (t Test) Significant() bool { return atMost(t.P, Alpha) }

// Comparison is one arm against the control, on the tasks that both have scores for.
type Comparison struct {
	Tasks         int // when zero, the difference and the intervals mean nothing
	ArmTrials     int
	ControlTrials int
	Unshared      []string // tasks with scores on one side only
	Difference    float64  // arm minus control
	These, Like   Test
	Judgement
	InvalidAsZero Judgement // were every arm's invalid trials scored 0
	Remedy        Remedy
}

// Compare judges each pair of a fixed design. Pass all of an experiment's pairs
// at once: the more there are, the more evidence each one needs.
func Compare(pairs []Pair, design Design) []Comparison {
	design.Effect = cmp.Or(design.Effect, DefaultEffect)
	all := compareScored(pairs, design)
	stressInvalid(all, pairs, design)
	return lists.Map(all, func(e evidence) Comparison {
		e.Remedy = e.remedy(design, len(pairs))
		return e.Comparison
	})
}

func compareScored(pairs []Pair, design Design) []evidence {
	all := parallel.Map(pairs, weigh)
	these := Holm(lists.Map(all, func(e evidence) float64 { return e.These.P }))
	like := Holm(lists.Map(all, func(e evidence) float64 { return e.Like.P }))
	for i := range all {
		e := &all[i]
		e.These.Adjusted, e.Like.Adjusted = afterLooks(these[i], design.Looks), afterLooks(like[i], design.Looks)
		e.beforeLooks = these[i]
		e.Judgement = e.judge(design)
	}
	return all
}

// evidence is a comparison with the scores behind it.
type evidence struct {
	Comparison
	arm    sample
	strata []stratum

	beforeLooks float64 // the p for these tasks, adjusted for the arms alone
}

func weigh(pair Pair) evidence {
	e := evidence{arm: scores(pair.Arm)}
	if pair.Paired {
		e.strata, e.Unshared = matched(pair)
	} else {
		e.strata, e.Unshared = stratify(e.arm, scores(pair.Control))
	}
	e.Tasks = len(e.strata)
	if e.Tasks == 0 {
		e.These = Test{Interval: Interval{-1, 1}, P: 1, Method: Exact}
		e.Like = e.These
		return e
	}
	for _, s := range e.strata {
		e.ArmTrials += len(s.arm)
		e.ControlTrials += len(s.control)
	}
	e.Difference = meanDifference(e.strata)
	e.These = testDifference(e.strata, e.Difference)
	e.Like = testDifference(lists.Map(e.strata, stratum.collapsed), e.Difference)
	return e
}

func (s stratum) collapsed() stratum {
	return stratum{arm: s.arm.collapsed(), control: s.control.collapsed()}
}

func meanDifference(strata []stratum) float64 {
	difference := stat.Mean(lists.Map(strata, stratum.difference), nil)
	if sign(difference) == 0 {
		return 0 // rounding error must not show as a direction
	}
	return difference
}

func testDifference(strata []stratum, difference float64) Test {
	p, method := permutationTest(relabelled(strata))
	return Test{Interval: differenceInterval(strata, difference).agreeing(difference, p), P: p, Method: method}
}

func differenceInterval(strata []stratum, difference float64) Interval {
	variance, blocks := differenceVariance(strata, difference)
	return differenceScale.interval(difference, variance, blocks)
}

// differenceVariance gives the squared standard error, and the effective number of blocks behind it.
func differenceVariance(strata []stratum, difference float64) (variance, blocks float64) {
	var inverseSizes float64
	for _, s := range strata {
		inverseSizes += s.weight() / 2
		switch {
		case !s.replicated():
			variance += square(s.difference() - difference)
		case s.pairs != nil:
			variance += s.pairs.meanVariance()
		default:
			variance += s.arm.meanVariance() + s.control.meanVariance()
		}
	}
	tasksSquared := square(float64(len(strata)))
	return variance / tasksSquared, tasksSquared / inverseSizes
}

// Holm adjusts p-values for having been tested together. It keeps their order.
func Holm(p []float64) []float64 {
	order := make([]int, len(p))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(p[a], p[b]) })
	adjusted := make([]float64, len(p))
	highest := 0.0
	for rank, i := range order {
		highest = max(highest, float64(len(p)-rank)*p[i])
		adjusted[i] = min(1, highest)
	}
	return adjusted
}
