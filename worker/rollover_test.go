package worker

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	sdkworker "go.temporal.io/sdk/worker"
	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/activities"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/worker/embedded"
	"github.com/nightlab-dev/nightlab/workflows"
)

// heldTrials stands in for the activities. Each of its trials has one ticket, which lasts until it is released.
type heldTrials struct {
	release chan struct{}
	mu      sync.Mutex
	worked  map[int]int // by attempt
}

const heldCount = 3

func (*heldTrials) StoreState(context.Context, activities.StateRequest) error   { return nil }
func (*heldTrials) StoreSeconds(context.Context, activities.StateRequest) error { return nil }

func (*heldTrials) NextTrials(context.Context, activities.PageRequest) (activities.Page, error) {
	page := activities.Page{Last: true, Needs: make([]activities.Needs, 1)}
	for i := range heldCount {
		page.Trials = append(page.Trials, activities.Launch{ID: experiments.TrialID{Experiment: "e", Task: "t", Arm: "a", Attempt: i + 1}})
	}
	return page, nil
}

func (h *heldTrials) WorkTicket(ctx context.Context, request activities.TicketRequest) (activities.TicketResult, error) {
	h.mu.Lock()
	h.worked[request.Trial.Attempt]++
	h.mu.Unlock()
	select {
	case <-h.release:
	case <-activity.GetWorkerStopChannel(ctx):
	}
	return activities.TicketResult{Score: new(1.0)}, nil
}

func TestALongHistoryRollsOverWhileTrialsRun(t *testing.T) {
	for _, want := range []notebook.State{notebook.Finished, notebook.Halted} {
		t.Run(string(want), func(t *testing.T) { rollOver(t, want) })
	}
}

// To halt the run, rollOver ends a trial by hand once the experiment is no longer its parent.
func rollOver(t *testing.T, want notebook.State) {
	ctx := t.Context()
	started, err := embedded.Start(ctx, embedded.Config{Path: filepath.Join(t.TempDir(), "temporal.db")})
	require.NoError(t, err)
	defer func() { require.NoError(t, started.Stop()) }()
	connected, err := address{Embedded: new(started.Access())}.dial(ctx, "", zap.NewNop())
	require.NoError(t, err)
	defer connected.Close()
	lab, err := notebook.Create(t.Context(), t.TempDir())
	require.NoError(t, err)
	experiment, err := lab.Draft(experiments.Experiment{Name: "e", Concurrency: heldCount - 1})
	require.NoError(t, err)
	lock, err := lab.Lock(ctx, "e")
	require.NoError(t, err)
	defer func() { require.NoError(t, lock.Close()) }()
	c := &Client{connected, experiment}
	status, err := c.submit(ctx, Job{Experiment: experiment}, nil)
	require.NoError(t, err)

	held := &heldTrials{release: make(chan struct{}), worked: map[int]int{}}
	poller := sdkworker.New(connected.Client, c.settingsOf(status).queue, sdkworker.Options{DeadlockDetectionTimeout: deadlockTimeout})
	poller.RegisterWorkflow(workflows.Experiment)
	poller.RegisterWorkflow(workflows.Trial)
	poller.RegisterActivity(held)
	require.NoError(t, poller.Start())
	defer poller.Stop()
	underway := func() string {
		status, _ := c.Status(ctx)
		return fmt.Sprint(status.Underway)
	}
	bothRunning := fmt.Sprint([]notebook.Underway{{Trial: "e/t/a/1", Ticket: 1}, {Trial: "e/t/a/2", Ticket: 1}})
	require.Eventually(t, func() bool { return underway() == bothRunning }, time.Minute, 10*time.Millisecond)

	runID := func() string { return connected.GetWorkflow(ctx, c.workflowID(), "").GetRunID() }
	for first, signals := runID(), 0; runID() == first; signals += 100 {
		require.Less(t, signals, 5000, "the history keeps growing")
		for range 100 {
			require.NoError(t, connected.SignalWorkflow(ctx, c.workflowID(), "", workflows.PauseSignal, false))
		}
	}
	require.Equal(t, bothRunning, underway())

	if want == notebook.Halted {
		found, err := c.describe(ctx)
		require.NoError(t, err)
		require.NoError(t, connected.TerminateWorkflow(ctx, found.trials[0], "", "by hand"))
	}
	close(held.release)
	var ending activities.RunState
	require.NoError(t, connected.GetWorkflow(ctx, c.workflowID(), "").Get(ctx, &ending))
	require.Equal(t, want, ending.State)
	if want == notebook.Finished {
		require.Equal(t, map[int]int{1: 1, 2: 1, 3: 1}, held.worked)
	}
}
