package validity

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// race holds means over simulated experiments with ten variants.
type race struct {
	picked, covered float64 // shares: the first variant won; its interval held the winner's true gain
	excess, naive   float64 // the gain reported, and the one that the winner was picked on, less the true one
	trials          float64
	testing, plain  float64 // the trials of a sequential design with no goal, with its test of harm and without
}

func runRace(of population, gains ...float64) race {
	const variants = 10
	m := meanOver(of.name, func(r *rand.Rand) []float64 {
		chances := of.chances(r)
		shifts := append([]float64{0}, shiftsFor(chances, variants, gains...)...)
		run := func(goal experiments.Goal, harm experiments.Harm) report.Report {
			design := experiments.Design{Kind: experiments.Sequential, Effect: 0.15, Goal: goal, Harm: harm}
			results := carryOut(designed(r, design, variants, len(chances), 0), func(id experiments.TrialID) (score, cost float64) {
				return passes(helped(chances[number(id.Task)], shifts[number(id.Arm)+1])).draw(r), 1
			})
			if goal == "" {
				return report.Report{Trials: len(results.Trials)}
			}
			return report.Build(results)
		}
		best := run(experiments.Best, experiments.IgnoreHarm)
		figures := []float64{0, 0, 0, 0, 0, float64(best.Trials), float64(run("", experiments.TestHarm).Trials), float64(run("", experiments.IgnoreHarm).Trials)}
		if w := best.Winner; w != nil && w.Gain != nil {
			winner := number(w.Arm)
			truth := stat.Mean(lists.Map(chances, func(chance float64) float64 { return helped(chance, shifts[winner+1]) - chance }), nil)
			copy(figures, []float64{1, oneIf(winner == 0), oneIf(w.Interval[0] <= truth && truth <= w.Interval[1]), *w.Gain - truth, *best.Comparisons[winner].Difference - truth})
		}
		return figures
	})
	return race{picked: m[1], covered: m[2] / m[0], excess: m[3] / m[0], naive: m[4] / m[0], trials: m[5], testing: m[6], plain: m[7]}
}

func TestTheBestOfTenIsPickedInFewerTrials(t *testing.T) {
	got := runRace(polarised, 0.30, 0.15)
	t.Logf("%+v", got)
	require.GreaterOrEqual(t, got.picked, 0.9)
	require.LessOrEqual(t, got.trials/got.plain, 0.6)
}

func TestTheWinnersGainIsNotFlattered(t *testing.T) {
	got := runRace(polarised, 0.15, 0.15, 0.15, 0.15)
	t.Logf("%+v", got)
	require.InDelta(t, 0, got.excess, 0.02)
	require.Greater(t, got.naive, 0.03)
	require.GreaterOrEqual(t, got.covered, 0.9)
}

func BenchmarkBest(b *testing.B) {
	for _, of := range populations(b) {
		b.Run(of.name, func(b *testing.B) {
			var got race
			for b.Loop() {
				got = runRace(of, 0.30, 0.15)
			}
			b.ReportMetric(100*got.picked, "%picked")
			b.ReportMetric(got.trials, "trials")
			b.ReportMetric(got.trials/got.testing, "of-sequential")
			b.ReportMetric(got.trials/got.plain, "of-ignoring-harm")
			b.ReportMetric(got.excess, "excess")
			b.ReportMetric(got.naive, "naive-excess")
			b.ReportMetric(100*got.covered, "%covered")
		})
	}
}
