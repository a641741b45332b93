package analysis

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// ragged loses some tasks and some attempts, and makes a few trials invalid.
func (w world) ragged(g grid) grid {
	return lists.Map(g, func(scores []float64) []float64 {
		switch luck := w.random.Float64(); {
		case luck < 0.15:
			return nil
		case luck < 0.18:
			scores[0] = math.NaN()
		}
		return scores[:1+w.random.IntN(len(scores))]
	})
}

func TestFalseFindingsStayUnderAlpha(t *testing.T) {
	for _, c := range []struct {
		tasks, attempts, arms, experiments int
		fractional, ragged                 bool
	}{
		{tasks: 10, attempts: 3, arms: 1, experiments: 2000},
		{tasks: 46, attempts: 3, arms: 1, experiments: 1000},
		{tasks: 20, attempts: 3, arms: 4, experiments: 500},
		{tasks: 4, attempts: 3, arms: 1, experiments: 1000, fractional: true},
		{tasks: 20, attempts: 5, arms: 1, experiments: 1000, ragged: true},
		{tasks: 6, attempts: 4, arms: 3, experiments: 400, fractional: true, ragged: true},
	} {
		random, mistaken := rand.New(rand.NewPCG(3, 3)), 0
		for range c.experiments {
			w := newWorld(random, c.tasks, c.fractional)
			run := func() grid {
				if c.ragged {
					return w.ragged(w.run(c.attempts))
				}
				return w.run(c.attempts)
			}
			control := run()
			pairs := lists.Map(make([]Pair, c.arms), func(Pair) Pair { return pairOf(run(), control) })
			if slices.ContainsFunc(Compare(pairs, finished), func(c Comparison) bool { return c.Verdict.IsFinding() }) {
				mistaken++
			}
		}
		rate := float64(mistaken) / float64(c.experiments)
		t.Logf("%+v: %.1f%% false findings", c, 100*rate)
		require.LessOrEqual(t, rate, Alpha)
	}
}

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

func TestPlannedBlocksHaveTheirPower(t *testing.T) {
	const experiments, tasks = 400, 30
	random, found := rand.New(rand.NewPCG(6, 6)), 0
	w := newWorld(random, tasks, false)
	better := w.helped(0.8)
	variance, _ := BlockVariance(slices.Concat(w.run(50), better.run(50)))
	effect := cell(better.chances).mean() - cell(w.chances).mean()
	attempts := int(math.Ceil(Sizing{variance, 1}.Blocks(effect) / tasks))
	for range experiments {
		if compareOne(better.run(attempts), w.run(attempts)).Verdict.IsFinding() {
			found++
		}
	}
	t.Logf("effect %.2f, %d attempts: power %.2f", effect, attempts, float64(found)/experiments)
	require.InDelta(t, TargetPower, float64(found)/experiments, 0.08)
}
