package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/converter"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/workflows"
)

// All that is asked of Temporal here is answered by the server itself. A query would need a worker, and there may be none.

// ErrNoAnswer wraps the error of a cluster's Temporal server that could not be asked.
var ErrNoAnswer = errors.New("this is only what the bucket says")

const askTimeout = 5 * time.Second

// StatusOf gives the stored status, and for a live run what only Temporal knows. With ErrNoAnswer, the stored part is valid.
func StatusOf(ctx context.Context, experiment *notebook.Experiment, temporal string) (notebook.Status, error) {
	stored, err := experiment.Status()
	if err != nil || !stored.State.Live() {
		return stored, err
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	c, err := Connect(ctx, experiment, temporal)
	if err == nil {
		defer c.Close()
		var status notebook.Status
		if status, err = c.Status(ctx); err == nil {
			return status, nil
		}
	}
	if !stored.OnCluster() || errors.Is(err, errNoAddress) { // a local run's server ends with it
		return experiment.Status()
	}
	return stored, fmt.Errorf("%w: %w", ErrNoAnswer, err)
}

// Status adds to the stored status the trials under way, and what a live run is waiting for.
func (c *Client) Status(ctx context.Context) (notebook.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	found, err := c.describe(ctx)
	if err != nil {
		return notebook.Status{}, err
	}
	// Read second, since a workflow stores its last state before it ends.
	status, err := c.experiment.Status()
	if err != nil || !status.State.Live() {
		return status, err
	}
	if found.queue == "" {
		status.State, status.Cause = notebook.Interrupted, "the Temporal server has no running workflow for it; `nightlab resume` starts one"
		return status, nil
	}
	err = c.eachRunningActivity(ctx, found.trials, func(trial string, pending *workflow.PendingActivityInfo) error {
		one := notebook.Underway{Trial: trial[:strings.LastIndex(trial, "@")]}
		_, err := fmt.Sscanf(pending.GetActivityId(), workflows.TicketActivityID, &one.Ticket, new(int))
		if details := pending.GetHeartbeatDetails(); details != nil {
			err = converter.GetDefaultDataConverter().FromPayloads(details, &one)
		}
		if status.OnCluster() {
			one.Worker = pending.GetLastWorkerIdentity()
		}
		status.Underway = append(status.Underway, one)
		return err
	})
	slices.SortFunc(status.Underway, func(a, b notebook.Underway) int { return cmp.Compare(a.Trial, b.Trial) })
	if err == nil && status.OnCluster() {
		status.Cause, err = c.missingWorkers(ctx, status.Underway)
	}
	return status, err
}

// description is what the server knows of an experiment's workflow.
type description struct {
	queue  string   // empty unless it is running
	trials []string // the workflows of those that may be running
}

func (c *Client) describe(ctx context.Context) (found description, err error) {
	described, err := c.server.DescribeWorkflowExecution(ctx, c.workflowID(), "")
	if err != nil {
		return found, unlessGone(err)
	}
	info := described.GetWorkflowExecutionInfo()
	if info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		found.queue = info.GetTaskQueue()
	}
	if memo := info.GetMemo().GetFields()[workflows.TrialsMemo]; memo != nil {
		err = converter.GetDefaultDataConverter().FromPayload(memo, &found.trials)
	}
	for _, child := range described.GetPendingChildren() {
		found.trials = append(found.trials, child.GetWorkflowId())
	}
	return found, err
}

// eachRunningActivity visits the activities of those workflows that a worker has taken.
func (c *Client) eachRunningActivity(ctx context.Context, workflowIDs []string, visit func(workflowID string, pending *workflow.PendingActivityInfo) error) error {
	for _, id := range workflowIDs {
		described, err := c.server.DescribeWorkflowExecution(ctx, id, "")
		if unlessGone(err) != nil {
			return err
		}
		open := described.GetWorkflowExecutionInfo().GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING
		for _, pending := range described.GetPendingActivities() {
			if !open || pending.GetState() == enums.PENDING_ACTIVITY_STATE_SCHEDULED {
				continue
			}
			if err := visit(id, pending); err != nil {
				return err
			}
		}
	}
	return nil
}

// missingWorkers names the workers that nobody has polled as lately. A worker with no free slot does not poll, so it is known by its trials.
func (c *Client) missingWorkers(ctx context.Context, underway []notebook.Underway) (string, error) {
	var waits []string
	for _, label := range c.experiment.Plan.Experiment.Labels() {
		if slices.ContainsFunc(underway, func(one notebook.Underway) bool { return label == "" || one.Label == label }) {
			continue
		}
		queue, err := c.server.DescribeTaskQueue(ctx, workflows.QueueFor(labQueue(c.experiment.Lab), label), enums.TASK_QUEUE_TYPE_ACTIVITY)
		switch {
		case err != nil:
			return "", err
		case len(queue.GetPollers()) > 0:
		case label == "":
			waits = append(waits, "waiting for a worker; start one with `nightlab worker`")
		default:
			waits = append(waits, fmt.Sprintf("waiting for a worker with the label %s; start one with `nightlab worker --label %[1]s`", label))
		}
	}
	return strings.Join(waits, "\n  "), nil
}
