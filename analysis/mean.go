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

// overAll widens the interval of a difference on some tasks to cover other tasks too, on which the difference is unknown.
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

// padded gives an interval from a mean score, its variance and the effective number of trials. It adds
// pseudo-observations at 0 and 1, so that the interval does not collapse when a few trials agree.
func padded(estimate, variance, n float64) Interval {
	const atEachEnd = 2
	total := n + 2*atEachEnd
	centre := (n*estimate + atEachEnd) / total
	spread := (n*(n*variance+square(estimate))+atEachEnd)/total - square(centre)
	margin := critical(Alpha) * math.Sqrt(spread/total)
	return Interval{max(0, centre-margin), min(1, centre+margin)}
}

// Passes counts one task's scored trials, and those of them that passed.
type Passes struct{ Trials, Passed int }

// PassK says what k attempts at a task achieve, as a mean over tasks.
type PassK struct {
	K     int     `json:"k"`
	Tasks int     `json:"tasks"`      // those with k trials or more
	Any   float64 `json:"pass_at_k"`  // the chance that at least one passes
	All   float64 `json:"pass_hat_k"` // the chance that all do
}

// PassKs covers every k from 1 to the most trials that a task has. It holds
// only if the number of trials did not depend on their results.
func PassKs(tasks []Passes) []PassK {
	all := []PassK{}
	for _, task := range tasks {
		none, every := 1.0, 1.0
		for drawn := range task.Trials {
			if drawn == len(all) {
				all = append(all, PassK{K: drawn + 1})
			}
			left := float64(task.Trials - drawn)
			none *= float64(max(0, task.Trials-task.Passed-drawn)) / left
			every *= float64(max(0, task.Passed-drawn)) / left
			all[drawn].Tasks++
			all[drawn].Any += 1 - none
			all[drawn].All += every
		}
	}
	for i := range all {
		all[i].Any /= float64(all[i].Tasks)
		all[i].All /= float64(all[i].Tasks)
	}
	return all
}

// RankScore is a mean over queries, with an interval for queries like them.
type RankScore struct {
	Mean     float64
	Interval Interval
}

// RecallAt is the share of queries with a relevant passage among the first k.
// A rank is that of a query's first relevant passage, from 1, or 0 if none was found.
func RecallAt(k int, ranks []int) RankScore {
	return rankScore(ranks, func(rank int) float64 {
		if rank > k {
			return 0
		}
		return 1
	})
}

// MRR is the mean reciprocal rank, of ranks as RecallAt takes them.
func MRR(ranks []int) RankScore {
	return rankScore(ranks, func(rank int) float64 { return 1 / float64(rank) })
}

func rankScore(ranks []int, worth func(rank int) float64) RankScore {
	if len(ranks) == 0 {
		return RankScore{Interval: Interval{0, 1}}
	}
	cells := lists.Map(ranks, func(rank int) cell {
		if rank < 1 {
			return cell{0}
		}
		return cell{worth(rank)}
	})
	mean := taskMean(cells)
	return RankScore{Mean: mean, Interval: meanInterval(cells, mean)}
}
