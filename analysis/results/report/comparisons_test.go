package report

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func TestGapsInAnImportCountAsInvalidTrials(t *testing.T) {
	for name, c := range map[string]struct {
		lacks   func(task, attempt int) bool // of the arm's rows
		want    *Missing
		verdict analysis.Verdict
	}{
		"nothing":             {func(_, _ int) bool { return false }, nil, analysis.GeneralFinding},
		"one row":             {func(task, attempt int) bool { return task == 0 && attempt == 2 }, &Missing{Arm: 1}, analysis.GeneralFinding},
		"half of the rows":    {func(task, attempt int) bool { return (task+attempt)%2 == 0 }, &Missing{Arm: 60}, analysis.Lead},
		"half of the tasks":   {func(task, _ int) bool { return task < 15 }, &Missing{Arm: 60}, analysis.Lead},
		"fewer attempts":      {func(_, attempt int) bool { return attempt > 2 }, nil, analysis.GeneralFinding},
		"a small part, whole": {func(task, _ int) bool { return task >= 14 }, nil, analysis.GeneralFinding},
	} {
		results := twoArms(30, 4, func(_, arm, _ int) float64 { return 0.5 + float64(arm)/2 })
		results.Plan.Experiment.Imported = true
		results.Trials = slices.DeleteFunc(results.Trials, func(trial notebook.Trial) bool {
			return trial.Arm == "decide" && c.lacks(slices.Index(names("task-", 30), trial.Task), trial.Attempt)
		})
		got := Build(results).Comparisons[0]
		require.Equal(t, c.want, got.Missing, name)
		require.Equal(t, c.verdict, got.Verdict, name)
	}
}
