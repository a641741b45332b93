package analysis

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// helped raises every task's log-odds.
func (w world) helped(by float64) world {
	w.chances = lists.Map(w.chances, func(p float64) float64 { return p / (p + (1-p)*math.Exp(-by)) })
	return w
}

func (g grid) extended(more grid) grid {
	for task := range g {
		g[task] = append(g[task], more[task]...)
	}
	return g
}

func TestForecastTrialsDoSettle(t *testing.T) {
	const experiments = 300
	for _, c := range []struct {
		tasks, attempts int
		logOdds         float64
	}{{10, 3, 0}, {10, 3, 0.4}, {10, 3, 0.8}, {10, 3, 1.6}, {30, 1, 0}, {30, 1, 0.8}, {5, 5, 0.8}} {
		random := rand.New(rand.NewPCG(5, 5))
		var open, settled, found, trials int
		for range experiments {
			w := newWorld(random, c.tasks, false)
			arm, control := w.helped(c.logOdds).run(c.attempts), w.run(c.attempts)
			got := compareOne(arm, control)
			if more := got.Remedy.Attempts; got.Remedy.Needs == MoreTrials {
				open, trials = open+1, trials+got.Remedy.Trials
				pair := pairOf(arm.extended(w.helped(c.logOdds).run(more)), control.extended(w.run(more)))
				if got = Compare([]Pair{pair}, Design{Finished: true, Looks: 1})[0]; got.Remedy.Needs == Nothing {
					settled++
				}
			}
			if got.Verdict.IsFinding() {
				found++
			}
		}
		share := float64(settled) / float64(open)
		t.Logf("%+v: %.0f%% of %d settled, after a mean of %d more trials; %.1f%% findings at either look",
			c, 100*share, open, trials/open, 100*float64(found)/experiments)
		require.Greater(t, share, 0.6)
	}
}
