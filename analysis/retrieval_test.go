package analysis

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

func TestRankScores(t *testing.T) {
	ranks := []int{1, 5, 10, 0}
	require.InDelta(t, 0.5, RecallAt(5, ranks).Mean, 1e-12)
	require.InDelta(t, 0.325, MRR(ranks).Mean, 1e-12)
	require.Less(t, RecallAt(1, []int{1, 1, 1}).Interval[0], 0.5)
	require.Equal(t, Interval{0, 1}, MRR(nil).Interval)
}

func TestRankIntervalsHoldTheTruth(t *testing.T) {
	const repeats = 2000
	random := rand.New(rand.NewPCG(1, 2))
	population := []int{1, 1, 1, 1, 2, 2, 3, 5, 20, 0}
	for _, score := range []func([]int) RankScore{MRR, func(ranks []int) RankScore { return RecallAt(5, ranks) }} {
		truth, held := score(population).Mean, 0.0
		for range repeats {
			ranks := lists.Map(make([]int, 30), func(int) int { return population[random.IntN(len(population))] })
			if interval := score(ranks).Interval; interval[0] <= truth && truth <= interval[1] {
				held++
			}
		}
		require.InDelta(t, 0.96, held/repeats, 0.025)
	}
}
