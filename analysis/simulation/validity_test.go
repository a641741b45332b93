package simulation

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
)

var fractional = Population{Tasks: 46, Alpha: 0.3, Beta: 0.3, Fractional: true}

func quick(arms int) Study {
	return Study{Design: sequential.Design{Effect: 0.1, Arms: arms, TestHarm: true}, Repetitions: 2000, Seed: 3}
}

// opposed has the arm win outright on half of the tasks and lose outright on the rest.
func opposed(tasks int) Case {
	return OneOf(World{Control: slices.Repeat([]float64{0, 1}, tasks/2), Arm: slices.Repeat([]float64{1, 0}, tasks/2)})
}

// rareHarm has the arm gain a little on nine tasks in ten, and lose it all on the tenth.
func rareHarm(tasks int) Case {
	world := World{Control: make([]float64, tasks), Arm: slices.Repeat([]float64{1.0 / 9}, tasks)}
	for task := range tasks / 10 {
		world.Control[task], world.Arm[task] = 1, 0
	}
	return OneOf(world)
}

// nulls are the cases in which the mean difference is zero.
var nulls = []struct {
	name string
	draw Case
}{
	{"same", polarised.Same},
	{"fractional", fractional.Same},
	{"one-task", Population{Tasks: 1, Alpha: 2, Beta: 2}.Same},
	{"forked", polarised.Nudged(1, 0, true)},
	{"screened", Case(polarised.Same).Screened(0.1, 6)},
	{"trade-off", polarised.TradeOff},
	{"cancelling-4", Population{Tasks: 4, Alpha: 2, Beta: 2}.Cancelling},
	{"cancelling-46", polarised.Cancelling},
	{"cancelling-fractional", fractional.Cancelling},
	{"cancelling-mildly", Population{Tasks: 46, Alpha: 8, Beta: 8}.Cancelling},
	{"rare-harm-10", rareHarm(10)},
	{"rare-harm-200", rareHarm(200)},
	{"opposed-20", opposed(20)},
	{"opposed-400", opposed(400)},
}

func TestFalseFindingsStayWithinAlpha(t *testing.T) {
	// Some cases come close to the bound, so allow two standard errors of the simulation.
	const rate = analysis.Alpha / 2
	limit := rate + 2*math.Sqrt(rate*(1-rate)/float64(quick(1).Repetitions))
	for _, null := range nulls {
		t.Run(null.name, func(t *testing.T) {
			result := quick(1).Sequential(null.draw)
			require.LessOrEqual(t, result.Better, limit)
			require.LessOrEqual(t, result.Worse, limit)
		})
	}
}

// The arms' rates add up to at least the family's, however a shared control ties them together.
func TestSeveralArmsShareAlpha(t *testing.T) {
	study := quick(4)
	study.Repetitions *= 4
	require.LessOrEqual(t, 4*study.Sequential(polarised.Same).Better, analysis.Alpha/2)
}

var covered = []Case{polarised.Same, polarised.Cancelling, polarised.Odds(0.1), polarised.Odds(-0.3), fractional.Odds(0.1), polarised.Unlock(0.3)}

func TestIntervalsCoverAtTheStop(t *testing.T) {
	study := quick(1)
	study.Repetitions = 400
	for _, draw := range covered {
		require.GreaterOrEqual(t, study.Coverage(draw), 1-analysis.Alpha)
	}
}

func TestStoppingEarlyKeepsPowerAndSavesSpend(t *testing.T) {
	study, draw := quick(1), polarised.Odds(0.1)
	fixed := float64(study.FixedBlocks(draw, 200))
	require.InDelta(t, 148, fixed, 8, "the planning formula's figure for this population")
	require.GreaterOrEqual(t, study.Sequential(draw).Better, analysis.TargetPower)
	require.LessOrEqual(t, study.Sequential(polarised.Odds(0.2)).Blocks/fixed, 0.45)
	study.Design.TestHarm = false
	require.LessOrEqual(t, study.Sequential(polarised.Same).Blocks/fixed, 0.55)
}

func TestHarmIsShownOrRuledOutWithinTheDefaultCap(t *testing.T) {
	study := quick(1)
	study.Repetitions = 400
	for _, tasks := range []Population{polarised, fractional, {Tasks: 46, Alpha: 2, Beta: 2}} {
		require.GreaterOrEqual(t, study.Sequential(tasks.Same).NotBetter, 0.85)
		loss := study.Sequential(tasks.Odds(-study.Design.Effect))
		require.GreaterOrEqual(t, loss.Worse, 0.9)
		require.LessOrEqual(t, loss.Better+loss.NotBetter, analysis.Alpha)
	}
}

func TestForksPayForTheSharedPartOnce(t *testing.T) {
	require.InDelta(t, 0.6*1+0.4*2.8, quick(1).BlockCost(polarised.Nudged(0.4, 0.1, true)), 0.01)
	require.InDelta(t, 0.6*2+0.4*3.1, quick(1).BlockCost(polarised.Nudged(0.4, 0.1, false)), 0.01)
}

func TestPairingsUseSharedTasksAndValidScores(t *testing.T) {
	entry := func(arm, task string, score float64) imports.Entry {
		return imports.Entry{Trial: notebook.Trial{Arm: arm, Task: task, Score: &score}}
	}
	pairings := Pairings([]imports.Entry{
		entry("a", "x", 1), entry("a", "x", 0), entry("a", "y", 1), entry("b", "x", 0), entry("b", "y", 7),
	})
	require.Len(t, pairings, 4)
	require.Equal(t, Pairing{World: World{Arm: []float64{0.5}, Control: []float64{0}}, ArmName: "a", ControlName: "b"}, pairings[1])
}

func BenchmarkNulls(b *testing.B) {
	study := planned(analysis.DefaultEffect)
	for _, null := range nulls {
		b.Run(null.name, func(b *testing.B) {
			for b.Loop() {
				result := study.Sequential(null.draw)
				b.ReportMetric(100*result.Better, "%better")
				b.ReportMetric(100*result.Worse, "%worse")
			}
		})
	}
}

func BenchmarkCoverage(b *testing.B) {
	study := planned(analysis.DefaultEffect)
	for b.Loop() {
		least := 1.0
		for _, draw := range covered {
			least = min(least, study.Coverage(draw))
		}
		b.ReportMetric(100*least, "least-%covered")
	}
}
