package power

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
)

// alike is a history in which the control has these scores on every task, and the arm has none.
func alike(tasks int, scores ...float64) Simulator {
	return Simulator{Pairs: []Pair{{Control: slices.Repeat([]Scores{scores}, tasks), Arm: make([]Scores, tasks)}}, Arms: 1}
}

func TestEveryWorldHasTheGainAskedFor(t *testing.T) {
	expected := func(s side) float64 { return s.forcedPass + (1-s.forcedPass-s.forcedFail)*s.mean() }
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		history := []Simulator{alike(7), alike(7, 0, 0), alike(7, 1, 1), alike(7, 0.2, 0.9)}[seed%4]
		gain := []float64{0, 1, random.Float64()}[seed%3]
		w := history.Pairs[0].world(random, 1+random.IntN(20), gain)
		require.InDelta(t, gain, expected(w.arm)-expected(w.control), 1e-9, "seed %d", seed)
		require.LessOrEqual(t, max(w.arm.forcedPass+w.arm.forcedFail, w.control.forcedPass+w.control.forcedFail), 1+1e-9)
	}
}

func pairOf(s analysis.Simulated) analysis.Pair {
	trials := func(byTask [][]float64) (all []analysis.Trial) {
		for task, scores := range byTask {
			for attempt, score := range scores {
				all = append(all, analysis.Trial{Task: strconv.Itoa(task), Attempt: attempt, Score: &score})
			}
		}
		return all
	}
	return analysis.Pair{Arm: trials(s.Arm), Control: trials(s.Control), Paired: s.Paired}
}

func TestSimulatedTrialsGetTheReportsVerdict(t *testing.T) {
	for name, c := range map[string]struct {
		history         Simulator
		tasks, attempts int
		gain            float64
		paired          bool
	}{
		"one attempt": {alike(80), 80, 1, 0.1, false},
		"small":       {alike(6), 6, 3, 0.4, false},
		"partial":     {alike(12, 0, 0.5, 0.75), 12, 3, 0.2, false},
		"paired":      {alike(20), 20, 3, 0.15, true},
	} {
		agree := repeat(c.history, 200, func(random *rand.Rand, pair Pair) bool {
			trials := pair.world(random, c.tasks, c.gain).run(random, slices.Repeat([]int{c.attempts}, c.tasks), c.paired)
			return trials.Found(1, 0) == analysis.Found(pairOf(trials), 1)
		})
		require.GreaterOrEqual(t, share(agree, func(same bool) bool { return same }), 0.97, name)
	}
}

func TestALargeDesignKeepsItsPowerWhenScaledDown(t *testing.T) {
	for _, size := range [][2]int{{2000, 1}, {500, 3}, {50, 30}} {
		const gain = 0.025
		history, attempts := alike(size[0]), slices.Repeat([]int{size[1]}, size[0])
		whole := repeat(history, 300, func(random *rand.Rand, pair Pair) analysis.Direction {
			return pair.world(random, size[0], gain).run(random, attempts, false).Found(1, 0)
		})
		require.InDelta(t, share(whole, func(d analysis.Direction) bool { return d == analysis.Better }), history.Fixed(attempts, gain), 0.1, size)
	}
}

func TestTheDefaultCapKeepsTheTargetPowerOnNoisyTasks(t *testing.T) {
	design := sequential.Design{Effect: 0.1, Arms: 1, Tasks: 46, TestHarm: true}
	for _, history := range []Simulator{alike(46), alike(46, 0, 1)} {
		require.GreaterOrEqual(t, history.Sequential(design, design.MaxBlocks(sequential.CapVariance), design.Effect).Better, analysis.TargetPower)
	}
}
