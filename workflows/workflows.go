// Package workflows decides order, retries and when to stop. It does no I/O.
package workflows

import (
	"cmp"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlab-dev/nightlab/activities"
)

// Version must go up with any change that a stored history would not replay
// under. It is part of every workflow's id, so an experiment begun by another
// version starts afresh from the notebook.
const Version = 2

// TaskTimeout bounds how long a workflow stalls after a crash in mid-decision.
const TaskTimeout = time.Second

// ClusterTaskTimeout is Temporal's default. A worker that dies in mid-decision stalls a workflow for so long.
const ClusterTaskTimeout = 10 * time.Second

// defaultTakeover is how long a worker may be silent before its tickets are tried again.
const defaultTakeover = time.Minute

// These only name activities; they are never dereferenced.
var (
	calls        *activities.Activities
	clusterCalls *activities.Cluster
)

// Cluster is what a workflow knows of a run that many workers serve. It is zero otherwise.
type Cluster struct {
	Run      activities.Run
	Takeover time.Duration
}

func (c Cluster) used() bool { return c != Cluster{} }

// QueueFor names the task queue of the workers with a label, given that of all workers.
func QueueFor(all, label string) string {
	if label == "" {
		return all
	}
	return all + ".label." + label
}

// withNotebook sets up the short activities that only read or write the
// notebook. They run as local activities, which cost the server almost nothing.
func (c Cluster) withNotebook(ctx workflow.Context) workflow.Context {
	retries := &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumAttempts: 5}
	if c.used() { // a bucket may be away for a while, and a worker may drain in mid-step
		// A pause longer than a workflow task's timeout lets the step go to another worker.
		retries.InitialInterval, retries.MaximumInterval, retries.MaximumAttempts = ClusterTaskTimeout+time.Second, 30*time.Second, 120
	}
	return workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: 5 * time.Minute, ScheduleToCloseTimeout: 24 * time.Hour, RetryPolicy: retries,
	})
}

// withSandbox sets up the long activities. Temporal retries a crash or a stopped
// worker without limit, since neither says anything about the work.
func (c Cluster) withSandbox(ctx workflow.Context, label string) workflow.Context {
	return workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		TaskQueue: QueueFor(workflow.GetInfo(ctx).TaskQueueName, label),
		// The work's own limits end it; this only has to be longer.
		StartToCloseTimeout: 365 * 24 * time.Hour,
		HeartbeatTimeout:    cmp.Or(c.Takeover, defaultTakeover),
		RetryPolicy: &temporal.RetryPolicy{
			InitialInterval:        50 * time.Millisecond,
			MaximumInterval:        time.Second,
			NonRetryableErrorTypes: []string{"PanicError"},
		},
	})
}
