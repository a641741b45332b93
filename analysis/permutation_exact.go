package analysis

import (
	"math"

	"gonum.org/v1/gonum/stat/combin"
)

const (
	maxEntries = 100_000   // in one distribution
	maxWork    = 2_000_000 // entries that one test may visit

	// Sums this close are merged. It is far below the tolerance, so that many merges cannot add up to it.
	mergeWithin = tolerance / 100
)

// distribution lists the sums that can occur, in ascending order.
type distribution []entry

type entry struct{ sum, chance float64 }

// certainZero is the distribution of an empty sum.
var certainZero = distribution{{sum: 0, chance: 1}}

// workBudget is the work that an exact test has left.
type workBudget int

// spend deducts the work done now, and reports whether a lower bound on the work ahead still fits.
// That lets a test that is too large give up while its tables are small.
func (a *workBudget) spend(now, ahead int) bool {
	*a -= workBudget(now)
	return ahead <= int(*a)
}

// exactTails counts every relabelling, or reports false if that is too much work.
func exactTails(pools []pool, observed float64) (tails, bool) {
	if tooLarge(pools) {
		return tails{}, false
	}
	work := workBudget(maxWork)
	parts, ok := poolDistributions(pools, &work)
	if !ok {
		return tails{}, false
	}
	entriesLeft := 0
	for _, part := range parts {
		entriesLeft += len(part)
	}
	total := certainZero
	for _, part := range parts {
		entriesLeft -= len(part)
		if !work.spend(len(total)*len(part), len(total)*entriesLeft) {
			return tails{}, false
		}
		if total, ok = convolve(total, part); !ok {
			return tails{}, false
		}
	}
	var t tails
	for _, e := range total {
		t.add(e.sum, observed, e.chance)
	}
	return t, true
}

// tooLarge reports, without building a table, that convolving would be too much work:
// k of n distinct values have at least k(n-k)+1 different sums.
func tooLarge(pools []pool) bool {
	fewestSums, leastConvolving := 1, 0
	for _, p := range pools {
		distinct := len(runsOf(p.values))
		k := min(max(distinct/2, p.drawn-(len(p.values)-distinct)), p.drawn)
		sums := k*(distinct-k) + 1
		if leastConvolving += fewestSums * sums; leastConvolving > maxWork {
			return true
		}
		fewestSums += sums - 1
	}
	return false
}

func poolDistributions(pools []pool, work *workBudget) ([]distribution, bool) {
	parts := make([]distribution, len(pools))
	fewestSums, leastConvolving := 1, 0
	for i, p := range pools {
		part, ok := p.distribution(work)
		leastConvolving += fewestSums * len(part)
		fewestSums += len(part) - 1
		if !ok || !work.spend(0, leastConvolving) {
			return nil, false
		}
		parts[i] = part
	}
	return parts, true
}

// distribution computes the sums that the arm can draw, taking one run of equal values at a time.
func (p pool) distribution(work *workBudget) (distribution, bool) {
	runs := runsOf(p.values)
	byDrawn := []distribution{certainZero} // the sums so far, by how many values the arm has drawn
	left := len(p.values)
	for i, r := range runs {
		next := make([]distribution, min(len(byDrawn)+r.count, p.drawn+1))
		for drawn, sums := range byDrawn {
			wanted := p.drawn - drawn
			for take := max(0, wanted-(left-r.count)); len(sums) > 0 && take <= min(r.count, wanted); take++ {
				step := entry{float64(take) * r.value, Hypergeometric(take, r.count, wanted, left)}
				merged := merge(next[drawn+take], sums, step)
				if len(merged) > maxEntries || !work.spend(len(merged)+chanceWork, len(sums)*(len(runs)-i-1)) {
					return nil, false
				}
				next[drawn+take] = merged
			}
		}
		byDrawn, left = next, left-r.count
	}
	return byDrawn[p.drawn], true
}

type run struct {
	value float64
	count int
}

func runsOf(sorted []float64) []run {
	var runs []run
	for _, value := range sorted {
		if len(runs) == 0 || value-runs[len(runs)-1].value > mergeWithin {
			runs = append(runs, run{value: value})
		}
		runs[len(runs)-1].count++
	}
	return runs
}

// chanceWork is about how many entries could be visited in the time of one hypergeometric.
const chanceWork = 20

// Hypergeometric is the chance of exactly hits marked items in draws, without replacement, from total items.
func Hypergeometric(hits, marked, draws, total int) float64 {
	ways := func(n, k int) float64 { return combin.LogGeneralizedBinomial(float64(n), float64(k)) }
	return math.Exp(ways(marked, hits) + ways(total-marked, draws-hits) - ways(total, draws))
}

// convolve gives the distribution of a sum from a plus a sum from b, unless it is too large.
func convolve(a, b distribution) (distribution, bool) {
	const fewEnough = 8 // beyond this, halving beats merging one shift at a time
	var sums distribution
	if len(b) <= fewEnough {
		for _, step := range b {
			sums = merge(sums, a, step)
		}
		return sums, len(sums) <= maxEntries
	}
	for _, half := range []distribution{b[:len(b)/2], b[len(b)/2:]} {
		part, ok := convolve(a, half)
		if !ok {
			return nil, false
		}
		sums = merge(sums, part, certainZero[0])
	}
	return sums, len(sums) <= maxEntries
}

// merge returns the union of a and b, with each entry of b shifted and weighted by step.
func merge(a, b distribution, step entry) distribution {
	merged := make(distribution, 0, len(a)+len(b))
	for _, e := range b {
		e = entry{e.sum + step.sum, e.chance * step.chance}
		for len(a) > 0 && a[0].sum < e.sum-mergeWithin {
			merged, a = append(merged, a[0]), a[1:]
		}
		if len(a) > 0 && a[0].sum <= e.sum+mergeWithin {
			e.chance, a = e.chance+a[0].chance, a[1:]
		}
		merged = append(merged, e)
	}
	return append(merged, a...)
}
