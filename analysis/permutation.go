package analysis

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Method says how a p-value was computed.
type Method string

// The methods, in the order they are tried.
const (
	Exact    Method = "exact"
	Shuffled Method = "shuffled"
	Normal   Method = "normal"
)

// Reweighted is the method of a ratio: the test of the mean alone.
const Reweighted Method = "reweighted"

// The methods of a sequential design.
const (
	Betting     Method = "betting"
	Descriptive Method = "descriptive" // nothing was tested, and p is 1
)

const (
	shuffles       = 20_000
	fewestShuffles = 2_000
	maxDraws       = 250 * shuffles // random numbers that one test may use
	normalTerms    = 50             // effective terms from which a sum is taken as normal
)

// urn is a stratum with its labels taken off. The arm draws some of the values,
// scaled so that the sum drawn differs from the task's difference by a constant.
type urn struct {
	values []float64 // sorted, and not all equal
	drawn  int
}

// tails holds the chances that relabelling gives at most, and at least, the sum observed.
type tails struct{ below, above float64 }

func (t tails) p() float64 { return min(1, 2*min(t.below, t.above)) }

func (t *tails) add(sum, observed, chance float64) {
	if atMost(sum, observed) {
		t.below += chance
	}
	if atMost(observed, sum) {
		t.above += chance
	}
}

// permutationTest gives the two-sided chance of so large a difference, were
// the arms' labels dealt at random within each task.
func permutationTest(strata []stratum) (float64, Method) {
	urns, observed := fillUrns(strata)
	if t, ok := exactTails(urns, observed); ok {
		return t.p(), Exact
	}
	affordable := maxDraws / drawsPerShuffle(urns)
	if affordable < shuffles {
		if m := momentsOf(urns); m.effectiveTerms() >= normalTerms {
			return m.tails(observed).p(), Normal
		}
	}
	// Fewer shuffles make p coarser, never invalid.
	return shuffledTails(urns, observed, max(fewestShuffles, min(shuffles, affordable))).p(), Shuffled
}

// fillUrns skips tasks on which every trial agrees: relabelling cannot move them.
func fillUrns(strata []stratum) (urns []urn, observed float64) {
	for _, s := range strata {
		values := slices.Concat(s.arm, s.control)
		floats.AddConst(-slices.Min(values), values) // small sums round less
		floats.Scale(s.weight(), values)
		if sign(slices.Max(values)) == 0 {
			continue
		}
		observed += floats.Sum(values[:len(s.arm)])
		slices.Sort(values)
		urns = append(urns, urn{values: values, drawn: len(s.arm)})
	}
	return urns, observed
}
