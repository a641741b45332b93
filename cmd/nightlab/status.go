package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/activities/trial"
	"github.com/nightlab-dev/nightlab/analysis/report/statusview"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/worker"
)

type namedStatus struct {
	Experiment string `json:"experiment"`
	notebook.Status
}

func newStatusCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "status [NAME]",
		Short:   "Say how far one experiment, or each, has got",
		Example: "  nightlab status\n  nightlab status demo --json",
		Args:    arguments(0, 1),
	}
	asJSON := command.Flags().Bool("json", false, "print one JSON object per experiment")
	command.RunE = func(command *cobra.Command, names []string) error {
		lab, err := notebook.Open(app.labDir)
		if err != nil {
			return err
		}
		if len(names) == 0 {
			if names, err = lab.Names(); err != nil {
				return err
			}
		}
		if len(names) == 0 {
			app.say("the lab has no experiments yet")
		}
		for _, name := range names {
			if err := app.printStatus(command.Context(), lab, name, *asJSON); err != nil {
				return err
			}
		}
		return nil
	}
	return command
}

func (a *app) printStatus(ctx context.Context, lab *notebook.Lab, name string, asJSON bool) error {
	experiment, err := lab.Experiment(name)
	if err != nil {
		return err
	}
	status, err := trial.StatusOf(experiment)
	if err != nil {
		return err
	}
	if status.OnCluster() {
		if err := a.askCluster(ctx, experiment, &status); err != nil {
			return err
		}
	}
	if asJSON {
		return json.NewEncoder(a.stdout).Encode(namedStatus{Experiment: name, Status: status})
	}
	return a.print("%s", statusview.Full(status, experiment.Plan.Experiment))
}

// askCluster adds what only Temporal knows, if there is an address for it.
func (a *app) askCluster(ctx context.Context, experiment *notebook.Experiment, status *notebook.Status) error {
	remote, err := worker.Reach(ctx, experiment, a.temporal)
	if err != nil {
		if !errors.Is(err, worker.ErrNoAddress) {
			a.say("warning: this is only what the bucket says: %v", err)
		}
		return nil
	}
	defer remote.Close()
	running, err := remote.Running(ctx)
	if err != nil {
		return err
	}
	if running {
		status.Cause = missingWorkers(ctx, remote, status.Underway)
		return nil
	}
	// It may have ended since the status was read.
	if *status, err = trial.StatusOf(experiment); err == nil && status.OnCluster() {
		status.State, status.Cause = notebook.Interrupted, "the Temporal server has no running workflow for it; `nightlab resume` starts one"
	}
	return err
}
