package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/combin"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// enumeratedP tries every relabelling, straight from the definition.
func enumeratedP(strata []stratum) float64 {
	totals, observed := []float64{0}, 0.0
	for _, s := range strata {
		observed += s.difference()
		pooled := slices.Concat(s.arm, s.control)
		var next []float64
		for _, chosen := range combin.Combinations(len(pooled), len(s.arm)) {
			var dealt stratum
			for i, value := range pooled {
				if slices.Contains(chosen, i) {
					dealt.arm = append(dealt.arm, value)
				} else {
					dealt.control = append(dealt.control, value)
				}
			}
			next = append(next, lists.Map(totals, func(total float64) float64 { return total + dealt.difference() })...)
		}
		totals = next
	}
	var t tails
	for _, total := range totals {
		t.add(total, observed, 1/float64(len(totals)))
	}
	return t.p()
}

func TestExactMatchesEnumeration(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for i := range 300 {
		levels := []int{1, 3, 10, 1 << 20}[i%4]
		draw := func([]float64) []float64 {
			return lists.Map(make([]float64, 1+random.IntN(3)), func(float64) float64 {
				return float64(random.IntN(levels+1)) / float64(levels)
			})
		}
		tasks := make(grid, 1+random.IntN(3))
		strata := strataOf(lists.Map(tasks, draw), lists.Map(tasks, draw))
		p, method := permutationTest(strata)
		require.Equal(t, Exact, method)
		require.InDelta(t, enumeratedP(strata), p, tolerance)
	}
}

// requireSameTails allows about three standard errors of the shuffles.
func requireSameTails(t *testing.T, want, got tails) {
	t.Helper()
	margin := 0.012
	if min(want.below, want.above) < 0.05 {
		margin = 0.005
	}
	require.InDelta(t, want.below, got.below, margin)
	require.InDelta(t, want.above, got.above, margin)
}

func TestShufflesMatchExact(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	for _, attempts := range [][2]int{{1, 1}, {5, 5}, {2, 6}, {10, 10}, {3, 20}, {20, 3}} {
		w := newWorld(random, 12, false)
		pools, observed := poolStrata(strataOf(w.run(attempts[0]), w.run(attempts[1])))
		exact, ok := exactTails(pools, observed)
		require.True(t, ok)
		requireSameTails(t, exact, shuffledTails(pools, observed, shuffles))
	}
}

func TestNormalMatchesShuffles(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	for i, shape := range [][3]int{{400, 1, 1}, {400, 1, 1}, {2, 150, 150}, {2, 150, 150}, {300, 1, 5}, {300, 1, 5}, {10, 30, 100}} {
		w := newWorld(random, shape[0], i%2 == 0)
		pools, observed := poolStrata(strataOf(w.run(shape[1]), w.run(shape[2])))
		m := momentsOf(pools)
		require.GreaterOrEqual(t, m.effectiveTerms(), float64(normalTerms))
		requireSameTails(t, shuffledTails(pools, observed, shuffles), m.tails(observed))
		if !w.fractional {
			continue
		}
		threshold := m.mean + 2*math.Sqrt(m.variance) // where verdicts are decided
		requireSameTails(t, shuffledTails(pools, threshold, shuffles), m.tails(threshold))
	}
}

func TestMethodSuitsTheSample(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	for _, c := range []struct {
		tasks, attempts int
		fractional      bool
		want            Method
	}{
		{80, 5, false, Exact}, {1, 5000, false, Exact}, {2, 5, true, Exact},
		{80, 5, true, Shuffled}, {10, 2000, false, Normal}, {2000, 2, true, Normal},
	} {
		w := newWorld(random, c.tasks, c.fractional)
		_, method := permutationTest(strataOf(w.run(c.attempts), w.run(c.attempts)))
		require.Equal(t, c.want, method, "%+v", c)
	}
}

func TestAFewOutliersAreNotTakenAsNormal(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 9))
	noise := func([]float64) []float64 { return []float64{random.Float64() / 1000} }
	arm, control := lists.Map(make(grid, 1000), noise), lists.Map(make(grid, 1000), noise)
	copy(arm, repeated(3, 1))
	p, method := permutationTest(strataOf(arm, control))
	require.Equal(t, Shuffled, method)
	require.Less(t, p, 0.28) // three tasks decide it, and all land in the arm one time in eight
}

func BenchmarkCompare(b *testing.B) {
	for _, shape := range [][2]int{{80, 5}, {10, 5000}, {5000, 10}} {
		for _, fractional := range []bool{false, true} {
			w := newWorld(rand.New(rand.NewPCG(1, 1)), shape[0], fractional)
			pairs := []Pair{pairOf(w.run(shape[1]), w.run(shape[1]))}
			b.Run(fmt.Sprintf("%dx%d/fractional=%t", shape[0], shape[1], fractional), func(b *testing.B) {
				for b.Loop() {
					Compare(pairs, finished)
				}
			})
		}
	}
}
