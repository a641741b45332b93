package workflows

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/mock"
	"github.com/stretchr/testify/require"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/nightlab-dev/nightlab/activities"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// clusterNight is a night whose workers refuse the labels in unfit.
type clusterNight struct {
	*night
	checked []string
	queues  map[string]map[string]bool // by arm
}

func newClusterNight(blocks int, needs []activities.Needs, unfit ...string) *clusterNight {
	c := &clusterNight{night: newNight(blocks), queues: map[string]map[string]bool{"a": {}, "b": {}}}
	c.needs = needs
	c.SetOnActivityStartedListener(func(info *activity.Info, _ context.Context, args converter.EncodedValues) {
		var id activities.TicketRequest
		if info.ActivityType.Name == "WorkTicket" && args.Get(&id) == nil && id.Run == options.Run {
			c.queues[id.Trial.Arm][info.TaskQueue] = true
		}
	})
	c.OnActivity(calls.Check, mock.Anything, mock.Anything).Return(func(_ context.Context, request activities.CheckRequest) (bool, error) {
		c.checked = append(c.checked, request.Label)
		return !slices.Contains(unfit, request.Label), nil
	})
	return c
}

func (c *clusterNight) run(t *testing.T, concurrency int, labels ...string) (ending activities.RunState) {
	t.Helper()
	c.SetStartWorkflowOptions(client.StartWorkflowOptions{TaskQueue: "lab"})
	c.ExecuteWorkflow(Experiment, ExperimentInput{Options: options, Concurrency: concurrency, Unchecked: labels})
	require.NoError(t, c.GetWorkflowResult(&ending))
	return ending
}

func TestAnArmsLabelChoosesItsQueue(t *testing.T) {
	c := newClusterNight(3, []activities.Needs{{}, {Label: "gpu"}})
	require.Equal(t, notebook.Finished, c.run(t, 4, "", "gpu").State)
	require.Equal(t, []string{"", "gpu"}, c.checked)
	require.Equal(t, map[string]map[string]bool{"a": {"lab": true}, "b": {"lab.label.gpu": true}}, c.queues)
}

func TestARefusalStartsNoTrialAndKeepsItsReason(t *testing.T) {
	c := newClusterNight(3, []activities.Needs{{}, {Label: "gpu"}}, "gpu")
	require.Equal(t, notebook.Halted, c.run(t, 4, "", "gpu").State)
	require.Empty(t, c.tries)
	require.Empty(t, c.states, "the worker stored the state, with the reason")
}

func TestAModelsLimitBoundsItsTrialsAndKeepsBlocksTogether(t *testing.T) {
	c := newClusterNight(6, []activities.Needs{{Limits: []activities.ServerLimit{{Trials: 2}}}, {}})
	require.Equal(t, notebook.Finished, c.run(t, 100).State)
	for block := range 6 {
		round := time.Duration(block/2+1) * 2 * ticketTime
		require.Equal(t, round, c.scored[trialID(block, "a")], "two at a time")
		require.Equal(t, round, c.scored[trialID(block, "b")], "the arm with no limit does not run ahead")
	}
}

func TestAPauseStoredByAWorkerThatWasCutOffIsLifted(t *testing.T) {
	c := newClusterNight(2, []activities.Needs{{}, {}})
	c.states = []notebook.State{notebook.Paused}
	require.Equal(t, notebook.Finished, c.run(t, 4).State)
	require.Len(t, c.scored, 4)
}

func TestALaterTicketGoesToTheSameWorkerUntilThatFails(t *testing.T) {
	c := newClusterNight(1, []activities.Needs{{}, {}})
	retries := map[string]bool{}
	c.fault = func(id activities.TicketRequest, try int) (*activities.TicketResult, error) {
		switch retries[id.Trial.Arm] = id.Retry; {
		case id.Number == 1:
			return &activities.TicketResult{Queue: "own-" + id.Trial.Arm}, nil
		case id.Trial.Arm == "b" && try == 1:
			c.queues["b"] = map[string]bool{}
			return nil, errors.New("the worker died")
		}
		return nil, nil
	}
	require.Equal(t, notebook.Finished, c.run(t, 2).State)
	require.Equal(t, map[string]map[string]bool{"a": {"lab": true, "own-a": true}, "b": {"lab": true}}, c.queues)
	require.Equal(t, map[string]bool{"a": false, "b": true}, retries)
	require.Len(t, c.scored, 2)
}
