package workflows

import (
	"context"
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

var onCluster = Cluster{Run: activities.Run{Experiment: "e", ID: "r"}, Takeover: time.Hour}

// clusterNight is a night whose workers refuse the labels in unfit.
type clusterNight struct {
	*night
	cleared []string
	queues  map[string]map[string]bool // by arm
}

func newClusterNight(blocks int, needs []activities.Needs, unfit ...string) *clusterNight {
	c := &clusterNight{night: newNight(blocks), queues: map[string]map[string]bool{"a": {}, "b": {}}}
	c.needs = needs
	c.SetOnActivityStartedListener(func(info *activity.Info, _ context.Context, args converter.EncodedValues) {
		var id activities.TicketID
		if info.ActivityType.Name == "WorkTicket" && args.Get(&id) == nil && id.Run == onCluster.Run {
			c.queues[id.Trial.Arm][info.TaskQueue] = true
		}
	})
	c.OnActivity(clusterCalls.Clear, mock.Anything, mock.Anything).Return(func(_ context.Context, request activities.ClearRequest) (bool, error) {
		c.cleared = append(c.cleared, request.Label)
		return !slices.Contains(unfit, request.Label), nil
	})
	return c
}

func (c *clusterNight) run(t *testing.T, concurrency int, labels ...string) (ending activities.Standing) {
	t.Helper()
	c.SetStartWorkflowOptions(client.StartWorkflowOptions{TaskQueue: "lab"})
	c.ExecuteWorkflow(Experiment, Place{Concurrency: concurrency, Cluster: onCluster, ToClear: labels})
	require.NoError(t, c.GetWorkflowResult(&ending))
	return ending
}

func TestAnArmsLabelChoosesItsQueue(t *testing.T) {
	c := newClusterNight(3, []activities.Needs{{}, {Label: "gpu"}})
	require.Equal(t, notebook.Finished, c.run(t, 4, "", "gpu").State)
	require.Equal(t, []string{"", "gpu"}, c.cleared)
	require.Equal(t, map[string]map[string]bool{"a": {"lab": true}, "b": {"lab.label.gpu": true}}, c.queues)
}

func TestARefusalStartsNoTrialAndKeepsItsReason(t *testing.T) {
	c := newClusterNight(3, []activities.Needs{{}, {Label: "gpu"}}, "gpu")
	require.Equal(t, notebook.Halted, c.run(t, 4, "", "gpu").State)
	require.Empty(t, c.tries)
	require.Empty(t, c.states, "the worker stored the state, with the reason")
}

func TestAModelsLimitBoundsItsTrialsAndKeepsBlocksTogether(t *testing.T) {
	c := newClusterNight(6, []activities.Needs{{Limits: []activities.Limit{{Trials: 2}}}, {}})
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
