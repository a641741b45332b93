package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/analysis/results/statusview"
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
		lab, err := notebook.Open(command.Context(), app.labDir)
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
	status, err := worker.StatusOf(ctx, experiment, a.temporal)
	if errors.Is(err, worker.ErrNoAnswer) {
		a.say("warning: %v", err)
	} else if err != nil {
		return err
	}
	if status, err = statusview.Counted(experiment, status); err != nil {
		return err
	}
	if asJSON {
		return json.NewEncoder(a.stdout).Encode(namedStatus{Experiment: name, Status: status})
	}
	return a.print("%s", statusview.Full(status, experiment.Plan.Experiment))
}

// liveStatus is for what polls, and so gives no warning if Temporal does not answer.
func (a *app) liveStatus(ctx context.Context, experiment *notebook.Experiment) (notebook.Status, error) {
	status, err := worker.StatusOf(ctx, experiment, a.temporal)
	if errors.Is(err, worker.ErrNoAnswer) {
		return status, nil
	}
	return status, err
}
