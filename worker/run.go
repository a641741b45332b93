// Package worker runs an experiment's workflows and activities on Temporal.
package worker

import (
	"context"
	"errors"
	"os"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/client"
	sdkworker "go.temporal.io/sdk/worker"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/nightlab-dev/nightlab/activities"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/activities/trial"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/workflows"
)

// Job is an experiment to run. The caller holds its lock.
type Job struct {
	Experiment *notebook.Experiment
	// Ready gives the runner once work may begin. Temporal starts meanwhile.
	Ready    func(context.Context) (*trial.Runner, error)
	Smoke    bool   // stop after the first block
	Temporal string // HOST:PORT of an outside server; empty for the embedded one
	Log      *zap.Logger

	runner *trial.Runner
}

// A crash can hand back this much of an experiment's time budget.
const saveInterval = time.Second

// Agents' builds can starve this process for longer than the SDK's default second.
const deadlockAfter = time.Minute

// Run works on the experiment until it ends or ctx does, and stores the state it is left in.
func Run(ctx context.Context, job Job) error {
	return whileDiskHasRoom(ctx, job.Experiment.Lab, job.run)
}

func (job Job) run(ctx context.Context) error {
	c, err := job.start(ctx)
	if err != nil {
		return err
	}
	ending, err := c.work(ctx, job)
	if err != nil {
		return errors.Join(err, job.runner.Ledger.SetState(notebook.Interrupted, ""), c.stop())
	}
	if err := errors.Join(job.runner.Ledger.SetState(ending.State, ending.Cause), c.stop()); err != nil {
		return err
	}
	Tidy(job.Experiment, ending.State, job.Log)
	return nil
}

// Tidy removes the scratch files of an experiment whose run has ended in that state.
// The caller holds its lock. A fault in cleaning up must not change a result, so it is only logged.
func Tidy(experiment *notebook.Experiment, state notebook.State, log *zap.Logger) {
	err := errors.Join(os.RemoveAll(temporalDir(experiment)), machine.Sweep(experiment.Lab))
	if state == notebook.Finished {
		err = errors.Join(err, machine.Clear(experiment.Lab, trial.MachineFolder(experiment.Name())))
	}
	if err != nil {
		log.Warn("could not remove scratch files", zap.Error(err))
	}
}

// start connects to Temporal while the runner gets ready.
func (job *Job) start(ctx context.Context) (c *connection, err error) {
	group, readying := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		c, err = job.connect(ctx)
		return err
	})
	group.Go(func() (err error) {
		job.runner, err = job.Ready(readying)
		return err
	})
	if err = group.Wait(); err != nil && c != nil {
		return nil, errors.Join(err, c.stop())
	}
	return c, err
}

func (c *connection) work(ctx context.Context, job Job) (ending activities.Standing, err error) {
	id, concurrency := c.workflow, job.Experiment.Plan.Experiment.Concurrency
	options := client.StartWorkflowOptions{
		TaskQueue:                id,
		WorkflowTaskTimeout:      workflows.TaskTimeout,
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}
	if c.replaced != "" {
		err = unlessGone(c.TerminateWorkflow(ctx, c.replaced, "", "replaced by "+id))
	} else {
		err = c.failOrphans(ctx, id)
	}
	if err != nil {
		return ending, err
	}
	// To run a paused experiment is to resume it.
	run, err := c.SignalWithStartWorkflow(ctx, id, workflows.PauseSignal, false, options, workflows.Experiment, workflows.Place{Concurrency: concurrency, Smoke: job.Smoke})
	if err != nil {
		return ending, err
	}
	if err := job.runner.Ledger.Save(); err != nil {
		return ending, err
	}
	stop, err := c.serve(job)
	if err != nil {
		return ending, err
	}
	defer stop()

	ended := make(chan error, 1)
	go func() { ended <- run.Get(ctx, &ending) }()
	for ticks := time.Tick(saveInterval); ; {
		select {
		case err := <-ended:
			return ending, err
		case <-ticks:
			if err := job.runner.Ledger.Save(); err != nil {
				job.Log.Warn("could not store the status", zap.Error(err))
			}
		}
	}
}

// serve starts a worker for the experiment. Stopping it ends every sandbox.
func (c *connection) serve(job Job) (stop func(), err error) {
	worker := sdkworker.New(c.Client, c.workflow, sdkworker.Options{
		MaxConcurrentActivityExecutionSize: 2 * job.Experiment.Plan.Experiment.Concurrency,
		StickyScheduleToStartTimeout:       workflows.TaskTimeout,
		DeadlockDetectionTimeout:           deadlockAfter,
	})
	entries := activities.New(job.Experiment, job.runner)
	worker.RegisterWorkflow(workflows.Experiment)
	worker.RegisterWorkflow(workflows.Trial)
	worker.RegisterActivity(entries)
	return func() {
		// Stop ends the workflows before it cancels activities. The other way
		// round, a cancelled local activity would enter a history as a failure.
		worker.Stop()
		activities.Wait(entries)
	}, worker.Start()
}
