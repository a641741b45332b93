// Package worker connects the workflows and activities to Temporal: it submits runs, steers them and works them.
// A local run is a cluster of one, whose server and worker live in the process that submits it.
package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/sdk/client"
	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/activities"
	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/preflight"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/workflows"
)

// Job is an experiment to run. The caller holds its lock, unless a cluster is running it already.
type Job struct {
	Experiment *notebook.Experiment
	Temporal   string // HOST:PORT; if empty, a lab in a folder uses the embedded server
	Smoke      bool   // stop after the first block
	HasInvalid bool   // some trials are to be tried again
	Log        *zap.Logger

	// For a cluster, whose workers check the tasks.
	NoCheck  bool
	Takeover time.Duration

	// For a local run, which checks them before it stores anything.
	Check func(context.Context, *gateway.Gateway) (preflight.Ready, error)
}

// Run submits a job, and calls watch. A local run is worked until watch returns; a cluster's goes on.
func Run(ctx context.Context, job Job, watch func(context.Context, *Client) error) error {
	if lab := job.Experiment.Lab; lab.Bucket == nil {
		return whileDiskHasRoom(ctx, lab, func(ctx context.Context) error { return runLocally(ctx, job, watch) })
	}
	c, err := Connect(ctx, job.Experiment, job.Temporal)
	if err != nil {
		return err
	}
	defer c.Close()
	if _, err := c.submit(ctx, job, nil); err != nil {
		return err
	}
	return watch(ctx, c)
}

// Client reaches one experiment's workflow.
type Client struct {
	server     *server
	experiment *notebook.Experiment
}

// Connect finds the Temporal server of a live run. Only that of a lab in a bucket has to be named.
func Connect(ctx context.Context, experiment *notebook.Experiment, temporal string) (*Client, error) {
	at, err := addressOf(experiment, temporal)
	if err != nil {
		return nil, err
	}
	connected, err := at.dial(ctx, "", zap.NewNop())
	return &Client{connected, experiment}, err
}

// Close lets go of the server. The experiment goes on.
func (c *Client) Close() { c.server.Close() }

func (c *Client) workflowID() string { return c.experiment.Name() + "@" + c.experiment.Lab.Mark() }

// labQueue names the task queue of all a lab's workers. Those of another version never share it.
func labQueue(lab *notebook.Lab) string {
	return fmt.Sprintf("nightlab.%s.v%d", lab.Mark(), workflows.Version)
}

// settings is how a run uses Temporal.
type settings struct {
	workflows.Options
	queue       string
	taskTimeout time.Duration // how long a workflow stalls if its worker dies in mid-decision
	unchecked   []string
}

func (c *Client) settingsOf(status notebook.Status) settings {
	run, queue := activities.Run{Experiment: c.experiment.Name(), ID: status.Run}, labQueue(c.experiment.Lab)
	if status.Cluster == nil { // its worker serves no other run
		return settings{workflows.Options{Run: run, Takeover: time.Minute, StoreTries: 3}, queue + "." + run.ID, time.Second, nil}
	}
	const outlastAnOutage = 120
	options := workflows.Options{Run: run, Takeover: status.Cluster.Takeover, StoreTries: outlastAnOutage}
	return settings{options, queue, min(10*time.Second, options.Takeover), c.experiment.Plan.Experiment.Labels()}
}

// resumes reports whether the job can go on with the workflow of a local run that was interrupted. No workflow goes
// back to its invalid trials, and after a crash only the notebook knows how much of a budget is used.
func (j Job) resumes(last notebook.Status) bool {
	plan := j.Experiment.Plan
	sameTerms := last.Run != "" && last.Cluster == nil && last.Revision == plan.Revision && last.Smoke == j.Smoke
	return last.State == notebook.Interrupted && sameTerms && !j.HasInvalid && plan.Experiment.Budget == experiments.Budget{}
}

