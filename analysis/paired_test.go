package analysis

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func forkedPair(tasks, attempts int, block func(task, attempt int) (arm, control float64)) Pair {
	pair := Pair{Paired: true}
	for task := range tasks {
		for attempt := range attempts {
			arm, control := block(task, attempt)
			pair.Arm = append(pair.Arm, Trial{Task: fmt.Sprint(task), Attempt: attempt, Score: &arm})
			pair.Control = append(pair.Control, Trial{Task: fmt.Sprint(task), Attempt: attempt, Score: &control})
		}
	}
	return pair
}

func TestPairsAreTestedByTheirSigns(t *testing.T) {
	pair := forkedPair(7, 6, func(_, attempt int) (float64, float64) {
		if attempt == 0 {
			return 1, 0
		}
		return float64(attempt % 2), float64(attempt % 2)
	})
	paired := Compare([]Pair{pair}, Design{Finished: true})[0]
	require.InDelta(t, 2.0/128, testPair(pair).permutationP, 1e-12)
	require.InDelta(t, 1.0/6, paired.Difference, 1e-12)
	require.True(t, paired.Verdict.IsFinding())

	pair.Paired = false
	apart := Compare([]Pair{pair}, Design{Finished: true})[0]
	require.False(t, apart.These.Significant())
	require.Less(t, paired.These.Interval[1], apart.These.Interval[1])
}

func TestPairsKeepTheirErrorRateAndCoverage(t *testing.T) {
	const runs = 600
	random := rand.New(rand.NewPCG(5, 5))
	pass := func(chance float64) float64 { return float64(sign(max(0, chance-random.Float64()))) }
	simulate := func(gain float64) Test {
		return Compare([]Pair{forkedPair(10, 6, func(int, int) (float64, float64) {
			if shared := pass(0.5); random.Float64() < 0.6 {
				return shared, shared
			}
			return pass(0.3 + gain/0.4), pass(0.3)
		})}, Design{Finished: true})[0].These
	}
	rejected, covered := 0, 0
	for range runs {
		if simulate(0).Significant() {
			rejected++
		}
		if interval := simulate(0.15).Interval; interval[0] <= 0.15 && 0.15 <= interval[1] {
			covered++
		}
	}
	require.LessOrEqual(t, float64(rejected)/runs, Alpha)
	require.GreaterOrEqual(t, float64(covered)/runs, 0.92)
}
