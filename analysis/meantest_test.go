package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

func TestTheSaddlepointMatchesDrawnWeights(t *testing.T) {
	const draws = 100_000
	random := rand.New(rand.NewPCG(7, 7))
	for range 12 {
		coefficients := lists.Map(make([]float64, 3+random.IntN(12)), func(float64) float64 { return 0.6 + random.NormFloat64() })
		coefficients[0] = -2 * random.Float64()
		below := 0.0
		for range draws {
			sum := 0.0
			for _, c := range coefficients {
				sum += c * random.ExpFloat64()
			}
			if sum <= 0 {
				below += 1.0 / draws
			}
		}
		require.InDelta(t, below, distuv.UnitNormal.Survival(aboveZero(coefficients)), 0.0005+0.06*below, coefficients)
	}
}

// If n pairs all differ alike, a share q of pairs at -1 goes unseen with chance (1-q)^n.
func TestSteadyPairsAreBoundedByWhatCouldGoUnseen(t *testing.T) {
	for _, n := range []int{4, 30, 1000} {
		strata, _ := matched(forkedPair(2, n/2, func(_, _ int) (float64, float64) { return 0.8, 0.5 }))
		unseen := 1 - math.Pow(Alpha/2, 1/float64(n))
		got := testOfScores(strata).interval(Alpha)
		require.InEpsilonSlice(t, []float64{1.3 * unseen, 0.7 * unseen}, []float64{0.3 - got[0], got[1] - 0.3}, 0.01)
	}
}

func TestLargeSamplesGetTheNormalInterval(t *testing.T) {
	const n = 20_000
	halves := func(low, high float64) grid { return grid{slices.Repeat([]float64{low, high}, n/2)} }
	margin := critical(Alpha) * math.Sqrt((0.25+0.04)/n)
	got := testOfScores(strataOf(halves(0, 1), halves(0.2, 0.6))).interval(Alpha)
	require.InEpsilonSlice(t, []float64{margin, margin}, []float64{0.1 - got[0], got[1] - 0.1}, 0.02)

	margin = critical(Alpha) * math.Sqrt((1.0/4+4.0/16)/n) // by the delta method, for means of 2 and 4
	ratio, _ := CompareUse(UsePair{Arm: halves(1, 3).uses(noCap), Control: halves(2, 6).uses(noCap)})
	require.InEpsilonSlice(t, []float64{margin, margin}, []float64{math.Log(0.5 / ratio.Interval[0]), math.Log(ratio.Interval[1] / 0.5)}, 0.08)
}

func TestSuitesAreTheUnitsOfAGeneralFinding(t *testing.T) {
	for suites, want := range map[int]Verdict{1: GeneralFinding, 3: Finding, 10: GeneralFinding} {
		pair := pairOf(repeated(30, 1), repeated(30, 0))
		for i := range pair.Control {
			pair.Control[i].Suite = fmt.Sprint(i % suites)
		}
		require.Equal(t, want, Compare([]Pair{pair}, finished)[0].Verdict, suites)
	}
}

func TestScreenedTasksMayHideADifference(t *testing.T) {
	pairs := []Pair{pairOf(repeated(99, 0.5, 0.5), repeated(99, 0.5, 0.5))}
	require.Equal(t, Judgement{Verdict: NoMeaningfulDifference}, Compare(pairs, Design{Finished: true, Screened: 1})[0].Judgement)
	got := Compare(pairs, Design{Finished: true, Screened: 33})[0]
	require.Equal(t, Judgement{Verdict: NoEvidence, Flag: Screened}, got.Judgement)
	require.InDelta(t, 0.75*got.These.Interval[0]-0.25, got.Bounds[0], tolerance)
}

func TestOneTrialASideDoesNotBoundARatio(t *testing.T) {
	ratio, ok := CompareUse(UsePair{Arm: []Use{{Task: "t", Amount: new(2.0)}}, Control: []Use{{Task: "t", Amount: new(1.0)}}})
	require.True(t, ok)
	require.Equal(t, 2.0, ratio.Ratio)
	require.Nil(t, ratio.Interval)
}
