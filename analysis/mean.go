package analysis

import (
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Interval is a 95% interval: its low end, then its high end.
type Interval [2]float64

// joined is the narrowest interval that holds both.
func (i Interval) joined(other Interval) Interval {
	return Interval{min(i[0], other[0]), max(i[1], other[1])}
}

// overAll widens the interval of a difference on some tasks to hold for these and others, on which it may be anything.
func (i Interval) overAll(tasks, others int) Interval {
	if others == 0 {
		return i
	}
	known := float64(tasks) / float64(tasks+others)
	return Interval{known*i[0] - (1 - known), known*i[1] + (1 - known)}
}

// Estimate is an arm's mean score, with every task weighing the same.
type Estimate struct {
	Tasks int
	Mean  float64
	These Interval // for unlimited attempts at these tasks
	Like  Interval // for the population that these tasks were drawn from
}

// Mean estimates an arm's score. It reports false when no trial has one.
func Mean(trials []Trial) (Estimate, bool) {
	scored := scores(trials)
	cells := scored.cells()
	if len(cells) == 0 {
		return Estimate{}, false
	}
	mean := taskMean(cells)
	return Estimate{
		Tasks: len(cells),
		Mean:  mean,
		These: meanInterval(cells, mean),
		Like:  likeInterval(scored, suitesOf(trials), mean),
	}, true
}

func taskMean(cells []cell) float64 { return stat.Mean(lists.Map(cells, cell.mean), nil) }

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
	return padded(mean, variance/tasksSquared, tasksSquared/inverseSizes)
}

// likeInterval makes the task or the suite, and not the trial, the unit of evidence.
func likeInterval(scored sample, suites map[string]string, mean float64) Interval {
	clusters, _ := clustersOf(lists.Map(scored.tasks(), func(task string) stratum {
		return stratum{suite: suites[task], arm: scored[task], control: cell{0}}
	}))
	var variance, squaredShares float64
	for _, c := range clusters {
		variance += square(c.share * (c.arm - mean))
		squaredShares += square(c.share)
	}
	return padded(mean, variance, 1/squaredShares)
}

// padded takes a mean score, its variance and the effective number of trials behind it. Imaginary
// trials at 0 and at 1 keep the interval from shrinking to nothing when a few trials happen to agree.
func padded(estimate, variance, n float64) Interval {
	const atEachEnd = 2
	total := n + 2*atEachEnd
	centre := (n*estimate + atEachEnd) / total
	spread := (n*(n*variance+square(estimate))+atEachEnd)/total - square(centre)
	margin := critical(Alpha) * math.Sqrt(spread/total)
	return Interval{max(0, centre-margin), min(1, centre+margin)}
}
