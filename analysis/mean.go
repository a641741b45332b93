package analysis

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Interval is a 95% interval: its low end, then its high end.
type Interval [2]float64

// Estimate is an arm's mean score, with every task weighing the same.
type Estimate struct {
	Tasks int
	Mean  float64
	These Interval // for unlimited attempts at these tasks
	Like  Interval // for the population that these tasks were drawn from
}

// Mean estimates an arm's score. It reports false when no trial has one.
func Mean(trials []Trial) (Estimate, bool) {
	cells := scores(trials).cells()
	if len(cells) == 0 {
		return Estimate{}, false
	}
	mean := taskMean(cells)
	return Estimate{
		Tasks: len(cells),
		Mean:  mean,
		These: meanInterval(cells, mean),
		Like:  meanInterval(lists.Map(cells, cell.collapsed), mean),
	}, true
}

func taskMean(cells []cell) float64 { return stat.Mean(lists.Map(cells, cell.mean), nil) }

// collapsed makes the task, not the trial, the unit of evidence.
func (c cell) collapsed() cell { return cell{c.mean()} }

func meanInterval(cells []cell, mean float64) Interval {
	var variance, inverseSizes float64
	for _, c := range cells {
		inverseSizes += 1 / c.size()
		if len(c) > 1 {
			variance += c.meanVariance()
		} else {
			variance += square(c[0] - mean)
		}
	}
	tasksSquared := square(float64(len(cells)))
	return scoreScale.interval(mean, variance/tasksSquared, tasksSquared/inverseSizes)
}

// scale runs from low to 1. Imaginary trials at each end keep an interval from
// shrinking to nothing when a few trials happen to agree.
type scale struct{ low, padding float64 }

var (
	scoreScale      = scale{low: 0, padding: 2}
	differenceScale = scale{low: -1, padding: 1}
)

// interval takes an estimate, its variance and the effective number of trials behind it.
func (s scale) interval(estimate, variance, n float64) Interval {
	total := n + 2*s.padding
	centre := (n*estimate + s.padding*(s.low+1)) / total
	spread := (n*(n*variance+square(estimate))+s.padding*(square(s.low)+1))/total - square(centre)
	margin := distuv.UnitNormal.Quantile(1-Alpha/2) * math.Sqrt(spread/total)
	return Interval{max(s.low, centre-margin), min(1, centre+margin)}
}

// agreeing moves an end to zero where the interval would contradict the test about zero.
func (i Interval) agreeing(estimate, p float64) Interval {
	switch {
	case !atMost(p, Alpha):
		return Interval{min(i[0], 0), max(i[1], 0)}
	case estimate > 0:
		return Interval{max(i[0], 0), i[1]}
	case estimate < 0:
		return Interval{i[0], min(i[1], 0)}
	}
	return i
}
