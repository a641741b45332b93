package analysis

import (
	"cmp"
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
func Rank(arms [][]Trial) []Place {
	places := make([]Place, len(arms))
	for i, trials := range arms {
		places[i].Arm = i
		places[i].Estimate, _ = Mean(trials)
	}
	slices.SortStableFunc(places, func(a, b Place) int { return sign(b.Mean - a.Mean) })
	// The scores decide which pairs get tested, so every possible pair counts.
	pairs := float64(len(arms)*(len(arms)-1)) / 2
	var first sample
	rank, group := 0, 0
	for i, place := range places {
		if i == 0 || sign(place.Mean-places[i-1].Mean) != 0 {
			rank = i + 1
			if own := scores(arms[place.Arm]); i == 0 || atMost(pairs*smallP(own, first), Alpha) {
				first, group = own, group+1
			}
		}
		places[i].Rank, places[i].Group = rank, group
	}
	return places
}

// smallP is the permutation test without shuffles, which cannot resolve the p that many arms need.
func smallP(a, b sample) float64 {
	strata, _ := stratify(a, b)
	urns, observed := fillUrns(strata)
	m := momentsOf(urns)
	if len(urns) == 0 || m.effectiveTerms() < normalTerms {
		if t, ok := exactTails(urns, observed); ok {
			return t.p()
		}
	}
	return m.tails(observed).p()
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
}

// keptShare is how much of its widest arm's tasks a league must keep.
const keptShare = 0.8

// Leagues sorts arms, given as their sets of tasks, into sets that can be ranked
// together. A league gives up a few tasks to take in an arm that missed them;
// an arm that missed more starts another. Every arm joins each league whose
// tasks it ran, and an arm without tasks joins none.
func Leagues(arms []map[string]bool) []League {
	var waiting []int
	for i, tasks := range arms {
		if len(tasks) > 0 {
			waiting = append(waiting, i)
		}
	}
	slices.SortStableFunc(waiting, func(a, b int) int { return cmp.Compare(len(arms[b]), len(arms[a])) })
	var leagues []League
	for len(waiting) > 0 {
		league := League{Tasks: arms[waiting[0]]}
		fewest := keptShare * float64(len(league.Tasks))
		for _, i := range waiting {
			if shared := intersect(league.Tasks, arms[i]); atMost(fewest, float64(len(shared))) {
				league.Tasks = shared
			}
		}
		for i, tasks := range arms {
			if len(intersect(league.Tasks, tasks)) == len(league.Tasks) {
				league.Arms = append(league.Arms, i)
			}
		}
		waiting = slices.DeleteFunc(waiting, func(i int) bool { return slices.Contains(league.Arms, i) })
		leagues = append(leagues, league)
	}
	return leagues
}

func intersect(a, b map[string]bool) map[string]bool {
	both := map[string]bool{}
	for key := range a {
		if b[key] {
			both[key] = true
		}
	}
	return both
}
