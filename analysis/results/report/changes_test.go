package report

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// mirroredNight runs changes on ten tasks. The function gets 1 for a change that a trial has, and else 0.
func mirroredNight(changes []string, attempts int, trial func(has func(string) float64) (score, costFactor float64)) notebook.Results {
	results := night(names("task-", 10), []string{experiments.Drawn, experiments.Mirror}, attempts, armWins)
	e := &results.Plan.Experiment
	e.Control, e.Design.Cost, e.Design.Effect = experiments.NoChanges, experiments.Dollars, 0.1
	e.Changes = &experiments.Changes{
		Base: experiments.Arm{Name: e.Control}, Each: lists.Map(changes, func(name string) experiments.Arm { return experiments.Arm{Name: name} }),
	}
	for i := range results.Trials {
		t := &results.Trials[i]
		on := e.ChangesOf(experiments.TrialID{Task: t.Task, Arm: t.Arm, Attempt: t.Attempt})
		score, factor := trial(func(name string) float64 {
			return float64(len(lists.Filter(on, func(a experiments.Arm) bool { return a.Name == name })))
		})
		t.Score, t.Cost = &score, new(factor*(1+float64(i%7)/100))
	}
	return results
}

var planted = []string{"helps", "harms", "costs", "saves", "idle"}

func plantedTrial(has func(string) float64) (score, costFactor float64) {
	return 0.4 + 0.3*has("helps") - 0.3*has("harms"), (1 + has("costs")) * (1 - has("saves")/2)
}

func TestEachChangeGetsAVerdictOnScoreAndOnCost(t *testing.T) {
	r := Build(mirroredNight(planted, 40, plantedTrial))
	require.Equal(t, []string{"helps", "harms", "no effect", "no effect", "no effect"}, lists.Map(r.Comparisons, Comparison.scoreLabel))
	require.Equal(t, []Action{Adopt, Drop, Drop, Adopt, Either}, lists.Map(r.Comparisons, func(c Comparison) Action { return c.Decision.Action }))
	require.InDelta(t, 0.3, *r.Changes[0].Difference, 0.04)
	require.InDelta(t, 2, r.Changes[2].Cost.Ratio.Ratio, 0.2)
	require.Empty(t, r.Interactions)
	require.Equal(t, &BestSet{Keep: []string{"helps", "saves"}, Cut: []string{"harms", "costs", "idle"}, Unproven: []string{}}, r.BestSet)
	for _, format := range formats {
		require.Contains(t, written(t, mirroredNight(planted, 2, plantedTrial), format), "idle")
	}
}

func TestAnInteractionIsALeadAndMakesNoOtherFinding(t *testing.T) {
	r := Build(mirroredNight([]string{"a", "b", "idle"}, 20, func(has func(string) float64) (float64, float64) { return 0.8 * has("a") * has("b"), 1 }))
	require.Equal(t, [2]string{"a", "b"}, r.Interactions[0].Changes)
	require.InDelta(t, 0.8, r.Interactions[0].Difference, 0.01)
	require.Equal(t, []bool{true, true, false}, lists.Map(r.Changes, func(c Change) bool { return c.Verdict.IsFinding() }))
}

func TestACutIsUnprovenWhileASectionMayStillGain(t *testing.T) {
	results := mirroredNight(planted, 4, plantedTrial)
	results.Plan.Experiment.Changes.Ablated = "AGENTS.md"
	set := Build(results).BestSet
	require.True(t, slices.Contains(set.Keep, "helps"))
	require.Equal(t, []string{"harms"}, set.Cut)
	require.True(t, slices.Contains(set.Unproven, "idle"))
	require.Nil(t, Build(cutShort(results, 60, notebook.Cancelled, "")).BestSet)
}

// One change decides every pair, which makes the passes of the others swing more than independent trials would.
func TestLuckSeldomNamesATaskForAnIdleChange(t *testing.T) {
	r := Build(mirroredNight(append(names("idle-", 49), "decides"), 20, func(has func(string) float64) (float64, float64) { return has("decides"), 1 }))
	named := lists.Filter(r.Comparisons[:49], func(c Comparison) bool { return len(c.Decision.Broke)+len(c.Decision.Fixed) > 0 })
	require.LessOrEqual(t, len(named), 5)
	require.Len(t, r.Comparisons[49].Decision.Fixed, 10)
}

func TestASavingIsNotKeptIfTheChangeWasStoppedAsNotBetter(t *testing.T) {
	results := mirroredNight([]string{"gives-up", "helps"}, 20, func(has func(string) float64) (float64, float64) {
		return 0.6 + 0.05*has("helps") - 0.6*has("gives-up"), 1 - 0.8*has("gives-up")
	})
	e := &results.Plan.Experiment
	e.Design.Kind, e.Design.Harm, e.StatedCostLimit = experiments.Sequential, experiments.IgnoreHarm, 1.1
	r := Build(results)
	require.Equal(t, analysis.NotBetter, r.Changes[0].Verdict)
	require.True(t, r.Changes[0].Cost.Found(analysis.Cheaper))
	require.NotContains(t, r.BestSet.Keep, "gives-up")
}
