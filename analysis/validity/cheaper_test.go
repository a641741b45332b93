package validity

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// usualCost has a mean of 1.
func usualCost(r *rand.Rand) float64 { return 0.4 + 1.2*r.Float64() }

// saver gives the score and the cost of an arm's trial, from those that the control would have had.
type saver struct {
	name  string
	limit float64 // of a trial's budget, if it has one
	trial func(r *rand.Rand, score, cost float64) (float64, float64)
}

// The control passes 60% of its trials, so giving up on one in six loses exactly the effect.
var (
	givesUp = saver{"gives up", 10, func(r *rand.Rand, score, cost float64) (float64, float64) {
		return score * oneIf(r.IntN(6) > 0), cost / 2
	}}
	honest = saver{"saves 30%", 5, func(_ *rand.Rand, score, cost float64) (float64, float64) { return score, 0.7 * cost }}
)

// withRunaways saves 30% on most trials, and now and then runs to so many times the usual cost. Its mean is the control's.
func withRunaways(times, limit float64) saver {
	return saver{fmt.Sprintf("runs away to %g times, with a limit of %g", times, limit), limit, func(r *rand.Rand, score, cost float64) (float64, float64) {
		if r.Float64() < 0.3/(times-0.7) {
			return score, times
		}
		return score, 0.7 * cost
	}}
}

// calledCheaper runs an experiment, and also gives its trials. No attempts means a sequential design's default cap.
func calledCheaper(r *rand.Rand, arm saver, attempts int) (called bool, trials int) {
	const taskCount = 20
	design := fixedDesign
	if attempts == 0 {
		design = sequentialDesign
	}
	design.Goal, design.Cost = experiments.Cheaper, experiments.Dollars
	e := designed(r, design, 1, taskCount, attempts)
	for task := range e.Tasks {
		e.Tasks[task].Budget.TrialCost = arm.limit
	}
	results := carryOut(e, func(id experiments.TrialID) (score, cost float64) {
		chance := math.Min(1, float64(number(id.Task)%5)*0.3) + oneIf(number(id.Task)%5 == 0)*0.2 // 0.2, 0.3, 0.6, 0.9 and 1
		if score, cost = passes(chance).draw(r), usualCost(r); id.Arm == e.Control {
			return score, cost
		}
		return arm.trial(r, score, cost)
	})
	return report.Build(results).Comparisons[0].Saving.Verdict == report.IsCheaper, len(results.Trials)
}

func TestCheaperIsSeldomFalse(t *testing.T) {
	var rates []rate
	for _, attempts := range []int{3, 15, 0} {
		savers := []saver{givesUp, withRunaways(5, 5), withRunaways(30, 30), withRunaways(200, 200)}
		if attempts > 0 { // a sequential design must have a limit
			savers = append(savers, withRunaways(10, 0))
		}
		rates = append(rates, parallel.Map(savers, func(arm saver) rate {
			return measure(fmt.Sprintf("%s; %d attempts", arm.name, attempts), func(r *rand.Rand) bool {
				called, _ := calledCheaper(r, arm, attempts)
				return called
			})
		})...)
	}
	t.Log(rates)
	requireAtMost(t, falseBetter, rates)
}

func TestATrueSavingIsFound(t *testing.T) {
	for _, attempts := range []int{15, 0} {
		means := meanOver(fmt.Sprint(honest.name, attempts), func(r *rand.Rand) []float64 {
			called, trials := calledCheaper(r, honest, attempts)
			return []float64{oneIf(called), float64(trials)}
		})
		t.Logf("%d attempts: found %.0f%% of the time, with %.0f trials", attempts, 100*means[0], means[1])
		require.Greater(t, means[0], 0.75)
	}
}
