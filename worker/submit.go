package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"

	"github.com/nightlab-dev/nightlab/activities"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/workflows"
)

// queueOf names the task queue of all a lab's workers. Those of another version never share it.
func queueOf(lab *notebook.Lab) string {
	return fmt.Sprintf("nightlab.%s.v%d", lab.Mark(), workflows.Version)
}

// Submission is how a run on a cluster is to go.
type Submission struct {
	Smoke, NoCheck bool
	Takeover       time.Duration
}

// Submit stores the experiment's plan and hands it to the workers. The caller holds
// its lock, and gives the status that the records add up to.
func (r *Remote) Submit(ctx context.Context, status notebook.Status, how Submission) error {
	// An ended run's trials may still be storing their work, which the journals' fence makes safe to cut short.
	if err := unlessGone(r.link.TerminateWorkflow(ctx, r.workflow, "", "replaced by a new run")); err != nil {
		return err
	}
	if err := r.experiment.Register(); err != nil {
		return err
	}
	status.State, status.Terms = notebook.Running, notebook.Terms{Smoke: how.Smoke}
	status.Cluster = &notebook.ClusterRun{Run: strings.ToLower(rand.Text()[:10]), NoCheck: how.NoCheck, Takeover: how.Takeover}
	if err := r.experiment.SaveStatus(status); err != nil {
		return err
	}
	return r.Attach(ctx, status)
}

// Attach lifts any pause of a submitted run. If the server has lost its workflow, or
// holds one of another version, a new one takes its place from the notebook.
func (r *Remote) Attach(ctx context.Context, status notebook.Status) error {
	planned, queue := r.experiment.Plan.Experiment, queueOf(r.experiment.Lab)
	running, err := r.runningOn(ctx)
	if err == nil && running != "" && running != queue {
		err = unlessGone(r.link.TerminateWorkflow(ctx, r.workflow, "", "replaced by another version"))
	}
	if err == nil && running != queue && status.State == notebook.Paused {
		status.State = notebook.Running
		err = r.experiment.SaveStatus(status)
	}
	if err != nil {
		return err
	}
	options := client.StartWorkflowOptions{
		TaskQueue:                queue,
		WorkflowTaskTimeout:      min(workflows.ClusterTaskTimeout, status.Cluster.Takeover),
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}
	place := workflows.Place{
		Concurrency: planned.Concurrency, Smoke: status.Smoke, ToClear: planned.Labels(),
		Cluster: workflows.Cluster{Run: activities.Run{Experiment: planned.Name, ID: status.Cluster.Run}, Takeover: status.Cluster.Takeover},
	}
	_, err = r.link.SignalWithStartWorkflow(ctx, r.workflow, workflows.PauseSignal, false, options, workflows.Experiment, place)
	return err
}

// runningOn gives the task queue of the experiment's workflow, or "" if that is not running.
func (r *Remote) runningOn(ctx context.Context) (string, error) {
	described, err := r.link.DescribeWorkflowExecution(ctx, r.workflow, "")
	if info := described.GetWorkflowExecutionInfo(); info.GetStatus() == enums.WORKFLOW_EXECUTION_STATUS_RUNNING {
		return info.GetTaskQueue(), nil
	}
	return "", unlessGone(err)
}

// Running reports whether the server has the experiment's workflow, still running.
func (r *Remote) Running(ctx context.Context) (bool, error) {
	queue, err := r.runningOn(ctx)
	return queue != "", err
}

// Await returns once the workflow has ended. It outlasts the server's restarts.
func (r *Remote) Await(ctx context.Context) error {
	for {
		err := r.link.GetWorkflow(ctx, r.workflow, "").Get(ctx, nil)
		away := errors.As(err, new(*serviceerror.Unavailable)) || errors.As(err, new(*serviceerror.DeadlineExceeded)) ||
			errors.As(err, new(*serviceerror.Canceled)) || errors.Is(err, context.DeadlineExceeded)
		if !away || ctx.Err() != nil {
			return err
		}
		time.Sleep(time.Second)
	}
}

// Unserved lists the experiment's labels that no worker has polled for lately; "" stands for
// any worker. One with no free slot does not poll, so it is known by its trials.
func (r *Remote) Unserved(ctx context.Context, underway []notebook.Underway) (labels []string, err error) {
	for _, label := range r.experiment.Plan.Experiment.Labels() {
		if slices.ContainsFunc(underway, func(one notebook.Underway) bool { return label == "" || one.Label == label }) {
			continue
		}
		queue, err := r.link.DescribeTaskQueue(ctx, workflows.QueueFor(queueOf(r.experiment.Lab), label), enums.TASK_QUEUE_TYPE_ACTIVITY)
		if err != nil {
			return nil, err
		}
		if len(queue.GetPollers()) == 0 {
			labels = append(labels, label)
		}
	}
	return labels, nil
}

// cancelOnCluster needs no worker, since there may be none left. Each trial stops
// at its next heartbeat or turn, whichever comes first.
func (r *Remote) cancelOnCluster(ctx context.Context) error {
	status, err := r.experiment.Status()
	if err != nil || !status.OnCluster() {
		return err
	}
	// The state goes first, so that whoever watches finds it once the workflow has ended.
	if err := r.experiment.AmendRun(status.Cluster.Run, func(status *notebook.Status) { status.State = notebook.Cancelled }); err != nil {
		return err
	}
	return unlessGone(r.link.TerminateWorkflow(ctx, r.workflow, "", "cancelled"))
}
