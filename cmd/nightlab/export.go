package main

import (
	"errors"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/analysis/report/export"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func newExportCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "export [NAME] --to DIR",
		Short:   "Write an experiment's trials as ATIF trajectories, patches and a CSV",
		Example: "  nightlab export demo --to demo-results",
		Args:    arguments(0, 1),
	}
	dir := command.Flags().String("to", "", "a new or empty folder")
	cobra.CheckErr(command.MarkFlagRequired("to"))
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		experiment, err := app.experiment(args)
		if err != nil {
			return err
		}
		results, err := experiment.Results()
		if err != nil {
			return err
		}
		archive, err := experiment.OpenArchive()
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, archive.Close()) }()
		request := export.Export{Results: results, Version: version(), Tickets: func(trial notebook.Trial) ([]notebook.Detail, error) {
			if experiment.Imported() {
				return archive.Tickets(trial.ID)
			}
			slot, err := experiment.Slot(experiments.TrialID{Experiment: experiment.Name(), Task: trial.Task, Arm: trial.Arm, Attempt: trial.Attempt})
			if err != nil {
				return nil, err
			}
			return ticketsOf(slot, workspace.WholeDiff)
		}}
		written, err := request.To(command.Context(), *dir)
		if err != nil {
			return err
		}
		return app.print("Wrote %s to %s (trajectories: %d, patches: %d), with a row for each in %s.",
			view.Plural(written.Trials, "trial"), *dir, written.Trajectories, written.Patches, filepath.Join(*dir, export.Table))
	}
	return command
}
