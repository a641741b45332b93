package embedded

import (
	"context"
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"
	"go.temporal.io/sdk/temporal"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestWorkflowSurvivesRestartQuietly(t *testing.T) {
	core, logs := observer.New(zap.DebugLevel)
	cfg := Config{Path: newPath(t), Log: zap.New(core)}
	first := startStack(t, cfg)
	first.begin(t, "waits", "addSignalWorkflow", 20)
	first.requireWorks(t)
	first.stop(t)

	second := startStack(t, cfg)
	require.NotEqual(t, first.server.Access().Key, second.server.Access().Key)
	require.NoError(t, second.client.SignalWorkflow(t.Context(), "waits", "", "add", 3))
	require.Equal(t, 43, result(t, second.client.GetWorkflow(t.Context(), "waits", "")))
	second.stop(t)

	require.NotZero(t, logs.FilterLevelExact(zap.DebugLevel).Len())
	require.Empty(t, logs.Filter(func(e observer.LoggedEntry) bool { return e.Level > zap.DebugLevel }).All())
}

func TestDescriptionShowsUpdatedMemoAndHeartbeatDetails(t *testing.T) {
	s := startStack(t, Config{Path: newPath(t)})
	s.begin(t, "counter", "counterWorkflow", 7)
	for _, want := range []int{5, 10} {
		update, err := s.client.UpdateWorkflow(t.Context(), client.UpdateWorkflowOptions{
			WorkflowID: "counter", UpdateName: "add", Args: []any{5}, WaitForStage: client.WorkflowUpdateStageCompleted,
		})
		require.NoError(t, err)
		var total int
		require.NoError(t, update.Get(t.Context(), &total))
		require.Equal(t, want, total)
	}

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		described, err := s.client.DescribeWorkflowExecution(t.Context(), "counter", "")
		require.NoError(c, err)
		require.Len(c, described.PendingActivities, 1)
		var total, progress int
		data := converter.GetDefaultDataConverter()
		require.NoError(c, data.FromPayload(described.WorkflowExecutionInfo.Memo.GetFields()["total"], &total))
		require.NoError(c, data.FromPayloads(described.PendingActivities[0].HeartbeatDetails, &progress))
		require.Equal(c, []int{10, 7}, []int{total, progress})
	}, time.Minute, 5*time.Millisecond)
}

func TestOneWorkflowSignalsAnother(t *testing.T) {
	s := startStack(t, Config{Path: newPath(t)})
	waits := s.begin(t, "waits", "addSignalWorkflow", 20)
	s.begin(t, "signals", "signallingWorkflow", "waits", 3)
	require.Equal(t, 43, result(t, waits))
}

func TestStopRightAfterStart(t *testing.T) {
	path := newPath(t)
	for range 5 {
		server, err := Start(t.Context(), Config{Path: path})
		require.NoError(t, err)
		require.NoError(t, server.Stop())
	}
}

func TestCancelledStartKeepsTheFile(t *testing.T) {
	path := newPath(t)
	s := startStack(t, Config{Path: path})
	s.requireWorks(t)
	s.stop(t)

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Start(ctx, Config{Path: path})
	require.ErrorIs(t, err, context.Canceled)
	requireKept(t, path)
}

// listen opens a loopback port for the length of the test.
func listen(t *testing.T) *net.TCPListener {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, listener.Close()) })
	return listener
}

func TestLostPortIsReplaced(t *testing.T) {
	taken := listen(t).Addr().(*net.TCPAddr).Port
	attempts := 0
	server, err := start(t.Context(), Config{Path: newPath(t)}, func() (ports, error) {
		free, err := freePorts()
		if each := []*int{&free.frontend, &free.history, &free.matching}; attempts < len(each) {
			*each[attempts] = taken
		}
		attempts++
		return free, err
	})
	require.NoError(t, err)
	require.GreaterOrEqual(t, attempts, 4)
	attach(t, server).requireWorks(t)
}

func TestLosingEveryPortIsAnError(t *testing.T) {
	taken := listen(t).Addr().(*net.TCPAddr).Port
	_, err := start(t.Context(), Config{Path: newPath(t)}, func() (ports, error) { return ports{taken, taken, taken}, nil })
	require.ErrorIs(t, err, errCannotListen)
	require.ErrorContains(t, err, "address already in use")
}

func TestListingIsRefusedRatherThanEmpty(t *testing.T) {
	s := startStack(t, Config{Path: newPath(t)})
	_, err := s.client.ListWorkflow(t.Context(), &workflowservice.ListWorkflowExecutionsRequest{})
	require.ErrorAs(t, err, new(*serviceerror.Unimplemented))
}

func TestEndingAParentEndsAllItsChildren(t *testing.T) {
	const children = 12 // Above ten, the stock server leaves this to its system worker.
	s := startStack(t, Config{Path: newPath(t)})
	s.begin(t, "parent", "waitingParentWorkflow", children+1)
	require.Eventually(t, func() bool {
		_, err := s.client.DescribeWorkflowExecution(t.Context(), strconv.Itoa(children), "")
		return err == nil
	}, time.Minute, 5*time.Millisecond)

	require.NoError(t, s.client.TerminateWorkflow(t.Context(), "parent", "", "test"))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for i := range children {
		require.ErrorAs(t, s.client.GetWorkflow(ctx, strconv.Itoa(i), "").Get(ctx, nil), new(*temporal.TerminatedError))
	}
}
