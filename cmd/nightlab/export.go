package main

import (
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/activities/trialdetail"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/results/export"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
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
	command.RunE = func(command *cobra.Command, args []string) error {
		experiment, err := app.experiment(command.Context(), args)
		if err != nil {
			return err
		}
		return imports.WithArchive(experiment, func(archive *imports.Archive) error { return app.export(command.Context(), experiment, archive, *dir) })
	}
	return command
}

func (a *app) export(ctx context.Context, experiment *notebook.Experiment, archive *imports.Archive, dir string) error {
	results, err := experiment.Results()
	if err != nil {
		return err
	}
	request := export.Export{Results: results, Version: buildInfo().Main.Version, Tickets: func(trial notebook.Trial) ([]imports.Detail, error) {
		if experiment.Imported() {
			return archive.Tickets(trial.ID)
		}
		slot, err := experiment.SlotOf(trial)
		if err != nil {
			return nil, err
		}
		return trialdetail.WholeTickets(slot)
	}}
	written, err := request.To(ctx, dir)
	if err != nil {
		return err
	}
	if written.Freed > 0 {
		a.say("warning: there are no patches for %s, whose files `nightlab gc` freed", render.Plural(written.Freed, "trial"))
	}
	return a.print("Wrote %s to %s (trajectories: %d, patches: %d), with a row for each in %s.",
		render.Plural(written.Trials, "trial"), dir, written.Trajectories, written.Patches, filepath.Join(dir, export.Table))
}
