package worker

import (
	"context"
	"errors"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/temporal"
)

// failOrphans ends the ticket attempts of a worker that died, so that they are
// retried now and not when their heartbeat times out. The experiment's lock
// proves that no such attempt is alive.
func (c *connection) failOrphans(ctx context.Context, workflowID string) error {
	described, err := c.DescribeWorkflowExecution(ctx, workflowID, "")
	if err != nil {
		return unlessGone(err)
	}
	for _, pending := range described.GetPendingActivities() {
		if pending.GetState() != enums.PENDING_ACTIVITY_STATE_STARTED {
			continue
		}
		died := temporal.NewApplicationError("the worker died", "")
		if err := c.CompleteActivityByID(ctx, c.namespace, workflowID, "", pending.GetActivityId(), nil, died); unlessGone(err) != nil {
			return err
		}
	}
	for _, child := range described.GetPendingChildren() {
		if err := c.failOrphans(ctx, child.GetWorkflowId()); err != nil {
			return err
		}
	}
	return nil
}

func unlessGone(err error) error {
	if errors.As(err, new(*serviceerror.NotFound)) {
		return nil
	}
	return err
}
