package workflows

import (
	"context"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlab-dev/nightlab/activities"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func TestWorkersTogetherPassTheDollarBudgetByAtMostOneReplyEach(t *testing.T) {
	const budget, dearestReply, workers = 8.0, 0.25, 5
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		dollars := Dollars{Ungranted: budget}
		var left [workers]float64
		spent, refused := 0.0, map[int]bool{}
		for len(refused) < workers {
			worker := random.IntN(1 + random.IntN(workers)) // some are much slower than others
			if left[worker] <= 0 {
				if left[worker] = dollars.grant(-left[worker], workers); left[worker] == 0 {
					refused[worker] = true
					continue
				}
			}
			cost := dearestReply * random.Float64()
			left[worker], spent = left[worker]-cost, spent+cost
		}
		require.GreaterOrEqual(t, spent, budget, "seed %d", seed)
		require.LessOrEqual(t, spent, budget+workers*dearestReply, "seed %d", seed)
	}
}

// The first refusal comes early, as when a worker died with a grant.
func TestARunEndsOutOfDollarsOnlyOnceTheNotebookAgrees(t *testing.T) {
	n, counts := newNight(50), []float64{0, 6, 10}
	n.OnActivity(calls.CountDollars, mock.Anything, mock.Anything).Return(func(context.Context, activities.Run) (spent float64, _ error) {
		spent, counts = counts[0], counts[1:]
		return spent, nil
	})
	n.fault = func(id activities.TicketRequest, _ int) (*activities.TicketResult, error) {
		if id.Trial.Attempt > 3*id.Budget.Number {
			return &activities.TicketResult{Suspended: &activities.RunState{State: notebook.OutOfBudget}}, nil
		}
		return nil, nil
	}
	ending := n.runWith(t, ExperimentInput{Options: options, Concurrency: 2, Budget: experiments.Budget{Cost: 10}})
	require.Equal(t, []notebook.State{notebook.OutOfBudget}, n.states, ending.Cause)
	require.Len(t, n.scored, 12)
	require.Empty(t, n.invalid)
	require.Equal(t, 14*ticketTime, n.Now().Sub(n.began), "nothing starts after a refusal")
}

func TestTheTimeBudgetCountsOnceAndLeavesOutPauses(t *testing.T) {
	n := newNight(50)
	n.RegisterDelayedCallback(func() { n.SignalWorkflow(PauseSignal, true) }, 50*time.Minute)
	n.RegisterDelayedCallback(func() { n.SignalWorkflow(PauseSignal, false) }, 5*time.Hour)
	input := ExperimentInput{Options: options, Concurrency: 4, TimeUsed: 20 * time.Minute, Budget: experiments.Budget{Time: 2 * time.Hour}}
	require.Equal(t, notebook.OutOfBudget, n.runWith(t, input).State)
	require.Equal(t, 7200.0, n.seconds)
	require.Len(t, n.scored, 8, "each 50 minutes hold one round of trials")
}

func TestASpentTimeBudgetStartsNoTrial(t *testing.T) {
	n := newNight(1)
	input := ExperimentInput{Options: options, Concurrency: 2, TimeUsed: time.Hour, Budget: experiments.Budget{Time: time.Hour}}
	require.Equal(t, notebook.OutOfBudget, n.runWith(t, input).State)
	require.Empty(t, n.tries)
}

func TestABudgetThatRunsOutInTheLastTrialsCutsTheRunShortOnlyIfOneIsLeftUnscored(t *testing.T) {
	for want, last := range map[notebook.State]activities.TicketResult{
		notebook.Finished:    {Score: new(1.0)},
		notebook.OutOfBudget: {Suspended: &activities.RunState{State: notebook.Halted}},
	} {
		env := newEnvironment()
		env.RegisterWorkflowWithOptions(func(ctx workflow.Context, _ TrialInput) (TrialResult, error) {
			return TrialResult{Score: last.Score, Suspended: last.Suspended}, workflow.Sleep(ctx, time.Minute)
		}, workflow.RegisterOptions{Name: "Trial"})
		env.OnActivity(calls.NextTrials, mock.Anything, mock.Anything).Return(newNight(1).nextTrials)
		env.OnActivity(calls.StoreState, mock.Anything, mock.Anything).Return(nil)
		env.ExecuteWorkflow(Experiment, ExperimentInput{Options: options, Concurrency: 2, Budget: experiments.Budget{Time: time.Second}})
		var ending activities.RunState
		require.NoError(t, env.GetWorkflowResult(&ending))
		require.Equal(t, want, ending.State)
	}
}
