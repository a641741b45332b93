package workflows

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/testsuite"
	"go.temporal.io/sdk/worker"

	"github.com/nightlab-dev/nightlab/activities"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

const ticketTime = 20 * time.Minute

var quiet = log.NewStructuredLogger(slog.New(slog.DiscardHandler))

var options = Options{Run: activities.Run{Experiment: "e", ID: "r"}, Takeover: time.Hour, StoreTries: 1}

// night stands in for the activities. Each trial has two tickets, which take
// ticketTime on the simulated clock.
type night struct {
	*testsuite.TestWorkflowEnvironment
	began  time.Time
	blocks int
	needs  []activities.Needs
	// fault, if it gives a result or an error, takes the place of a ticket's success.
	fault func(id activities.TicketRequest, try int) (*activities.TicketResult, error)

	mu      sync.Mutex
	tries   map[activities.TicketRequest]int
	scored  map[experiments.TrialID]time.Duration // when
	invalid map[experiments.TrialID]string
	states  []notebook.State
	seconds float64 // stored with the last state
}

func trialID(block int, arm string) experiments.TrialID {
	return experiments.TrialID{Experiment: "e", Task: "t", Arm: arm, Attempt: block + 1}
}

func newEnvironment() *testsuite.TestWorkflowEnvironment {
	suite := &testsuite.WorkflowTestSuite{}
	suite.SetLogger(quiet)
	env := suite.NewTestWorkflowEnvironment()
	env.SetTestTimeout(time.Minute)
	env.SetWorkerOptions(worker.Options{DeadlockDetectionTimeout: time.Minute})
	env.RegisterActivity(calls)
	env.OnActivity(calls.StoreSeconds, mock.Anything, mock.Anything).Return(nil)
	return env
}

func newNight(blocks int) *night {
	n := &night{
		TestWorkflowEnvironment: newEnvironment(),
		blocks:                  blocks,
		needs:                   make([]activities.Needs, 2),
		fault:                   func(activities.TicketRequest, int) (*activities.TicketResult, error) { return nil, nil },
		tries:                   map[activities.TicketRequest]int{},
		scored:                  map[experiments.TrialID]time.Duration{},
		invalid:                 map[experiments.TrialID]string{},
	}
	n.began = n.Now()
	n.RegisterWorkflow(Trial)
	n.OnActivity(calls.NextTrials, mock.Anything, mock.Anything).Return(n.nextTrials)
	n.OnActivity(calls.StoreState, mock.Anything, mock.Anything).Return(n.setState)
	n.OnActivity(calls.RecordTrial, mock.Anything, mock.Anything).Return(n.recordTrial)
	n.OnActivity(calls.WorkTicket, mock.Anything, mock.Anything).After(ticketTime).Return(n.workTicket)
	return n
}

func (n *night) nextTrials(_ context.Context, request activities.PageRequest) (activities.Page, error) {
	page := activities.Page{Next: request.From, Needs: n.needs}
	for ; page.Next < n.blocks && len(page.Trials) < request.Size; page.Next++ {
		page.Trials = append(page.Trials,
			activities.Launch{ID: trialID(page.Next, "a"), Position: stopping.Position{Block: page.Next}},
			activities.Launch{ID: trialID(page.Next, "b"), Position: stopping.Position{Block: page.Next, Arm: 1}})
	}
	page.Last = page.Next == n.blocks
	return page, nil
}

func (n *night) setState(_ context.Context, state activities.StateRequest) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.states, n.seconds = append(n.states, state.State), state.Seconds
	return nil
}

func (n *night) workTicket(_ context.Context, id activities.TicketRequest) (activities.TicketResult, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.states) > 0 && n.states[len(n.states)-1] != notebook.Running {
		return activities.TicketResult{Suspended: &activities.RunState{State: n.states[len(n.states)-1]}}, nil
	}
	key := activities.TicketRequest{Trial: id.Trial, Number: id.Number}
	n.tries[key]++
	result, err := n.fault(id, n.tries[key])
	if result == nil {
		result = &activities.TicketResult{}
		if err == nil && id.Number == 2 {
			result.Score = new(1.0)
		}
	}
	if result.Score != nil {
		if _, twice := n.scored[id.Trial]; twice {
			return *result, infrastructureError("worked twice")
		}
		n.scored[id.Trial] = n.Now().Sub(n.began)
	}
	return *result, err
}

func (n *night) recordTrial(_ context.Context, request activities.RecordRequest) (*float64, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.invalid[request.Trial] = request.Cause
	return nil, nil
}

func (n *night) run(t *testing.T, concurrency int) activities.RunState {
	t.Helper()
	return n.runWith(t, ExperimentInput{Options: options, Concurrency: concurrency})
}

func (n *night) runWith(t *testing.T, input ExperimentInput) activities.RunState {
	t.Helper()
	n.ExecuteWorkflow(Experiment, input)
	var ending activities.RunState
	require.NoError(t, n.GetWorkflowResult(&ending))
	require.Equal(t, ending.State, n.states[len(n.states)-1], "the ending is stored")
	return ending
}

func infrastructureError(message string) error {
	return temporal.NewNonRetryableApplicationError(message, activities.InfrastructureError, nil)
}

