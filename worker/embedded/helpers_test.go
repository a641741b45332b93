package embedded

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

const queue = "test"

func TestMain(m *testing.M) {
	// Otherwise the first worker hashes the whole test binary.
	worker.SetBinaryChecksum("test")
	os.Exit(m.Run())
}

func double(_ context.Context, n int) (int, error) { return 2 * n, nil }

func doubleWorkflow(ctx workflow.Context, n int) (doubled int, err error) {
	// Short, because an attempt that was running at a kill must time out before it is retried.
	ctx = workflow.WithStartToCloseTimeout(ctx, time.Second)
	err = workflow.ExecuteActivity(ctx, double, n).Get(ctx, &doubled)
	return doubled, err
}

// addSignalWorkflow doubles n, waits for a number and returns the sum.
func addSignalWorkflow(ctx workflow.Context, n int) (int, error) {
	doubled, err := doubleWorkflow(ctx, n)
	if err != nil {
		return 0, err
	}
	var more int
	workflow.GetSignalChannel(ctx, "add").Receive(ctx, &more)
	return doubled + more, nil
}

// parentWorkflow doubles each number below n in a child workflow, width at a time, and sums them.
func parentWorkflow(ctx workflow.Context, n, width int) (sum int, err error) {
	ctx = workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{WorkflowTaskTimeout: time.Second})
	running := workflow.NewSelector(ctx)
	for i := 0; i < n+width && err == nil; i++ {
		if i >= width {
			running.Select(ctx)
		}
		if i < n {
			running.AddFuture(workflow.ExecuteChildWorkflow(ctx, doubleWorkflow, i), func(child workflow.Future) {
				var doubled int
				err = child.Get(ctx, &doubled)
				sum += doubled
			})
		}
	}
	return sum, err
}

// waitingParentWorkflow starts children with the ids 0 to n-1, one after another, and waits for ever.
func waitingParentWorkflow(ctx workflow.Context, n int) error {
	for i := range n {
		child := workflow.ExecuteChildWorkflow(workflow.WithWorkflowID(ctx, strconv.Itoa(i)), addSignalWorkflow, i)
		if err := child.GetChildWorkflowExecution().Get(ctx, nil); err != nil {
			return err
		}
	}
	return workflow.Await(ctx, func() bool { return false })
}

// reportProgress sends one heartbeat and waits until its worker stops.
func reportProgress(ctx context.Context, progress int) error {
	activity.RecordHeartbeat(ctx, progress)
	<-activity.GetWorkerStopChannel(ctx)
	return nil
}

// counterWorkflow sums the numbers of "add" updates in its memo, while an activity reports progress.
func counterWorkflow(ctx workflow.Context, progress int) error {
	total := 0
	err := workflow.SetUpdateHandler(ctx, "add", func(ctx workflow.Context, n int) (int, error) {
		total += n
		return total, workflow.UpsertMemo(ctx, map[string]any{"total": total})
	})
	if err != nil {
		return err
	}
	return workflow.ExecuteActivity(workflow.WithStartToCloseTimeout(ctx, time.Hour), reportProgress, progress).Get(ctx, nil)
}

func signallingWorkflow(ctx workflow.Context, id string, n int) error {
	return workflow.SignalExternalWorkflow(ctx, id, "", "add", n).Get(ctx, nil)
}

// stack is a server with a client and a worker.
type stack struct {
	server *Server
	client client.Client
	worker worker.Worker
}

func newPath(tb testing.TB) string { return filepath.Join(tb.TempDir(), "temporal.db") }

func startStack(tb testing.TB, cfg Config) stack {
	tb.Helper()
	server, err := Start(tb.Context(), cfg)
	require.NoError(tb, err)
	return attach(tb, server)
}

func attach(tb testing.TB, server *Server) stack {
	tb.Helper()
	s := stack{server: server, client: dial(tb, server.Access())}
	s.worker = worker.New(s.client, queue, worker.Options{})
	s.worker.RegisterWorkflow(doubleWorkflow)
	s.worker.RegisterWorkflow(addSignalWorkflow)
	s.worker.RegisterWorkflow(parentWorkflow)
	s.worker.RegisterWorkflow(waitingParentWorkflow)
	s.worker.RegisterWorkflow(counterWorkflow)
	s.worker.RegisterWorkflow(signallingWorkflow)
	s.worker.RegisterActivity(double)
	s.worker.RegisterActivity(reportProgress)
	require.NoError(tb, s.worker.Start())
	tb.Cleanup(func() { s.stop(tb) })
	return s
}

func dial(tb testing.TB, access Access) client.Client {
	tb.Helper()
	options, err := access.ClientOptions()
	require.NoError(tb, err)
	options.Logger = slog.New(slog.DiscardHandler)
	c, err := client.DialContext(tb.Context(), options)
	require.NoError(tb, err)
	return c
}

func (s stack) stop(tb testing.TB) {
	tb.Helper()
	s.worker.Stop()
	s.client.Close()
	require.NoError(tb, s.server.Stop())
}

func (s stack) begin(tb testing.TB, id, name string, args ...any) client.WorkflowRun {
	tb.Helper()
	options := client.StartWorkflowOptions{ID: id, TaskQueue: queue, WorkflowTaskTimeout: time.Second}
	run, err := s.client.ExecuteWorkflow(tb.Context(), options, name, args...)
	require.NoError(tb, err)
	return run
}

func result(tb testing.TB, run client.WorkflowRun) (n int) {
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), 2*time.Minute)
	defer cancel()
	require.NoError(tb, run.Get(ctx, &n))
	return n
}

// requireWorks runs a workflow with the id "works".
func (s stack) requireWorks(tb testing.TB) {
	tb.Helper()
	require.Equal(tb, 42, result(tb, s.begin(tb, "works", "doubleWorkflow", 21)))
}
