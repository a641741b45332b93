package analysis

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// The bounds agree with statsmodels' proportion_confint(alpha=0.2, method="beta").
func TestScreenFigures(t *testing.T) {
	for _, c := range []struct {
		sum    float64
		trials int
		want   Screening
	}{
		{0, 0, Screening{0, 1, TooFewRuns}},
		{0, 3, Screening{0, 0.535841117, TooFewRuns}},
		{0, 5, Screening{0, 0.369042656, TooFewRuns}},
		{0, 6, Screening{0, 0.318707931, FloorTask}},
		{3, 18, Screening{0.062860378, 0.334412553, FloorTask}},
		{2, 4, Screening{0.142559317, 0.857440683, InformativeTask}},
		{1, 6, Screening{0.017406806, 0.510316307, TooFewRuns}},
		{6, 6, Screening{0.681292069, 1, CeilingTask}},
		{2.7, 6, Screening{0.165720839, 0.761797061, InformativeTask}},
	} {
		got := Screen(c.sum, c.trials)
		require.InDeltaSlice(t, []float64{c.want.Lower, c.want.Upper}, []float64{got.Lower, got.Upper}, 1e-8)
		require.Equal(t, c.want.Label, got.Label, c)
	}
	for _, sum := range []float64{20 - 1e-13, 80 + 1e-13} {
		require.Equal(t, InformativeTask, Screen(sum, 100).Label, "rounding decides no label")
	}
}

func TestEqualArmsAreRarelySplitIntoGroups(t *testing.T) {
	const repetitions = 200
	random, split := rand.New(rand.NewPCG(4, 4)), 0
	for range repetitions {
		arms := make([][]Trial, 8)
		for task := range 15 {
			chance := random.Float64()
			for i := range 3 * len(arms) {
				score := 0.0
				if random.Float64() < chance {
					score = 1
				}
				arms[i/3] = append(arms[i/3], Trial{Task: strconv.Itoa(task), Score: &score})
			}
		}
		if places := Rank(arms, func(a, b int) Pair { return Pair{Arm: arms[a], Control: arms[b]} }); places[len(places)-1].Group > 1 {
			split++
		}
	}
	require.LessOrEqual(t, float64(split), Alpha*repetitions)
}

func TestFrontier(t *testing.T) {
	offers := []ScoreAndCost{{1, nil}, {0.8, new(2.0)}, {0.8, new(2.0)}, {0.8, new(3.0)}, {0.5, new(2.0)}, {0.1, new(0.0)}}
	require.Equal(t, []bool{false, true, true, false, false, true}, Frontier(offers))
}

func TestLeaguesHoldEveryArmOnTasksThatItRan(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 200 {
		arms := make([]TaskMeans, 1+random.IntN(10))
		for i := range arms {
			arms[i] = TaskMeans{}
			for range random.IntN(30) {
				arms[i][strconv.Itoa(random.IntN(12))] = random.Float64()
			}
		}
		placed := map[int]bool{}
		for n, league := range ComparableSets(arms) {
			if n == 0 {
				require.Empty(t, league.Reordered)
			}
			require.NotEmpty(t, league.Tasks)
			for _, i := range league.Arms {
				for task := range league.Tasks {
					require.Contains(t, arms[i], task)
				}
				placed[i] = true
			}
		}
		for i, tasks := range arms {
			require.Equal(t, len(tasks) > 0, placed[i])
		}
	}
}
