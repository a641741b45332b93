package analysis

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/combin"
	"gonum.org/v1/gonum/stat/distuv"
)

// Method says how a p-value was computed.
type Method string

// The methods. The first three are those of the permutation test, in the order they are tried.
const (
	Exact       Method = "exact"
	Shuffled    Method = "shuffled"
	Normal      Method = "normal"
	Reweighted  Method = "reweighted"  // of a ratio: the test of the mean alone
	Betting     Method = "betting"     // of a sequential design
	Descriptive Method = "descriptive" // of a ratio in a sequential design: nothing was tested, and p is 1
)

const (
	shuffles       = 20_000
	fewestShuffles = 2_000
	maxDraws       = 250 * shuffles // random numbers that one test may use
	normalTerms    = 50             // effective terms from which a sum is taken as normal
)

// pool holds a stratum's values without their labels. A relabelling draws some of them for the arm.
// They are scaled so that the sum drawn equals the task's difference plus a constant.
type pool struct {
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

// permutationTest gives the two-sided chance of so large a difference if
// the arms' labels were assigned at random within each task.
func permutationTest(strata []stratum) (float64, Method) {
	pools, observed := poolStrata(strata)
	if t, ok := exactTails(pools, observed); ok {
		return t.p(), Exact
	}
	affordable := maxDraws / drawsPerShuffle(pools)
	if affordable < shuffles {
		if m := momentsOf(pools); m.effectiveTerms() >= normalTerms {
			return m.tails(observed).p(), Normal
		}
	}
	// Fewer shuffles make p coarser, never invalid.
	return shuffledTails(pools, observed, max(fewestShuffles, min(shuffles, affordable))).p(), Shuffled
}

// poolStrata skips tasks on which every trial agrees: relabelling cannot move them.
func poolStrata(strata []stratum) (pools []pool, observed float64) {
	for _, s := range strata {
		values := slices.Concat(s.arm, s.control)
		floats.AddConst(-slices.Min(values), values) // small sums round less
		floats.Scale(s.weight(), values)
		if sign(slices.Max(values)) == 0 {
			continue
		}
		observed += floats.Sum(values[:len(s.arm)])
		slices.Sort(values)
		pools = append(pools, pool{values: values, drawn: len(s.arm)})
	}
	return pools, observed
}

// moments describes the sum drawn, over all relabellings.
type moments struct {
	mean, variance float64 // exact
	fourth         float64 // each value's own fourth moment, summed
	step           float64 // the smallest move that the sum can make
}

func momentsOf(pools []pool) moments {
	m := moments{step: math.Inf(1)}
	for _, p := range pools {
		n, mean := float64(len(p.values)), stat.Mean(p.values, nil)
		share := float64(p.drawn) / n
		coin := share * (1 - share) // the variance of one value being drawn or not
		m.mean += float64(p.drawn) * mean
		for i, value := range p.values {
			m.variance += square(value-mean) * coin * n / (n - 1)
			m.fourth += square(square(value-mean)) * coin * (1 - 3*coin)
			if i > 0 && value-p.values[i-1] > mergeWithin {
				m.step = min(m.step, value-p.values[i-1])
			}
		}
	}
	return m
}

// effectiveTerms is small when a few values decide the sum, which is then far from normal.
func (m moments) effectiveTerms() float64 { return square(m.variance) / m.fourth }

// tails applies a continuity correction of half a step, because both tails include the observed sum.
func (m moments) tails(observed float64) tails {
	deviation := math.Sqrt(m.variance)
	return tails{
		below: distuv.UnitNormal.CDF((observed - m.mean + m.step/2) / deviation),
		above: distuv.UnitNormal.CDF((m.mean - observed + m.step/2) / deviation),
	}
}

// listedValues is the size of the largest pool whose possible draws are all listed, so that
// a shuffle of it costs one random number. Fourteen values have at most 3,432 draws.
const listedValues = 14

func drawsPerShuffle(pools []pool) int {
	draws := 0
	for _, p := range pools {
		if len(p.values) <= listedValues {
			draws++
		} else {
			draws += p.smallerSide()
		}
	}
	return draws
}

func (p pool) smallerSide() int { return min(p.drawn, len(p.values)-p.drawn) }

// shuffledTails samples relabellings. The observed one counts among them, which keeps the test valid.
func shuffledTails(pools []pool, observed float64, count int) tails {
	random := rand.NewPCG(1, 1) // fixed, so that the same trials always give the same report
	sums := make([]float64, count)
	for _, p := range pools {
		if len(p.values) <= listedValues {
			p.addListedDraws(sums, random)
		} else {
			p.addShuffledDraws(sums, random)
		}
	}
	var t tails
	for _, sum := range append(sums, observed) {
		t.add(sum, observed, 1/float64(count+1))
	}
	return t
}

func (p pool) addListedDraws(sums []float64, random *rand.PCG) {
	draws := make([]float64, 0, combin.Binomial(len(p.values), p.drawn))
	draws = appendDraws(draws, p.values, p.drawn, 0)
	for i := range sums {
		sums[i] += draws[pick(random, len(draws))]
	}
}

// appendDraws appends base plus the sum of each way to draw count of the values.
func appendDraws(draws, values []float64, count int, base float64) []float64 {
	if count == 0 {
		return append(draws, base)
	}
	for i := 0; i+count <= len(values); i++ {
		draws = appendDraws(draws, values[i+1:], count-1, base+values[i])
	}
	return draws
}

func (p pool) addShuffledDraws(sums []float64, random *rand.PCG) {
	values, total, side := slices.Clone(p.values), floats.Sum(p.values), p.smallerSide()
	for i := range sums {
		sum := 0.0
		for j := range side {
			k := j + pick(random, len(values)-j)
			values[j], values[k] = values[k], values[j]
			sum += values[j]
		}
		if side != p.drawn {
			sum = total - sum
		}
		sums[i] += sum
	}
}

// pick draws from 0 to n-1. It is rand.IntN without the interface call, in the package's hottest loop.
func pick(random *rand.PCG, n int) int {
	high, _ := bits.Mul64(random.Uint64(), uint64(n))
	return int(high)
}
