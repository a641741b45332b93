package gate

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// steady has two attempts at each task, and arms that always score the same.
func steady(taskCount int, control, arm float64) notebook.Results {
	return steadyFor(2, taskCount, control, arm)
}

func steadyFor(attempts, taskCount int, control, arm float64) notebook.Results {
	planned := experiments.Experiment{Name: "e", Control: "old", Arms: []experiments.Arm{{Name: "old"}, {Name: "new"}}}
	results := notebook.Results{State: notebook.Finished}
	for i := range taskCount {
		planned.Tasks = append(planned.Tasks, tasks.Task{Name: fmt.Sprint(i), Attempts: attempts})
	}
	for _, block := range planned.Blocks() {
		for side, score := range []float64{control, arm} {
			results.Trials = append(results.Trials, notebook.Trial{
				Task: block.Task, Attempt: block.Attempt, Arm: planned.Arms[side].Name, Score: &score, Outcome: transcript.Finished,
			})
		}
	}
	results.Plan.Experiment = planned
	return results
}

func TestGates(t *testing.T) {
	cancelled, crashing := steady(30, 0, 1), steady(30, 1, 1)
	cancelled.State = notebook.Cancelled
	for i := 1; i < 20; i += 2 {
		crashing.Trials[i].Score = nil
	}
	screened := steady(30, 1, 1)
	screened.Plan.Experiment.Screening.LeftOut = []string{"a", "b", "c"}
	retried := steady(3, 0, 1)
	retried.Earlier = map[string][]string{"new": {"a", "b", "c"}}
	finding, safe := Gate{Require: analysis.Finding}, Gate{NoRegression: true}
	for name, c := range map[string]struct {
		gate    Gate
		results notebook.Results
		want    Answer
	}{
		"a finding":                  {finding, steady(8, 0, 1), Passed},
		"a first try":                {finding, steady(3, 0, 1), Passed},
		"the same on a fourth try":   {finding, retried, Failed},
		"the wrong way":              {finding, steady(8, 1, 0), Failed},
		"only a lead":                {finding, steady(1, 0, 1), Failed},
		"a lead will do":             {Gate{Require: analysis.Lead}, steady(1, 0, 1), Passed},
		"no evidence is no lead":     {Gate{Require: analysis.Lead}, steady(3, 1, 1), Failed},
		"unfinished":                 {Gate{Require: analysis.Lead}, cancelled, Undecided},
		"as good":                    {safe, steady(30, 1, 1), Passed},
		"too few to tell":            {safe, steady(3, 1, 1), Undecided},
		"worse":                      {safe, steady(8, 1, 0), Failed},
		"worse, within the margin":   {Gate{NoRegression: true, Margin: 0.2}, steady(30, 1, 0.95), Passed},
		"unfinished is not safe":     {safe, cancelled, Undecided},
		"screened tasks may hide it": {safe, screened, Undecided},
		"a large loss on two tasks":  {safe, steadyFor(8, 2, 1, 0), Failed},
		"invalid trials may hide it": {safe, crashing, Undecided},
	} {
		got, err := c.gate.Check(report.Build(c.results))
		require.NoError(t, err)
		require.Equal(t, c.want, got.Answer, "%s: %s", name, got.Why)
	}
	_, err := Gate{NoRegression: true, Arm: "old"}.Check(report.Build(cancelled))
	require.ErrorContains(t, err, "it compares new")
}
