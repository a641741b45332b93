package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Ranking is an arm's position among the arms that ran the same tasks.
type Ranking struct {
	Arm   int // its index among the arms given
	Rank  int // from 1; equal means share a rank
	Group int // from 1; no arm differs significantly from the first of its group
	Estimate
}

// Rank orders arms from the best mean down. Each must have scores for the same tasks.
// pairOf returns the trials of two arms, given their indexes.
func Rank(arms [][]Trial, pairOf func(arm, control int) Pair) []Ranking {
	rankings := make([]Ranking, len(arms))
	for i, trials := range arms {
		rankings[i].Arm = i
		rankings[i].Estimate, _ = Mean(trials)
	}
	slices.SortStableFunc(rankings, func(a, b Ranking) int { return sign(b.Mean - a.Mean) })
	// Which pairs get tested depends on the scores, so the correction counts every possible pair.
	pairs := len(arms) * (len(arms) - 1) / 2
	first, rank, group := 0, 0, 0
	for i, ranking := range rankings {
		if i == 0 || sign(ranking.Mean-rankings[i-1].Mean) != 0 {
			rank = i + 1
			if i == 0 || foundBetter(pairOf(first, ranking.Arm), pairs) {
				first, group = ranking.Arm, group+1
			}
		}
		rankings[i].Rank, rankings[i].Group = rank, group
	}
	return rankings
}

// foundBetter applies a report's standard: the finding must allow for the looks, and for the worst case of the invalid trials.
func foundBetter(pair Pair, comparisons int) bool {
	comparisons = int(min(float64(comparisons)*lookCost(pair.Looks), math.MaxInt32))
	return Found(pair, comparisons) == Better && (!pair.hasInvalid() || Found(pair.scoringInvalid(Imputation{Control: 1}), comparisons) == Better)
}

// ScoreAndCost is an arm's score and what it costs.
type ScoreAndCost struct {
	Score float64
	Cost  *float64 // nil when unknown
}

// Frontier marks the points on the Pareto frontier of score and cost.
// A point with an unknown cost is never marked, and dominates no other.
func Frontier(points []ScoreAndCost) []bool {
	return lists.Map(points, func(o ScoreAndCost) bool {
		return KnownAmount(o.Cost) && !slices.ContainsFunc(points, func(other ScoreAndCost) bool {
			if !KnownAmount(other.Cost) {
				return false
			}
			better, cheaper := sign(other.Score-o.Score), sign(*o.Cost-*other.Cost)
			return min(better, cheaper) >= 0 && better+cheaper > 0
		})
	})
}

// ComparableSet is a set of arms that can be ranked together, and the tasks that all of them ran.
type ComparableSet struct {
	Arms  []int // indexes, ascending
	Tasks map[string]bool
	// Reordered holds the pairs of arms whose first is ahead on all the tasks that the two ran, but not on these.
	Reordered [][2]int
}

// keptShare is the smallest share of its first arm's tasks that a set must keep.
const keptShare = 0.8

// TaskMeans holds an arm's mean score on each task that it has a score for.
type TaskMeans map[string]float64

// MeansByTask leaves out invalid trials.
func MeansByTask(trials []Trial) TaskMeans {
	means := TaskMeans{}
	for task, c := range scores(trials) {
		means[task] = c.mean()
	}
	return means
}

// ComparableSets groups arms into sets that can be ranked together. A set drops a few tasks to admit an arm that
// lacks them, unless that would reorder two other arms. An arm that is not admitted starts another set.
// Every arm joins each set whose tasks it ran, and an arm without tasks joins none.
func ComparableSets(arms []TaskMeans) []ComparableSet {
	var waiting []int
	for i, tasks := range arms {
		if len(tasks) > 0 {
			waiting = append(waiting, i)
		}
	}
	slices.SortStableFunc(waiting, func(a, b int) int { return cmp.Compare(len(arms[b]), len(arms[a])) })
	order := pairOrder{arms, map[[2]int]int{}}
	var sets []ComparableSet
	for len(waiting) > 0 {
		tasks := slices.Sorted(maps.Keys(arms[waiting[0]]))
		fewest := keptShare * float64(len(tasks))
		for _, i := range waiting {
			shared := lists.Filter(tasks, arms[i].has)
			if len(shared) < len(tasks) && atMost(fewest, float64(len(shared))) && order.set(shared).Reordered == nil {
				tasks = shared
			}
		}
		set := order.set(tasks)
		waiting = slices.DeleteFunc(waiting, func(i int) bool { return slices.Contains(set.Arms, i) })
		sets = append(sets, set)
	}
	return sets
}

func (m TaskMeans) has(task string) bool {
	_, found := m[task]
	return found
}

// pairOrder caches which of two arms is ahead on all the tasks that both ran.
type pairOrder struct {
	arms  []TaskMeans
	signs map[[2]int]int
}

func (o pairOrder) ahead(a, b int) bool {
	key := [2]int{a, b}
	if _, known := o.signs[key]; !known {
		lead := 0.0
		for task, mean := range o.arms[a] {
			if other, ran := o.arms[b][task]; ran {
				lead += mean - other
			}
		}
		o.signs[key], o.signs[[2]int{b, a}] = sign(lead), -sign(lead)
	}
	return o.signs[key] > 0
}

// set gathers the arms that ran all of the tasks.
func (o pairOrder) set(tasks []string) ComparableSet {
	set, sums := ComparableSet{Tasks: map[string]bool{}}, make([]float64, len(o.arms))
	for _, task := range tasks {
		set.Tasks[task] = true
	}
	for i, arm := range o.arms {
		if slices.ContainsFunc(tasks, func(task string) bool { return !arm.has(task) }) {
			continue
		}
		set.Arms = append(set.Arms, i)
		for _, task := range tasks {
			sums[i] += arm[task]
		}
	}
	wider := lists.Filter(set.Arms, func(i int) bool { return len(o.arms[i]) > len(tasks) })
	for _, a := range wider {
		for _, b := range wider {
			if sign(sums[a]-sums[b]) <= 0 && o.ahead(a, b) {
				set.Reordered = append(set.Reordered, [2]int{a, b})
			}
		}
	}
	return set
}
