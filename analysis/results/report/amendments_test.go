package report

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func TestTheVerdictAsPlannedGoesByThePlannedGrades(t *testing.T) {
	results, planned := twoArms(4, 3, armWins), twoArms(4, 3, armWins)
	for i := range planned.Trials {
		planned.Trials[i].Score = new(0.0)
	}
	results.Protocol = notebook.Protocol{
		First: planned.Plan, Amendments: []notebook.Amendment{{Look: true, Regrade: true}}, AsPlanned: &planned.Plan.Experiment, PlannedTrials: planned.Trials,
	}
	results.Earlier = map[string][]string{results.Plan.Experiment.Arms[1].Name: {"monday"}}
	r := Build(results)
	got := r.Comparisons[0]
	require.Equal(t, &AsPlanned{Verdict: analysis.NoEvidence, Trials: 24}, got.AsPlanned)
	require.Equal(t, 2, r.LooksAt(got))
	require.InDelta(t, 4*got.P, got.Adjusted, 1e-12)

	results.Protocol.PlannedTrials = planned.Trials[:5]
	require.Nil(t, Build(results).Comparisons[0].AsPlanned)
}

func TestAnotherControlIsALookAmongThreeArms(t *testing.T) {
	results := twoArms(4, 3, armWins)
	planned := &results.Plan.Experiment
	planned.Imported, results.Earlier = true, map[string][]string{planned.Arms[1].Name: {"monday"}}
	swapped, err := WithControl(results, planned.Arms[1].Name)
	require.NoError(t, err)
	require.Zero(t, swapped.Protocol.Looks())
	require.Equal(t, map[string][]string{planned.Control: {"monday"}}, swapped.Earlier)

	planned.Arms = append(planned.Arms, experiments.Arm{Name: "third"})
	swapped, err = WithControl(results, "third")
	require.NoError(t, err)
	require.Equal(t, 1, swapped.Protocol.Looks())
}

func TestAnExtendedDesignIsNoPlannedTest(t *testing.T) {
	for name, c := range map[string]struct {
		attempts int
		seen     notebook.Progress
	}{
		"more attempts": {1, notebook.Progress{State: notebook.Finished, Blocks: 4}},
		"more budget":   {3, notebook.Progress{State: notebook.OutOfBudget, Blocks: 4}},
	} {
		results, first := twoArms(4, 3, armWins), twoArms(4, c.attempts, armWins).Plan
		results.Protocol = notebook.Protocol{First: first, Amendments: []notebook.Amendment{{Look: true}}, AsPlanned: &first.Experiment, AtLook: c.seen}
		r := Build(results)
		got := r.Comparisons[0]
		require.Equal(t, &AsPlanned{analysis.Lead, new(analysis.Better), 8}, got.AsPlanned, name)
		require.Equal(t, analysis.Finding, got.Verdict, name)
		require.InDelta(t, 2*got.P, got.Adjusted, 1e-12, name)
		require.Regexp(t, `^Not a planned test: .* the verdict is lead \(better\)\. Finding: `, r.Verdicts()[0].String(), name)
	}
}

func TestASequentialDesignHasAVerdictAsPlanned(t *testing.T) {
	planned := sequentialNight(5, 20, armWins)
	r := Build(sequentialNight(5, 20, func(int, int, int) float64 { return 0 }))
	r.judgeAsPlanned(notebook.Protocol{AsPlanned: &planned.Plan.Experiment, PlannedTrials: planned.Trials}, nil, newResourceReader(planned.Plan.Experiment))
	require.Equal(t, analysis.Finding, r.Comparisons[0].AsPlanned.Verdict)
}
