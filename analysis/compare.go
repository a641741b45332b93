package analysis

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// Pair holds the trials on which one arm is compared with the control.
type Pair struct {
	Arm, Control []Trial
	Paired       bool // the two trials of a block are not independent, as after a fork
	Looks        int  // further looks at these two arms alone, in addition to the design's
}

// Design holds the settings that were fixed before the trials ran.
type Design struct {
	Effect   float64 // the smallest difference worth acting on; zero means DefaultEffect
	Finished bool    // an unfinished design gives leads at most
	Looks    int     // how often the comparison was tried again after results could be seen
	Screened int     // tasks that history left out
}

// Test is the evidence about a difference, for one estimand.
type Test struct {
	Interval Interval `json:"interval"` // contains zero unless the test is Significant
	P        float64  `json:"p"`
	Adjusted float64  `json:"p_adjusted"` // for the number of arms, and of looks
	Method   Method   `json:"method"`
}

// Significant reports whether the test, taken alone, rules out zero.
func (t Test) Significant() bool { return atMost(t.P, Alpha) }

// Comparison is one arm against the control, on the tasks that both have scores for.
type Comparison struct {
	Tasks         int // when zero, the difference and the intervals mean nothing
	Suites        int // the number of suites that Like uses as units; zero if it uses tasks
	ArmTrials     int
	ControlTrials int
	Unshared      []string // tasks with scores on one side only
	Difference    float64  // arm minus control
	These, Like   Test
	// Bounds is the interval for these tasks, widened for further looks and for whatever invalid
	// trials and screened tasks would have scored. A difference is ruled out only if it lies outside.
	Bounds Interval
	Judgement
	InvalidAsZero Judgement // the judgement if every arm's invalid trials scored 0
	Remedy        Remedy
}

// Compare judges each pair of a fixed design. Pass all of an experiment's pairs
// at once: the more there are, the more evidence each one needs.
func Compare(pairs []Pair, design Design) []Comparison {
	design.Effect = cmp.Or(design.Effect, DefaultEffect)
	all := compareScored(pairs, design)
	checkInvalid(all, pairs, design)
	return lists.Map(all, func(e evidence) Comparison {
		e.Remedy = e.remedy(design, len(pairs))
		return e.Comparison
	})
}

// Found returns the direction of a pair's finding, or "" if it has none. It gives Compare's verdict for a finished design
// with no invalid trials, if this pair has the lowest p of the comparisons. It skips all other work, to suit simulations.
func Found(pair Pair, comparisons int) Direction {
	e := matchTasks(pair)
	passes := func(p float64) bool { return atMost(p*float64(comparisons), Alpha) }
	if e.Tasks == 0 || !e.broad() || !passes(testOfScores(e.strata).p()) || !passes(Permutation(pair)) {
		return ""
	}
	return e.direction()
}

// Permutation is the p-value of the permutation test alone.
func Permutation(pair Pair) float64 {
	p, _ := permutationTest(relabelled(matchTasks(pair).strata))
	return p
}

func compareScored(pairs []Pair, design Design) []evidence {
	all := parallel.Map(pairs, testPair)
	these := Holm(lists.Map(all, func(e evidence) float64 { return e.These.P }))
	like := Holm(lists.Map(all, func(e evidence) float64 { return e.Like.P }))
	for i := range all {
		e := &all[i]
		e.looks = design.Looks + pairs[i].Looks
		e.These.Adjusted, e.Like.Adjusted = afterLooks(these[i], e.looks), afterLooks(like[i], e.looks)
		e.beforeLooks, e.afterLooks = these[i], e.These.Interval
		if e.looks > 0 && e.Tasks > 0 {
			e.afterLooks = e.afterLooks.joined(testOfScores(e.strata).interval(Alpha / lookCost(e.looks)))
		}
		e.Bounds = e.afterLooks.overAll(e.Tasks, design.Screened)
		e.Judgement = e.judge(design)
	}
	return all
}

// evidence is a comparison with the scores behind it.
type evidence struct {
	Comparison
	strata []stratum

	looks        int
	permutationP float64  // for these tasks
	beforeLooks  float64  // the p for these tasks, adjusted for the arms alone
	afterLooks   Interval // for these tasks
}

