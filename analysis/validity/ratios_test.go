package validity

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

func logNormal(spread float64) cell {
	return cell{math.Exp(spread * spread / 2), func(r *rand.Rand) float64 { return math.Exp(spread * r.NormFloat64()) }}
}

// runsAway costs many times the usual with a chance.
func runsAway(chance, times float64) cell {
	usual, factor := logNormal(0.2), either(chance, times, 1)
	return cell{usual.mean * factor.mean, func(r *rand.Rand) float64 { return usual.draw(r) * factor.draw(r) }}
}

// costs makes some tasks dearer than others, for both arms alike.
func costs(name string, arm, control cell) shape {
	return shape{name, func(r *rand.Rand, _, _ int) (cell, cell) {
		scale := logNormal(0.7).draw(r)
		scaled := func(c cell) cell { return cell{c.mean, func(r *rand.Rand) float64 { return scale * c.draw(r) }} }
		return scaled(arm), scaled(control)
	}}
}

func TestIntervalsOfRatiosCoverUnderHeavyTails(t *testing.T) {
	shapes := []shape{
		costs("log-normal, 1", logNormal(1), logNormal(1)),
		costs("log-normal, 1.5 against 0.3", logNormal(1.5), logNormal(0.3)),
		costs("1 in 10 costs 13 times", runsAway(0.1, 13), logNormal(0.2)),
		costs("1 in 20 costs 20 times", runsAway(0.05, 20), logNormal(0.2)),
		costs("1 in 20 of the control costs 20 times", logNormal(0.2), runsAway(0.05, 20)),
		costs("1 in 50 costs 10 times", runsAway(0.02, 10), logNormal(0.2)),
		costs("both run away", runsAway(0.05, 20), runsAway(0.1, 8)),
	}
	uses := func(trials []analysis.Trial) []analysis.Use {
		return lists.Map(trials, func(t analysis.Trial) analysis.Use { return analysis.Use{Task: t.Task, Amount: t.Score} })
	}
	sizes := []size{{3, 3, 3}, {10, 1, 1}, {10, 3, 3}, {20, 5, 5}, {80, 1, 1}, {20, 10, 10}, {20, -3, -8}}
	requireAtMost(t, 0.07, overGrid(shapes, sizes, func(r *rand.Rand, of shape, s size) bool {
		pair, _ := experiment(r, of, s)
		arm, control := of.cells(r, 0, s.tasks)
		ratio, _ := analysis.CompareUse(analysis.UsePair{Arm: uses(pair.Arm), Control: uses(pair.Control)})
		truth := arm.mean / control.mean
		return ratio.Interval != nil && (truth < ratio.Interval[0] || ratio.Interval[1] < truth)
	}))
}
