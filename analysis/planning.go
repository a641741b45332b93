package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// TargetPower is the chance of success that plans and forecasts aim for.
	TargetPower = 0.8
	// AssumedVariance stands in for a block's variance where there is no history.
	AssumedVariance = 0.25
	// ManyAttempts is the number of attempts per task beyond which adding tasks is more useful.
	ManyAttempts = 30
)

// BlockVariance is the variance of the difference between two trials of one
// task, from groups of repeated scores. It reports false if no group has two.
func BlockVariance(groups [][]float64) (float64, bool) {
	var variances []float64
	for _, scores := range groups {
		if len(scores) > 1 {
			variances = append(variances, stat.Variance(scores, nil))
		}
	}
	return 2 * stat.Mean(variances, nil), len(variances) > 0
}

// Sizing gives a rough size for a fixed design, from a formula. It sets a sequential design's default cap.
type Sizing struct {
	Variance float64 // of one block's difference
	Arms     int     // besides the control
}

// Blocks is how many it takes to detect the effect with TargetPower.
func (s Sizing) Blocks(effect float64) float64 {
	reach := critical(Alpha/float64(s.Arms)) + distuv.UnitNormal.Quantile(TargetPower)
	return math.Ceil(square(reach) * max(s.Variance, effect) / square(effect))
}

// Label says whether a task can show a difference between arms.
type Label string

// The labels.
const (
	FloorTask       Label = "floor"   // nearly always failed
	CeilingTask     Label = "ceiling" // nearly always passed
	InformativeTask Label = "informative"
	TooFewRuns      Label = "too_few_runs"
)

// Screening is a task's label, and the 80% bounds on its mean score behind it.
type Screening struct {
	Lower float64 `json:"lower"`
	Upper float64 `json:"upper"`
	Label Label   `json:"label"`
}

// Screen labels a task from the sum of its scores, which may be fractional.
func Screen(sum float64, trials int) Screening {
	const (
		tail           = 0.1
		extremeMean    = 0.2  // from either end of the scale
		extremeBound   = 0.35 // likewise
		fewestInformed = 4
	)
	s, n := Screening{Lower: 0, Upper: 1, Label: TooFewRuns}, float64(trials)
	if trials == 0 {
		return s
	}
	if sign(sum) > 0 {
		s.Lower = distuv.Beta{Alpha: sum, Beta: n - sum + 1}.Quantile(tail)
	}
	if sign(n-sum) > 0 {
		s.Upper = distuv.Beta{Alpha: sum + 1, Beta: n - sum}.Quantile(1 - tail)
	}
	low, high := !atMost(extremeMean, sum/n), !atMost(sum/n, 1-extremeMean)
	switch {
	case low && s.Upper < extremeBound:
		s.Label = FloorTask
	case high && s.Lower > 1-extremeBound:
		s.Label = CeilingTask
	case !low && !high && trials >= fewestInformed:
		s.Label = InformativeTask
	}
	return s
}

// Simulated holds the scores of a simulated comparison by task, and then by attempt. Both sides have the same attempts.
type Simulated struct {
	Arm, Control [][]float64
	Paired       bool
}

// Found is like the function Found, but always uses the permutation test's normal approximation. A plan
// judges thousands of comparisons, and one exact test of partial scores can take a hundredth of a second.
func (s Simulated) Found(comparisons, looks int) Direction {
	e := s.matchTasks()
	passes := func(p float64) bool { return atMost(afterLooks(p*float64(comparisons), looks), Alpha) }
	if !e.broad() {
		return ""
	}
	pools, observed := poolStrata(relabelled(e.strata))
	if !passes(momentsOf(pools).tails(observed).p()) || !passes(testOfScores(e.strata).p()) {
		return ""
	}
	return e.direction()
}

// NoWorse reports whether a loss of the margin is ruled out, as for a verdict of cheaper.
func (s Simulated) NoWorse(margin float64, comparisons, looks int) bool {
	return testOfScores(s.matchTasks().strata).beyond(1, -margin) > critical(Alpha/lookCost(looks)/float64(comparisons))
}

// Cheaper reports whether these amounts show a saving. It is like CompareCost, but finds no interval.
func (p UsePair) Cheaper(comparisons int) bool {
	strata, _ := stratify(amounts(p.Arm), amounts(p.Control))
	return testOfRatio(p, strata).beyond(-1, 1) >= critical(Alpha/lookCost(p.Looks)/float64(comparisons))
}

// Broad reports whether enough tasks carry the difference for a finding.
func (s Simulated) Broad() bool { return s.matchTasks().broad() }

func (s Simulated) matchTasks() evidence {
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