// matchTasks matches the two sides by task and takes their difference, without running a test.
func matchTasks(pair Pair) evidence {
	var e evidence
	if pair.Paired {
		e.strata, e.Unshared = matched(pair)
	} else {
		e.strata, e.Unshared = stratify(scores(pair.Arm), scores(pair.Control))
	}
	suites := suitesOf(pair.Control)
	for i, s := range e.strata {
		e.strata[i].suite = suites[s.task]
		e.ArmTrials += len(s.arm)
		e.ControlTrials += len(s.control)
	}
	if e.Tasks = len(e.strata); e.Tasks > 0 {
		e.Difference = meanDifference(e.strata)
	}
	return e
}

func testPair(pair Pair) evidence {
	e := matchTasks(pair)
	if e.Tasks == 0 {
		e.These = Test{Interval: Interval{-1, 1}, P: 1, Method: Exact}
		e.Like, e.permutationP = e.These, 1
		return e
	}
	clusters, suites := clustersOf(e.strata)
	e.Suites = suites
	e.These, e.permutationP = testBoth(testOfScores(e.strata), relabelled(e.strata))
	e.Like, _ = testBoth(testOfClusters(clusters), swapped(clusters))
	return e
}

func meanDifference(strata []stratum) float64 {
	difference := stat.Mean(lists.Map(strata, stratum.difference), nil)
	if sign(difference) == 0 {
		return 0 // rounding error must not show as a direction
	}
	return difference
}

// testBoth takes the larger p of two tests. The permutation test is exact for identical arms, but can
// mistake a difference in distribution for one in means. The test of the mean does not.
func testBoth(mean scoreTest, relabelled []stratum) (test Test, permutationP float64) {
	permutationP, test.Method = permutationTest(relabelled)
	test.P, test.Interval = max(permutationP, mean.p()), mean.interval(Alpha)
	if !test.Significant() {
		test.Interval = test.Interval.joined(Interval{})
	}
	return test, permutationP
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

type block struct {
	task    string
	attempt int
}

func blockOf(t Trial) block { return block{t.Task, t.Attempt} }

// matched groups by task the blocks in which both trials count.
func matched(pair Pair) (strata []stratum, unshared []string) {
	controls := map[block]float64{}
	for _, t := range lists.Filter(pair.Control, Trial.counts) {
		controls[blockOf(t)] = *t.Score
	}
	side := func(read func(own, control float64) float64) sample {
		return collect(lists.Filter(pair.Arm, Trial.counts), func(t Trial) (string, float64, bool) {
			control, found := controls[blockOf(t)]
			return t.Task, read(*t.Score, control), found
		})
	}
	own := side(func(own, _ float64) float64 { return own })
	control := side(func(_, control float64) float64 { return control })
	differences := side(func(own, control float64) float64 { return own - control })
	strata = lists.Map(own.tasks(), func(task string) stratum {
		return stratum{task: task, arm: own[task], control: control[task], pairs: differences[task]}
	})
	unshared = slices.Concat(scores(pair.Arm).tasks(), scores(pair.Control).tasks())
	slices.Sort(unshared)
	return strata, slices.DeleteFunc(slices.Compact(unshared), func(task string) bool { return own[task] != nil })
}

// relabelled gives the strata within which labels may be permuted. Paired trials
// can swap only with each other, which makes it the sign-flip test.
func relabelled(strata []stratum) []stratum {
	var units []stratum
	for _, s := range strata {
		if s.pairs == nil {
			units = append(units, s)
		}
		for _, difference := range s.pairs {
			units = append(units, stratum{arm: cell{difference / s.pairs.size()}, control: cell{0}})
		}
	}
	return units
}

// lookCost is the factor by which a test is stricter after some further looks. The looks
// spend Alpha/2, Alpha/4 and so on, which adds up to less than Alpha.
func lookCost(looks int) float64 { return math.Exp2(float64(looks)) }

// afterLooks raises a p-value to allow for further looks.
func afterLooks(p float64, looks int) float64 { return min(1, p*lookCost(looks)) }

func (i Interval) standardError() float64 { return (i[1] - i[0]) / 2 / critical(Alpha) }

// critical is how many standard errors from zero a two-sided test at this level asks for.
func critical(level float64) float64 { return -distuv.UnitNormal.Quantile(level / 2) }