func TestANightRunsBlocksInOrderWithBoundedConcurrency(t *testing.T) {
	n := newNight(24)
	require.Equal(t, notebook.Finished, n.run(t, 4).State)
	require.Len(t, n.scored, 48)
	for block := range 24 {
		wave := time.Duration(block/2+1) * 2 * ticketTime
		require.Equal(t, wave, n.scored[trialID(block, "a")])
		require.Equal(t, wave, n.scored[trialID(block, "b")])
	}
	require.Equal(t, 8*time.Hour, n.Now().Sub(n.began))
}

func TestCrashesNeverMakeATrialInvalid(t *testing.T) {
	n := newNight(1)
	n.fault = func(_ activities.TicketRequest, try int) (*activities.TicketResult, error) {
		if try <= 8 {
			return nil, errors.New("the worker died")
		}
		return nil, nil
	}
	require.Equal(t, notebook.Finished, n.run(t, 2).State)
	require.Len(t, n.scored, 2)
}

func TestAnInfrastructureErrorIsRetriedAndThenInvalid(t *testing.T) {
	n := newNight(1)
	n.fault = func(id activities.TicketRequest, try int) (*activities.TicketResult, error) {
		if id.Number == 2 && (id.Trial.Arm == "b" || try < 3) {
			return nil, infrastructureError("the sandbox died")
		}
		return nil, nil
	}
	require.Equal(t, notebook.Finished, n.run(t, 2).State)
	require.Contains(t, n.scored, trialID(0, "a"))
	require.Equal(t, map[experiments.TrialID]string{trialID(0, "b"): "the sandbox died"}, n.invalid)
	require.Equal(t, 1, n.tries[activities.TicketRequest{Trial: trialID(0, "b"), Number: 1}], "a finished ticket is not repeated")
	require.Equal(t, 3, n.tries[activities.TicketRequest{Trial: trialID(0, "b"), Number: 2}])
}

func TestRepeatedInvalidTrialsHalt(t *testing.T) {
	n := newNight(50)
	n.fault = func(activities.TicketRequest, int) (*activities.TicketResult, error) {
		return nil, infrastructureError("disk full")
	}
	ending := n.run(t, 1)
	require.Equal(t, notebook.Halted, ending.State)
	require.Contains(t, ending.Cause, "disk full")
	require.Len(t, n.invalid, maxInvalidInARow)
}

func TestASuspendedTrialEndsTheExperimentAndIsNotScored(t *testing.T) {
	for _, state := range []notebook.State{notebook.Interrupted, notebook.Halted} {
		t.Run(string(state), func(t *testing.T) {
			n := newNight(50)
			why := activities.RunState{State: state, Cause: "why"}
			n.fault = func(id activities.TicketRequest, _ int) (*activities.TicketResult, error) {
				if id.Trial.Attempt > 3 {
					return &activities.TicketResult{Suspended: &why}, nil
				}
				return nil, nil
			}
			require.Equal(t, why, n.run(t, 2))
			require.Len(t, n.scored, 6)
			require.Empty(t, n.invalid)
			require.Equal(t, 7*ticketTime, n.Now().Sub(n.began), "nothing starts afterwards")
		})
	}
}

func TestPauseHoldsTrialsUntilResume(t *testing.T) {
	n := newNight(3)
	n.RegisterDelayedCallback(func() { n.SignalWorkflow(PauseSignal, true) }, 50*time.Minute)
	n.RegisterDelayedCallback(func() { n.SignalWorkflow(PauseSignal, false) }, 5*time.Hour)
	require.Equal(t, notebook.Finished, n.run(t, 2).State)
	require.Equal(t, []notebook.State{notebook.Paused, notebook.Running, notebook.Finished}, n.states)
	require.Equal(t, 2*ticketTime, n.scored[trialID(0, "b")])
	require.Equal(t, 5*time.Hour+2*ticketTime, n.scored[trialID(1, "a")], "held trials keep their place")
	require.Equal(t, 5*time.Hour+4*ticketTime, n.scored[trialID(2, "a")])
}

func TestCancelStopsAtOnceAndScoresNothingUnfinished(t *testing.T) {
	n := newNight(10)
	n.RegisterDelayedCallback(n.CancelWorkflow, 50*time.Minute)
	require.Equal(t, notebook.Cancelled, n.run(t, 2).State)
	require.Len(t, n.scored, 2)
	require.Empty(t, n.invalid)
}

func TestASlowTrialHoldsUpNoLaterPage(t *testing.T) {
	n := newNight(minPageSize)
	slow := trialID(0, "a")
	n.fault = func(id activities.TicketRequest, _ int) (*activities.TicketResult, error) {
		if id.Trial == slow && id.Number < minPageSize/2 {
			return new(activities.TicketResult), nil
		}
		return &activities.TicketResult{Score: new(1.0)}, nil
	}
	require.Equal(t, notebook.Finished, n.run(t, 200).State)
	require.Len(t, n.scored, 2*minPageSize)
	require.Equal(t, 5*ticketTime, n.scored[trialID(minPageSize-1, "b")])
}

// If this fails, raise Version and record new histories: see docs/architecture.md.
func TestStoredHistoriesReplay(t *testing.T) {
	for _, name := range []string{"experiment", "experiment-trial", "sequential", "sequential-trial"} {
		replayer := worker.NewWorkflowReplayer()
		replayer.RegisterWorkflow(Experiment)
		replayer.RegisterWorkflow(Trial)
		require.NoError(t, replayer.ReplayWorkflowHistoryFromJSONFile(quiet, fmt.Sprintf("testdata/v%d-%s.json", Version, name)))
	}
}
