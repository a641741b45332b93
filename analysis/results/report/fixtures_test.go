package report

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

var formats = []render.Format{render.Terminal, render.Markdown, render.JSON, render.CSV}

// scorer gives a trial's score; arm 0 is the control.
type scorer func(task, arm, attempt int) float64

func armWins(_, arm, _ int) float64 { return min(1, float64(arm)) }

func names(prefix string, n int) []string {
	out := make([]string, n)
	for i := range out {
		out[i] = fmt.Sprint(prefix, i)
	}
	return out
}

// night makes a finished experiment, with its trials in launch order.
func night(taskNames, armNames []string, attempts int, score scorer) notebook.Results {
	experiment := experiments.Experiment{
		Name: "night", Seed: 1, Control: armNames[0], Design: experiments.Design{Kind: experiments.Fixed},
		Arms:  lists.Map(armNames, func(name string) experiments.Arm { return experiments.Arm{Name: name} }),
		Tasks: lists.Map(taskNames, func(name string) tasks.Task { return tasks.Task{Name: name, Attempts: attempts} }),
	}
	taskNumbers := map[string]int{}
	for i, name := range taskNames {
		taskNumbers[name] = i
	}
	results := notebook.Results{Plan: notebook.Plan{Experiment: experiment}, State: notebook.Finished, Spent: new(0.0)}
	random := rand.New(rand.NewPCG(1, 1))
	for _, block := range experiment.Blocks() {
		for arm, name := range armNames {
			id := experiments.TrialID{Experiment: experiment.Name, Task: block.Task, Arm: name, Attempt: block.Attempt}
			effort := (1 + random.Float64()) / (1 + float64(arm)/2)
			t := notebook.Trial{
				ID: id.String(), Task: id.Task, Arm: id.Arm, Attempt: id.Attempt, Outcome: transcript.Finished,
				Score: new(score(taskNumbers[block.Task], arm, block.Attempt)), TicketsTotal: 2,
				Measures: transcript.Measures{Turns: new(int(20 * effort)), Seconds: new(300 * effort), Cost: new(effort / 2)},
			}
			t.TicketsPassed = 2 * int(math.Ceil(*t.Score))
			results.Trials = append(results.Trials, t)
			*results.Spent += *t.Cost
		}
	}
	return results
}

func twoArms(taskCount, attempts int, score scorer) notebook.Results {
	return night(names("task-", taskCount), []string{"control", "decide"}, attempts, score)
}

func invalidate(t *notebook.Trial, cause string) {
	t.Outcome, t.Score, t.Cause = transcript.Invalid, nil, cause
}

func cutShort(results notebook.Results, trials int, state notebook.State, cause string) notebook.Results {
	results.Trials, results.State, results.Cause = results.Trials[:trials], state, cause
	results.Spent = new(0.0)
	for _, t := range results.Trials {
		*results.Spent += *t.Cost
	}
	return results
}

// eventful has a bit of everything: three arms, partial scores, limits and an invalid trial.
func eventful() notebook.Results {
	taskNames := []string{"add-export", "fix-login", "paginate", "quiz", "rename-model", "upgrade-rails"}
	results := night(taskNames, []string{"control", "decide", "with-docs"}, 3, func(task, arm, attempt int) float64 {
		if arm == 1 {
			return []float64{1, 1, 0.85, 1, 0}[(task+attempt)%5]
		}
		return []float64{0, 1, 0, 0.4}[(task*attempt+arm)%4]
	})
	results.Plan.Experiment.Question = "Does a limit on investigation make the model finish?"
	results.Trials[0].Outcome, results.Trials[3].Outcome = transcript.TimeLimit, transcript.TurnLimit
	invalidate(&results.Trials[5], "the model server answered 503 for 10m0s")
	return results
}

func written(t *testing.T, results notebook.Results, format render.Format) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, Build(results).WriteFull(&out, format))
	return out.String()
}

func writtenTrials(t *testing.T, trials []notebook.Trial, format render.Format) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, WriteTrials(&out, notebook.Results{Trials: trials}, format))
	return out.String()
}
