package report

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

var firstNight = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// delayed has the second arm end later than the control in the first blocks.
func delayed(results notebook.Results, blocks int, by time.Duration) notebook.Results {
	for i := range results.Trials {
		results.Trials[i].Ended = firstNight
		if i%2 == 1 && i/2 < blocks {
			results.Trials[i].Ended = firstNight.Add(by)
		}
	}
	return results
}

// addedAfter has the second arm join after the control's first trials.
func addedAfter(results notebook.Results, blocks int) notebook.Results {
	results.Plan.Experiment.Arms[1].Added = firstNight.Add(time.Minute)
	for i := range results.Trials {
		results.Trials[i].Ended = firstNight.Add(time.Hour)
		if i%2 == 0 && i/2 < blocks {
			results.Trials[i].Ended = firstNight
		}
	}
	return results
}

func TestAVerdictMustHoldOnTheBlocksThatRanSideBySide(t *testing.T) {
	const day = 24 * time.Hour
	alike := func(task, _, _ int) float64 { return float64(task % 2) }
	winsAtFirst := func(_, arm, attempt int) float64 { return float64(arm) * float64(max(0, 2-attempt)) }
	sequential := func(results notebook.Results) notebook.Results {
		results.Plan.Experiment.Design = experiments.Design{Kind: experiments.Sequential, Effect: 0.1}
		results.Plan.Experiment.Concurrency = 2
		return results
	}
	imported := delayed(twoArms(4, 5, armWins), 20, day)
	imported.Plan.Experiment.Imported = true
	for name, c := range map[string]struct {
		results notebook.Results
		verdict analysis.Verdict
		needs   analysis.Need // if the verdict is held back
	}{
		"a late arm":                 {addedAfter(twoArms(4, 5, armWins), 20), analysis.Lead, Repeats},
		"a late arm that is alike":   {addedAfter(twoArms(10, 20, alike), 200), analysis.NoEvidence, Repeats},
		"added after a smoke run":    {addedAfter(twoArms(4, 5, armWins), 1), analysis.Finding, ""},
		"the smoke block decides":    {addedAfter(twoArms(6, 1, armWins), 1), analysis.Lead, analysis.MoreTrials},
		"retried the same night":     {delayed(twoArms(4, 5, armWins), 20, 6*time.Hour), analysis.Finding, ""},
		"all retried a day later":    {delayed(twoArms(4, 5, armWins), 20, day), analysis.Lead, analysis.NewExperiment},
		"a few retried":              {delayed(twoArms(4, 5, armWins), 3, day), analysis.Finding, ""},
		"a few retried, and alike":   {delayed(twoArms(10, 20, alike), 3, day), analysis.NoMeaningfulDifference, ""},
		"only the retried ones win":  {delayed(twoArms(8, 3, winsAtFirst), 8, day), analysis.Lead, analysis.MoreTasks},
		"imported":                   {imported, analysis.Finding, ""},
		"sequential, interrupted":    {sequential(delayed(twoArms(4, 20, armWins), 2, day)), analysis.Finding, ""},
		"sequential, mostly retried": {sequential(delayed(twoArms(4, 20, armWins), 80, day)), analysis.Lead, analysis.NewExperiment},
	} {
		got := Build(c.results).Comparisons[0]
		require.Equal(t, c.verdict, got.Verdict, name)
		if c.needs == "" {
			require.Empty(t, got.Flags, name)
			continue
		}
		require.Equal(t, []analysis.Flag{RanApart}, got.Flags, name)
		require.Equal(t, c.needs, got.Settle.Needs, name)
		require.False(t, got.InvalidAsZero.Changes, name)
		if c.needs == Repeats {
			require.Equal(t, analysis.Interval{-1, 1}, got.Bounds, name)
		}
	}
}

func TestARepeatOfTheControlIsNoFurtherComparison(t *testing.T) {
	results := night(names("task-", 4), []string{"control", "late", "control@2"}, 5, func(_, arm, _ int) float64 { return float64(arm % 2) })
	arms := results.Plan.Experiment.Arms
	arms[1].Control, arms[2].Repeats = "control@2", "control"
	got := Build(results).Comparisons
	require.Len(t, got, 1)
	require.Equal(t, "control@2", got[0].Control)
	require.Equal(t, got[0].P, got[0].Adjusted)
}

func TestThereIsNoFindingWhenAnotherModelAnswered(t *testing.T) {
	served := func(asked, model, provider string) notebook.Served {
		return notebook.Served{Asked: asked, Server: transcript.Server{Model: model, Provider: provider}}
	}
	usual := served("m", "vendor/m-2026-05-01", "Fast")
	for other, want := range map[notebook.Served]analysis.Verdict{
		usual:                                      analysis.GeneralFinding,
		served("m", "m", ""):                       analysis.GeneralFinding,
		served("m", "M-20260501", "Fast"):          analysis.GeneralFinding,
		served("n", "n", "Slow"):                   analysis.GeneralFinding,
		served("m", "m-2026-09-01", "Fast"):        analysis.Lead,
		served("m", "standby", "Fast"):             analysis.Lead,
		served("m", "vendor/m-2026-05-01", "Slow"): analysis.Lead,
	} {
		results := twoArms(6, 4, armWins)
		for i := range results.Trials {
			results.Trials[i].Served = []notebook.Served{usual}
		}
		results.Trials[5].Served = []notebook.Served{other}
		built := Build(results)
		got := built.Comparisons[0]
		require.Equal(t, want, got.Verdict, other)
		if want == analysis.Lead {
			require.Equal(t, []analysis.Flag{analysis.ServedModel}, got.Flags)
			require.ElementsMatch(t, []notebook.Served{usual, other}, got.ServedApart)
			require.Contains(t, built.Verdicts()[0].String(), other.Model+" at "+other.Provider)
		}
	}
}
