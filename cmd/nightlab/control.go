package main

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/worker"
)

func newPauseCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:     "pause [NAME]",
		Short:   "Hold a running experiment; each trial first finishes its turn",
		Example: "  nightlab pause demo",
		Args:    arguments(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			return app.steer(command.Context(), args, notebook.Paused)
		},
	}
}

func newCancelCommand(app *app) *cobra.Command {
	return &cobra.Command{
		Use:     "cancel [NAME]",
		Short:   "Stop a running experiment now; its trials keep their work",
		Example: "  nightlab cancel demo",
		Args:    arguments(0, 1),
		RunE: func(command *cobra.Command, args []string) error {
			return app.steer(command.Context(), args, notebook.Cancelled)
		},
	}
}

func newResumeCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "resume [NAME]",
		Short:   "Lift a pause, or run a stopped experiment here, as it was stored",
		Example: "  nightlab resume demo",
		Args:    arguments(0, 1),
	}
	options := addRunFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		experiment, status, err := app.steerable(command.Context(), args)
		if err != nil {
			return err
		}
		if status.State.Live() {
			return app.steer(command.Context(), args, notebook.Running)
		}
		return app.run(command.Context(), experiment.Lab, experiment.Plan.Experiment, options)
	}
	return command
}

// steerable opens an experiment that is not imported, and reads its status.
func (a *app) steerable(ctx context.Context, args []string) (*notebook.Experiment, notebook.Status, error) {
	experiment, err := a.experiment(ctx, args)
	if err != nil {
		return nil, notebook.Status{}, err
	}
	if err := experiment.RefuseImported("there is no run to pause, resume or cancel"); err != nil {
		return nil, notebook.Status{}, err
	}
	status, err := experiment.Status()
	return experiment, status, err
}

// workerPatience is how long a command waits for a worker to act.
const workerPatience = 15 * time.Second

// steer asks a live run to enter a state, and waits until it has.
func (a *app) steer(ctx context.Context, args []string, want notebook.State) error {
	experiment, status, err := a.steerable(ctx, args)
	if err != nil {
		return err
	}
	if !status.State.Live() {
		return badinput.Errorf("%s is not running: it is %s", experiment.Name(), status.State)
	}
	client, err := worker.Connect(ctx, experiment, a.temporal)
	if err != nil {
		return err
	}
	defer client.Close()
	switch want {
	case notebook.Cancelled:
		err = client.Cancel(ctx, status)
	case notebook.Paused:
		err = client.Pause(ctx)
	default:
		err = client.Resume(ctx, status)
	}
	for asked := time.Now(); err == nil && ctx.Err() == nil; time.Sleep(20*time.Millisecond + time.Since(asked)/10) {
		if status, err = a.liveStatus(ctx, experiment); hasReached(status, want) {
			break
		}
		if time.Since(asked) > workerPatience {
			if status.OnCluster() && status.State != want {
				return a.print("%s: asked, and still %s; a worker will act on it once one is up and has examined the tasks", experiment.Name(), status.State)
			}
			break
		}
	}
	if err == nil && want == notebook.Cancelled {
		err = awaitExit(ctx, experiment)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	return a.print("%s: %s", experiment.Name(), status.State)
}

// hasReached counts a pause only once no trial will send another request.
func hasReached(status notebook.Status, want notebook.State) bool {
	if status.State == notebook.Paused && want == notebook.Paused {
		return !slices.ContainsFunc(status.Underway, func(one notebook.Underway) bool { return !one.Suspending })
	}
	return status.State == want || !status.State.Live()
}

// awaitExit returns once the run has let go of the experiment, so that the next is not refused.
func awaitExit(ctx context.Context, experiment *notebook.Experiment) error {
	for {
		lock, err := experiment.Lab.Lock(ctx, experiment.Name())
		if err == nil {
			return lock.Close()
		}
		if !badinput.Is(err) {
			return err
		}
	}
}
