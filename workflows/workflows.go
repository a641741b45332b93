// Package workflows decides order, budgets, retries and when to stop. It does no I/O.
package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlab-dev/nightlab/activities"
)

// Version must go up with any change that a stored history would not replay under. It is part of
// every task queue's name, so an experiment begun by another version starts afresh from the notebook.
const Version = 3

// calls only names activities; it is never dereferenced.
var calls *activities.Activities

// Options are what the workflows of one run share.
type Options struct {
	Run        activities.Run
	Takeover   time.Duration // how long a worker may be silent before its tickets are tried again
	StoreTries int32         // at a step that reads or writes the notebook
}

// QueueFor names the task queue of the workers with a label, given that of all workers.
func QueueFor(all, label string) string {
	if label == "" {
		return all
	}
	return all + ".label." + label
}

// withNotebook sets up the short activities that only read or write the
// notebook. They run as local activities, which cost the server almost nothing.
func (o Options) withNotebook(ctx workflow.Context) workflow.Context {
	// A wait longer than a workflow task's timeout lets the step go to another worker.
	wait := workflow.GetInfo(ctx).WorkflowTaskTimeout + time.Second
	return workflow.WithLocalActivityOptions(ctx, workflow.LocalActivityOptions{
		StartToCloseTimeout: 5 * time.Minute, ScheduleToCloseTimeout: 24 * time.Hour,
		RetryPolicy: &temporal.RetryPolicy{InitialInterval: wait, MaximumInterval: 30 * time.Second, MaximumAttempts: o.StoreTries},
	})
}

// panicError is the SDK's type for an activity's panic.
const panicError = "PanicError"

// onAnyWorker sets up the activities that run commands. Temporal retries a crash or
// a stopped worker without limit, since neither says anything about the work.
func (o Options) onAnyWorker(ctx workflow.Context, label string) workflow.ActivityOptions {
	return workflow.ActivityOptions{
		TaskQueue:           QueueFor(workflow.GetInfo(ctx).TaskQueueName, label),
		StartToCloseTimeout: 365 * 24 * time.Hour, // the work's own limits end it
		HeartbeatTimeout:    o.Takeover,
		RetryPolicy: &temporal.RetryPolicy{
			InitialInterval: 50 * time.Millisecond, MaximumInterval: time.Second, NonRetryableErrorTypes: []string{panicError},
		},
	}
}

// causeOf strips Temporal's wrapping from an error.
func causeOf(err error) string {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	if failure, ok := errors.AsType[*temporal.ApplicationError](err); ok {
		return failure.Message()
	}
	return err.Error()
}
