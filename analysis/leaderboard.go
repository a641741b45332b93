package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Place is where an arm stands among others that ran the same tasks.
type Place struct {
	Arm   int // its index among the arms given
	Rank  int // from 1; equal means share a rank
	Group int // from 1; an arm cannot be told apart from the first of its group
	Estimate
}

// Rank orders arms from the best mean down. Each must have scores for the same tasks.
// PairOf gives the evidence on two of the arms, by their indexes.
func Rank(arms [][]Trial, pairOf func(arm, control int) Pair) []Place {
	places := make([]Place, len(arms))
	for i, trials := range arms {
		places[i].Arm = i
		places[i].Estimate, _ = Mean(trials)
	}
	slices.SortStableFunc(places, func(a, b Place) int { return sign(b.Mean - a.Mean) })
	// The scores decide which pairs get tested, so every possible pair counts.
	pairs := len(arms) * (len(arms) - 1) / 2
	first, rank, group := 0, 0, 0
	for i, place := range places {
		if i == 0 || sign(place.Mean-places[i-1].Mean) != 0 {
			rank = i + 1
			if i == 0 || foundBetter(pairOf(first, place.Arm), pairs) {
				first, group = place.Arm, group+1
			}
		}
		places[i].Rank, places[i].Group = rank, group
	}
	return places
}

// foundBetter asks what a report does: the finding must survive the looks, and the worst case of the invalid trials.
func foundBetter(pair Pair, comparisons int) bool {
	comparisons = int(min(float64(comparisons)*lookCost(pair.Looks), math.MaxInt32))
	return Found(pair, comparisons) == Better && (!pair.hasInvalid() || Found(pair.scoringInvalid(Fill{Control: 1}), comparisons) == Better)
}

// Offer is a score at a cost.
type Offer struct {
	Score float64
	Cost  *float64 // nil when unknown
}

// Frontier marks the offers that no other beats on score or cost without losing
// on the other. An unknown cost is never marked, and beats nothing.
func Frontier(offers []Offer) []bool {
	return lists.Map(offers, func(o Offer) bool {
		return KnownAmount(o.Cost) && !slices.ContainsFunc(offers, func(other Offer) bool {
			if !KnownAmount(other.Cost) {
				return false
			}
			better, cheaper := sign(other.Score-o.Score), sign(*o.Cost-*other.Cost)
			return min(better, cheaper) >= 0 && better+cheaper > 0
		})
	})
}

// League is a set of arms, and the tasks that all of them ran.
type League struct {
	Arms  []int // indexes, ascending
	Tasks map[string]bool
	// Reordered holds the pairs of arms whose first is ahead on all the tasks that the two ran, but not on these.
	Reordered [][2]int
}

// keptShare is how much of its widest arm's tasks a league must keep.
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

// Leagues sorts arms into sets that can be ranked together. A league gives up a few tasks to take in an
// arm that missed them, unless that would change the order of two others; an arm that it does not take
// in starts another. Every arm joins each league whose tasks it ran, and an arm without tasks joins none.
func Leagues(arms []TaskMeans) []League {
	var waiting []int
	for i, tasks := range arms {
		if len(tasks) > 0 {
			waiting = append(waiting, i)
		}
	}
	slices.SortStableFunc(waiting, func(a, b int) int { return cmp.Compare(len(arms[b]), len(arms[a])) })
	order := pairOrder{arms, map[[2]int]int{}}
	var leagues []League
	for len(waiting) > 0 {
		tasks := slices.Sorted(maps.Keys(arms[waiting[0]]))
		fewest := keptShare * float64(len(tasks))
		for _, i := range waiting {
			shared := lists.Filter(tasks, arms[i].has)
			if len(shared) < len(tasks) && atMost(fewest, float64(len(shared))) && order.league(shared).Reordered == nil {
				tasks = shared
			}
		}
		league := order.league(tasks)
		waiting = slices.DeleteFunc(waiting, func(i int) bool { return slices.Contains(league.Arms, i) })
		leagues = append(leagues, league)
	}
	return leagues
}

func (m TaskMeans) has(task string) bool {
	_, found := m[task]
	return found
}

// pairOrder knows which of two arms is ahead on all the tasks that both ran.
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

// league gathers the arms that ran all of the tasks.
func (o pairOrder) league(tasks []string) League {
	league, sums := League{Tasks: map[string]bool{}}, make([]float64, len(o.arms))
	for _, task := range tasks {
		league.Tasks[task] = true
	}
	for i, arm := range o.arms {
		if slices.ContainsFunc(tasks, func(task string) bool { return !arm.has(task) }) {
			continue
		}
		league.Arms = append(league.Arms, i)
		for _, task := range tasks {
			sums[i] += arm[task]
		}
	}
	wider := lists.Filter(league.Arms, func(i int) bool { return len(o.arms[i]) > len(tasks) })
	for _, a := range wider {
		for _, b := range wider {
			if sign(sums[a]-sums[b]) <= 0 && o.ahead(a, b) {
				league.Reordered = append(league.Reordered, [2]int{a, b})
			}
		}
	}
	return league
}
