package report

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func sequentialNight(taskCount, attempts int, score scorer) notebook.Results {
	results := twoArms(taskCount, attempts, score)
	results.Plan.Experiment.Design = experiments.Design{Kind: experiments.Sequential, Effect: 0.2}
	return results
}

func TestASequentialResultIsFrozenAtItsStop(t *testing.T) {
	results := sequentialNight(5, 20, armWins)
	r := Build(results)
	c := r.Comparisons[0]
	require.Equal(t, analysis.Finding, c.Verdict)
	require.Equal(t, analysis.Betting, c.Method)
	require.Greater(t, c.Interval[0], 0.0)
	require.Equal(t, []int{c.Sequential.Blocks, c.Sequential.Blocks, 200 - 2*c.Sequential.Blocks}, []int{c.ArmTrials, len(c.Sequential.Trace), r.Stragglers})
	require.Nil(t, c.Like)
	require.Nil(t, c.Ratios.Cost.Interval)
	require.Empty(t, r.Arms[0].PassK)

	stopped := cutShort(results, 2*c.Sequential.Blocks, notebook.Finished, "")
	require.Equal(t, c, Build(stopped).Comparisons[0])
	require.Contains(t, written(t, stopped, render.Markdown), "stopping saved")

	early := Build(cutShort(results, 2*c.Sequential.Blocks-1, notebook.Cancelled, "")).Comparisons[0]
	require.Equal(t, analysis.Lead, early.Verdict)
	require.Equal(t, analysis.MoreBlocks, early.Settle.Needs)
}

func TestASequentialWinMustSurviveItsInvalidTrials(t *testing.T) {
	results := sequentialNight(5, 20, armWins)
	invalidate(&results.Trials[4], "the sandbox died")
	invalidate(&results.Trials[5], "the sandbox died")
	c := Build(results).Comparisons[0]
	require.Equal(t, analysis.Finding, c.Verdict)
	require.Equal(t, 1, c.InvalidBlocks)

	unconfirmed := Build(cutShort(results, 2*c.Sequential.Blocks, notebook.OutOfBudget, "")).Comparisons[0]
	require.Equal(t, analysis.Lead, unconfirmed.Verdict)
	require.Equal(t, []analysis.Flag{analysis.DependsOnInvalid}, unconfirmed.Flags)
}

func TestASequentialDesignShowsHarmOrRulesItOut(t *testing.T) {
	compare := func(harm experiments.Harm, score scorer) Comparison {
		results := sequentialNight(8, 20, score)
		results.Plan.Experiment.Design.Harm = harm
		return Build(results).Comparisons[0]
	}
	breaks := func(task, arm, _ int) float64 { return float64(min(1, task%4) * (1 - arm)) }
	harmful := compare(experiments.TestHarm, breaks)
	require.Equal(t, analysis.Finding, harmful.Verdict)
	require.Equal(t, analysis.Worse, *harmful.Direction)
	require.Greater(t, compare(experiments.TestHarm, func(task, _, _ int) float64 { return float64(task % 2) }).Bounds[0], -0.2)

	dropped := compare(experiments.IgnoreHarm, breaks)
	require.Equal(t, analysis.NotBetter, dropped.Verdict)
	require.Less(t, dropped.Sequential.Blocks, harmful.Sequential.Blocks)
	require.Equal(t, dropped, compare("", breaks), "as an earlier release stored it")
}

func TestEarlierTriesCountAgainstASequentialResult(t *testing.T) {
	results := sequentialNight(5, 20, armWins)
	first := Build(results).Comparisons[0]
	results.Earlier = map[string][]string{first.Arm: {"a", "b"}}
	again := Build(results).Comparisons[0]
	require.Equal(t, []analysis.Flag{analysis.ManyLooks}, again.Flags)
	require.Equal(t, analysis.NewExperiment, again.Settle.Needs)
	require.InDelta(t, 4*first.Adjusted, again.Adjusted, 1e-12)
	require.Less(t, again.Bounds[0], first.Bounds[0])

	results.Plan.Experiment.EarlierTries = map[string]int{first.Arm: 2}
	require.Equal(t, analysis.Finding, Build(results).Comparisons[0].Verdict, "its goal allowed for them")
}

func TestOutOfBudgetAsksForBudgetAndNotForBlocks(t *testing.T) {
	c := Build(cutShort(sequentialNight(5, 20, armWins), 6, notebook.OutOfBudget, "")).Comparisons[0]
	require.Equal(t, analysis.MoreBudget, c.Settle.Needs)
}

func TestALongTraceIsThinnedAndKeepsItsEnd(t *testing.T) {
	points := thinned(make([]float64, 3*mostPoints+1))
	require.LessOrEqual(t, len(points), mostPoints)
	require.Equal(t, 3*mostPoints+1, points[len(points)-1].Block)
}
