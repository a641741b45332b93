package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/activities/preflight"
	"github.com/nightlab-dev/nightlab/activities/trial"
	"github.com/nightlab-dev/nightlab/analysis/report"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/worker"
)

type runOptions struct {
	temporal string
	format   *formatFlag
}

func addRunFlags(command *cobra.Command) *runOptions {
	options := &runOptions{format: addFormatFlag(command)}
	command.Flags().StringVar(&options.temporal, "temporal", "", "HOST:PORT of a Temporal server to use in place of the built-in one")
	return options
}

func newRunCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "run FILE",
		Short:   "Start or resume an experiment, and end with its report",
		Example: "  nightlab run experiment.yaml",
		Args:    arguments(1, 1),
	}
	options := addRunFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		lab, file, err := app.load(command.Context(), args[0])
		if err != nil {
			return err
		}
		return blame(file, app.run(command.Context(), lab, file.Experiment, options))
	}
	return command
}

func (a *app) load(ctx context.Context, path string) (*notebook.Lab, *experiments.File, error) {
	lab, err := notebook.Create(a.labDir)
	if err != nil {
		return nil, nil, err
	}
	file, err := experiments.Load(ctx, path, lab.Files, lab.Dir)
	return lab, file, err
}

// blame points an error at the line that caused it.
func blame(file *experiments.File, err error) error {
	var model *preflight.ModelError
	var task *preflight.TaskError
	switch {
	case errors.As(err, &model):
		return file.ModelError(model.Arm, model.Err)
	case errors.As(err, &task):
		return file.TaskError(task.Task, task.Key, task.Err)
	}
	return err
}

func (a *app) run(ctx context.Context, lab *notebook.Lab, planned experiments.Experiment, options *runOptions) error {
	lock, err := lab.Lock(ctx, planned.Name)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	experiment, err := lab.Draft(planned)
	if err != nil {
		return err
	}
	if err := a.work(ctx, experiment, options); err != nil {
		return err
	}
	results, err := experiment.Results()
	if err != nil {
		return err
	}
	if err := report.Build(results).Write(a.stdout, options.format.Format); err != nil {
		return err
	}
	return exitFor(results)
}

func (a *app) work(ctx context.Context, experiment *notebook.Experiment, options *runOptions) error {
	ledger, err := trial.OpenLedger(experiment)
	if err != nil {
		return err
	}
	if status := ledger.Status(); status.Scored == status.Planned {
		return errors.Join(experiment.Register(), ledger.SetState(notebook.Finished, ""))
	}
	runner := &trial.Runner{Ledger: ledger, Gateway: gateway.New(a.logger())}
	if runner.Host, err = a.ready(ctx, experiment.Lab, experiment.Plan.Experiment, runner.Gateway); err != nil {
		return err
	}
	if err := experiment.Register(); err != nil {
		return err
	}
	progress := startProgress(a, experiment, ledger)
	defer progress.stop()
	runner.OnRecord = progress.recorded
	return worker.Run(ctx, worker.Job{Experiment: experiment, Runner: runner, Temporal: options.temporal, Log: a.logger()})
}

// ready makes sure that the experiment's models, sandbox and tasks can be used.
func (a *app) ready(ctx context.Context, lab *notebook.Lab, planned experiments.Experiment, models *gateway.Gateway) (*machine.Host, error) {
	if err := preflight.Models(ctx, models, planned.Arms); err != nil {
		return nil, err
	}
	host, err := a.host(lab, planned)
	if err != nil {
		return nil, err
	}
	return host, preflight.Tasks(ctx, host, planned)
}

func (a *app) host(lab *notebook.Lab, planned experiments.Experiment) (*machine.Host, error) {
	backend, warning, err := machine.Backend(planned)
	if err != nil {
		return nil, err
	}
	if warning != "" {
		a.say("warning: %s", warning)
	}
	host, err := machine.NewHost(lab, backend, planned.Sandbox)
	if err == nil {
		host.OnSetup = func(task string) { a.say("running the setup of %s; it is cached for later runs", task) }
	}
	return host, err
}

func exitFor(results notebook.Results) error {
	invalid := 0
	for _, one := range results.Trials {
		if one.Score == nil {
			invalid++
		}
	}
	switch {
	case results.State == notebook.Cancelled:
		return &exitError{exitInterrupted, "cancelled; run it again to carry on"}
	case results.State == notebook.OutOfBudget:
		return &exitError{exitIncomplete, results.Cause + "; raise it and run again to carry on"}
	case results.State == notebook.Halted && invalid == 0:
		return &exitError{exitFailed, "halted: " + results.Cause + "\nMend that, and run again to carry on."}
	case results.State == notebook.Halted:
		return &exitError{exitIncomplete, "halted: " + results.Cause + "\nMend that, and run again to retry the invalid trials."}
	case invalid > 0:
		return &exitError{exitIncomplete, fmt.Sprintf("invalid trials: %d; `nightlab trials` gives the causes, and running again retries them", invalid)}
	}
	return nil
}
