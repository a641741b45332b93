package sequential

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
)

func fed(design Design, differences []float64) *Test {
	test := New(design)
	for i, difference := range differences {
		test.Add(i%design.Tasks, difference)
	}
	return test
}

func TestBasicBetMatchesIndependentFigures(t *testing.T) {
	winning := slices.Repeat([]float64{1, 0, 1, 0, 0, 1, -1, 1, 0, 1}, 6)
	for name, c := range map[string]struct {
		differences  []float64
		effect       float64
		arms, blocks int
		state        State
		stakes       []float64
		figures      []float64 // up, down, futility, p, interval
	}{
		"better": {winning, 0.1, 1, 50, Better, []float64{0.4, 0.3, 1.0 / 3},
			[]float64{42.39608519, 0.004859685, 0.014476009, 0.047174167, 0.005394245, 0.7608483}},
		"four arms": {winning, 0.1, 4, 60, Continue, []float64{0.4, 0.3, 1.0 / 3},
			[]float64{79.929759252, 0.002105246, 0.007529222, 0.100087878, -0.054735873, 0.809294994}},
		"ties": {make([]float64, 40), 0.1, 1, 24, NotBetter, []float64{0.4, 0.45, 0.5},
			[]float64{1, 1, 6.100994006, 1, -0.196045189, 0.196045189}},
		"fractional": {[]float64{0.4, 0, -0.2, 0.7, 0, 0.1, 0.55, 0}, 0.2, 1, 8, Continue, []float64{0.8, 0.8, 0.8},
			[]float64{2.690072986, 0.178811494, 0.721375095, 0.743474252, -0.357983224, 0.614373576}},
	} {
		t.Run(name, func(t *testing.T) {
			test := fed(Design{Effect: c.effect, Arms: c.arms, Tasks: 7, Basic: true}, c.differences)
			require.Equal(t, c.state, test.State())
			require.Equal(t, c.blocks, test.Blocks())
			require.InDeltaSlice(t, c.stakes, test.bets[0].stakes[:3], 1e-9)
			interval := test.Interval()
			require.InDeltaSlice(t, c.figures, []float64{test.Evidence(), test.evidence(againstArm), test.beyondEffect(againstArm), test.P(), interval[0], interval[1]}, 1e-6)
		})
	}
}

func TestNoBlocksSayNothing(t *testing.T) {
	test := New(Design{Effect: 0.1, Arms: 1, Tasks: 3})
	require.Equal(t, Continue, test.State())
	require.InDelta(t, 1, test.Evidence(), 1e-12)
	require.Equal(t, 1.0, test.P())
	require.Equal(t, analysis.Interval{-1, 1}, test.Interval())
}

func TestAnArmThatWinsEveryBlockStopsWithinTwelve(t *testing.T) {
	for _, effect := range []float64{0.01, 0.1, MaxEffect} {
		for _, arms := range []int{1, 4} {
			test := fed(Design{Effect: effect, Arms: arms, Tasks: 5}, slices.Repeat([]float64{1}, 12))
			require.Equal(t, Better, test.State(), "effect %v, %d arms", effect, arms)
		}
	}
}

func TestEachLookDoublesTheGoal(t *testing.T) {
	test := fed(Design{Effect: 0.1, Arms: 1, Tasks: 5, Looks: 3}, slices.Repeat([]float64{1}, 20))
	require.Equal(t, Better, test.State())
	require.LessOrEqual(t, test.P(), analysis.Alpha/8)
	require.Positive(t, test.IntervalAt(analysis.Alpha / 8)[0])
}

// wander feeds a random design until it stops, calling check after every block.
func wander(seed uint64, check func(*Test)) {
	random := rand.New(rand.NewPCG(seed, 0))
	test := New(Design{Effect: 0.02 + 0.48*random.Float64(), Arms: 1 + random.IntN(4), Tasks: 1 + random.IntN(8), Basic: seed%5 == 0, TestHarm: seed%2 == 0})
	means := make([]float64, test.Design.Tasks)
	for task := range means {
		means[task] = 2*random.Float64() - 1
	}
	for test.State() == Continue && test.Blocks() < 80 {
		task := random.IntN(len(means))
		test.Add(task, clamp(means[task]+random.NormFloat64()/2, -1, 1))
		check(test)
	}
}

func TestStatePAndIntervalAgree(t *testing.T) {
	for seed := range uint64(150) {
		wander(seed, func(test *Test) {
			interval := test.Interval()
			require.Less(t, interval[0], interval[1])
			require.Equal(t, test.State() == Better, interval[0] >= 0)
			require.Equal(t, test.State() == Worse, interval[1] <= 0)
			require.Equal(t, test.State() == Better || test.State() == Worse, test.P() <= analysis.Alpha)
			require.Equal(t, test.HarmRuledOut(), interval[0] > -test.Design.Effect)
			if test.Design.TestHarm && test.State() == NotBetter {
				require.True(t, test.HarmRuledOut())
			}
		})
	}
}

// The guarantee rests on this: after any past, a block with no gain cannot be expected to add wealth.
func TestEveryBetIsFairAfterAnyPast(t *testing.T) {
	for seed := range uint64(150) {
		wander(seed, func(test *Test) {
			for _, before := range test.bets {
				for _, predicted := range []float64{-2, -0.3, 0, 0.3, 2} {
					// The multiplier is linear in the difference, so the two extremes stand for any outcome.
					var up, down float64
					for _, difference := range []float64{-1, 1} {
						after := before
						after.stakes = slices.Clip(after.stakes)
						after.play(difference, predicted, test.Design.Effect)
						up += math.Exp(after.up-before.up) / 2
						down += math.Exp(after.down-before.down) / 2
					}
					require.True(t, up <= 1+1e-12 && down <= 1+1e-12, "seed %d: %v and %v", seed, up, down)
				}
			}
		})
	}
}

func TestMaxBlocksIsTwiceTheFixedDesign(t *testing.T) {
	require.Equal(t, 296, Design{Effect: 0.1, Arms: 1}.MaxBlocks(0.1875))
}

func TestScreenedEffect(t *testing.T) {
	even, floor := History{Sum: 3, Trials: 6}, History{Trials: 6}
	kept, all := []History{even}, []History{even, floor, floor}
	require.InDelta(t, 0.1*12.25/6.25, ScreenedEffect(0.1, kept, all), 1e-12)
	require.Equal(t, MaxEffect, ScreenedEffect(0.4, kept, all))
	require.InDelta(t, 0.1, ScreenedEffect(0.1, all, all), 1e-12)
	require.Equal(t, 0.1, ScreenedEffect(0.1, nil, all))
}

func BenchmarkReplay(b *testing.B) {
	differences := slices.Repeat([]float64{1, -1, 0}, 1000)
	for b.Loop() {
		fed(Design{Effect: 0.01, Arms: 1, Tasks: 46}, differences).Interval()
	}
}
