package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func TestOpeningsSayWhatIsMissing(t *testing.T) {
	coin := func(task, arm, attempt int) float64 { return float64((task + arm*task/2 + attempt) % 2) }
	onlyThird := func(_, arm, _ int) float64 { return float64(arm / 2) }
	var openings []string
	for _, results := range []notebook.Results{
		twoArms(1, 3, armWins),
		twoArms(6, 3, coin),
		cutShort(twoArms(8, 9, armWins), 32, notebook.Running, ""),
		cutShort(twoArms(8, 9, armWins), 2, notebook.Running, ""),
		night(names("task-", 4), names("arm-", 2), 2, onlyThird),
		night(names("task-", 4), names("arm-", 3), 2, onlyThird),
		sequentialNight(5, 20, func(task, arm, _ int) float64 { return float64(min(1, task/2*(1-arm))) }),
		sequentialNight(2, 50, armWins),
		sequentialNight(5, 20, func(int, int, int) float64 { return 0 }),
		sequentialNight(3, 1, armWins),
		cutShort(sequentialNight(5, 20, armWins), 6, notebook.OutOfBudget, ""),
	} {
		openings = append(openings, Build(results).Verdicts()[0].String()+"\n")
	}
	requireGolden(t, "openings.txt", strings.Join(openings, "\n"))
}

func TestAnArmWithNothingToCompareIsNotCalledBetter(t *testing.T) {
	results := twoArms(2, 1, func(_, arm, _ int) float64 { return 1 - 0.9*float64(arm) })
	results.Trials = slices.DeleteFunc(results.Trials, func(trial notebook.Trial) bool {
		return (trial.Arm == "control") == (trial.Task == "task-0")
	})
	c := Build(results).Comparisons[0]
	require.Equal(t, analysis.NoEvidence, c.Verdict)
	require.Equal(t, []analysis.Flag{analysis.Uncontrolled}, c.Flags)
}

func TestBlocksLostToInvalidTrialsAreNotBlamedOnBothArms(t *testing.T) {
	results := twoArms(1, 1, armWins)
	invalidate(&results.Trials[0], "the server is down")
	require.Contains(t, Build(results).summary().Paragraphs[0].String(), "each block has an invalid trial")
}

func TestEveryFormatSaysWhetherZerosWouldChangeTheVerdict(t *testing.T) {
	results := twoArms(30, 2, func(_, _, _ int) float64 { return 1 })
	for i := 0; i < 60; i += 2 {
		invalidate(&results.Trials[i], "server down")
	}
	for format, want := range map[render.Format]string{
		render.Terminal: `Scoring them 0 would change decide's verdict to general finding \(better\)`,
		render.Markdown: `Scoring them 0 would change decide's verdict to general finding`,
		render.JSON:     `"if_invalid_scored_zero": { "verdict": "general_finding", "direction": "better", "changes": true`,
		render.CSV:      `general_finding,true`,
	} {
		require.Regexp(t, want, strings.Join(strings.Fields(written(t, results, format)), " "))
	}
}

func TestPassesFollowTheThresholdOrTheSource(t *testing.T) {
	results := night([]string{"task"}, []string{"solo"}, 4, func(_, _, attempt int) float64 { return float64(attempt) / 4 })
	require.Equal(t, 0.25, Build(results).Arms[0].PassK[0].Any)
	results.Plan.Experiment.Design.Pass = 0.5
	require.Equal(t, 0.75, Build(results).Arms[0].PassK[0].Any)
	results.Trials[0].Passed = new(true)
	r := Build(results)
	require.Equal(t, analysis.PassK{K: 4, Tasks: 1, Any: 1, All: 1}, r.Arms[0].PassK[3])
	require.Nil(t, r.Pass)
}

func TestDiscriminatorsDoNotPoolArms(t *testing.T) {
	results := twoArms(6, 4, armWins) // the arm always passes, and is quicker
	require.Empty(t, Build(results).Discriminators)

	results = twoArms(6, 4, func(_, _, attempt int) float64 { return float64(attempt % 2) })
	for i, trial := range results.Trials {
		results.Trials[i].DuplicateRate, results.Trials[i].Calls = new(1-*trial.Score), new(10-5*(i%2))
	}
	r := Build(results)
	best := r.Discriminators[0]
	require.Equal(t, "duplicate_rate", best.Measure)
	require.Equal(t, analysis.Lead, best.Verdict)
	require.Equal(t, 12, best.Cells)
	require.InDelta(t, 0.5, r.Comparisons[0].Ratios.Calls.Ratio, 1e-9)
}

func TestOnlyImportedResultsTakeAnotherControl(t *testing.T) {
	results := twoArms(6, 1, armWins)
	_, err := WithControl(results, "decide")
	require.ErrorContains(t, err, "imported results only")
	results.Plan.Experiment.Imported = true
	_, err = WithControl(results, "decid")
	require.ErrorContains(t, err, "it has control, decide")
	swapped, err := WithControl(results, "decide")
	require.NoError(t, err)
	require.Equal(t, -1.0, *Build(swapped).Comparisons[0].Difference)
}
