// Package workflows decides order, retries and when to stop. It does no I/O.
package workflows

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlab-dev/nightlab/activities"
)

// Version must go up with any change that a stored history would not replay
// under. It is part of every workflow's id, so an experiment begun by another
// version starts afresh from the notebook.
const Version = 1

// TaskTimeout bounds how long a workflow stalls after a crash in mid-decision.
const TaskTimeout = time.Second

// calls only names activities; it is never dereferenced.
var calls *activities.Activities

// withNotebook sets up the short activities that only read or write the
// notebook. They run as local activities, which cost the server almost nothing.
func withNotebook(ctx workflow.Context) workflow.Context {
	return workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: 5 * time.Minute,
		RetryPolicy:         &temporal.RetryPolicy{InitialInterval: 200 * time.Millisecond, MaximumAttempts: 5},
	})
}