// submit stores the plan and starts a run of it, or goes on with the run that has the same terms.
func (c *Client) submit(ctx context.Context, job Job, unproven []string) (notebook.Status, error) {
	status, err := c.experiment.Status()
	if err != nil {
		return status, err
	}
	if !status.OnCluster() {
		resumable := job.resumes(status)
		status = notebook.Status{Run: status.Run, State: notebook.Running, Seconds: status.Seconds, Terms: notebook.Terms{Smoke: job.Smoke, Unproven: unproven}}
		if !resumable {
			status.Run = strings.ToLower(rand.Text()[:10])
			// An ended run's trials may still be storing their work, which the journals make safe to cut short.
			if err := c.terminate(ctx, "replaced by a new run"); err != nil {
				return status, err
			}
		}
		if c.experiment.Lab.Bucket != nil {
			status.Cluster = &notebook.ClusterRun{Run: status.Run, NoCheck: job.NoCheck, Takeover: job.Takeover}
		}
		if err := c.experiment.Register(); err != nil {
			return status, err
		}
		if err := c.experiment.SaveStatus(status); err != nil {
			return status, err
		}
	}
	return status, c.Resume(ctx, status)
}

// Resume lifts any pause of a live run. If the server has lost its workflow, or
// holds one of another version, a new one takes its place from the notebook.
func (c *Client) Resume(ctx context.Context, status notebook.Status) error {
	planned, how := c.experiment.Plan.Experiment, c.settingsOf(status)
	found, err := c.describe(ctx)
	if err == nil && found.queue != how.queue {
		err = c.terminate(ctx, "replaced by another version")
		if err == nil && status.State == notebook.Paused {
			err = c.experiment.AmendRun(status.Run, func(status *notebook.Status) { status.State = notebook.Running })
		}
	}
	if err != nil {
		return err
	}
	options := client.StartWorkflowOptions{
		TaskQueue: how.queue, WorkflowTaskTimeout: how.taskTimeout, WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}
	input := workflows.ExperimentInput{
		Options: how.Options, Concurrency: planned.Concurrency, Budget: planned.Budget, Smoke: status.Smoke, Unchecked: how.unchecked,
		TimeUsed: time.Duration(status.Seconds * float64(time.Second)),
	}
	_, err = c.server.SignalWithStartWorkflow(ctx, c.workflowID(), workflows.PauseSignal, false, options, workflows.Experiment, input)
	return err
}

// terminate ends the experiment's workflow and those of its trials, if there are any. It needs no worker.
func (c *Client) terminate(ctx context.Context, reason string) error {
	if err := unlessGone(c.server.TerminateWorkflow(ctx, c.workflowID(), "", reason)); err != nil {
		return err
	}
	found, err := c.describe(ctx)
	for _, trial := range found.trials {
		err = errors.Join(err, unlessGone(c.server.TerminateWorkflow(ctx, trial, "", reason)))
	}
	return err
}

// Pause makes each trial wait after its turn.
func (c *Client) Pause(ctx context.Context) error {
	return c.server.SignalWorkflow(ctx, c.workflowID(), "", workflows.PauseSignal, true)
}

// Cancel ends the run. Its trials stop at once, and keep their work.
func (c *Client) Cancel(ctx context.Context, status notebook.Status) error {
	if err := unlessGone(c.server.CancelWorkflow(ctx, c.workflowID(), "")); err != nil {
		return err
	}
	// The workflow stores this too, but there may be no worker left to run it.
	return c.experiment.AmendRun(status.Run, func(status *notebook.Status) {
		if status.State.Live() {
			status.State = notebook.Cancelled
		}
	})
}

// Await returns once the workflow has ended. It outlasts the server's restarts.
func (c *Client) Await(ctx context.Context) error {
	for {
		err := c.server.GetWorkflow(ctx, c.workflowID(), "").Get(ctx, nil)
		away := errors.As(err, new(*serviceerror.Unavailable)) || errors.As(err, new(*serviceerror.DeadlineExceeded)) ||
			errors.As(err, new(*serviceerror.Canceled)) || errors.Is(err, context.DeadlineExceeded)
		if !away || ctx.Err() != nil {
			return err
		}
		time.Sleep(time.Second)
	}
}
