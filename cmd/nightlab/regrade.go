package main

import (
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/activities/preflight"
	"github.com/nightlab-dev/nightlab/activities/regrading"
	"github.com/nightlab-dev/nightlab/analysis/results/regrade"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

func newRegradeCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "regrade [NAME|FILE]",
		Short: "Grade stored work again by edited checks or weights, with no model call",
		Long: "Edit a task's checks, weights, base, until, restore or solution, or the experiment's flags, then regrade.\n" +
			"Both grades are kept. It prints the scores, ranks and verdicts that moved, and binary against fractional scores.",
		Example: "  nightlab regrade demo --dry-run\n  nightlab regrade experiment.yaml",
		Args:    arguments(0, 1),
	}
	job := regrading.Job{
		OnWarning: func(warning preflight.Finding) { app.say("warning: %s", warning.Brief()) },
		OnChecked: func(trial experiments.TrialID) { app.say("ran the checks of %s", trial) },
	}
	format := addFormatFlag(command)
	app.addNameFlag(command, "the name that the file was run under, if that is not its own")
	command.Flags().BoolVar(&job.DryRun, "dry-run", false, "say what would move, and store no grade")
	command.Flags().BoolVar(&job.Rerun, "rerun", false, "run every check again, edited or not")
	command.Flags().BoolVar(&job.NoCheck, "no-check", false, "do not prove the new checks first")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx := command.Context()
		lab, file, err := app.edited(ctx, args)
		if err != nil {
			return err
		}
		lock, err := lab.Lock(ctx, file.Name)
		if err != nil {
			return err
		}
		defer func() { _ = lock.Close() }()
		if job.Stored, err = lab.Experiment(file.Name); err != nil {
			return err
		}
		job.Inspection = app.inspection(lab, file.Experiment, file, nil)
		outcome, err := job.Run(ctx)
		if err != nil {
			return err
		}
		if outcome.After, err = job.Stored.Regraded(outcome.After); err != nil {
			return err
		}
		defer app.announceClaims(lab)
		return regrade.Build(outcome).Write(app.stdout, format.Format)
	}
	return command
}

// edited loads the file that args name, or else the file of the experiment that they name.
func (a *app) edited(ctx context.Context, args []string) (*notebook.Lab, *experiments.File, error) {
	stored, err := a.experiment(ctx, args)
	if badinput.Is(err) && len(args) > 0 && namesFile(args[0]) {
		if _, err := notebook.Open(ctx, a.labDir); err != nil {
			return nil, nil, err
		}
		return a.load(ctx, args[0])
	}
	if err != nil {
		return nil, nil, err
	}
	path, err := stored.FileToRegrade()
	if err != nil {
		return nil, nil, err
	}
	lab, file, err := a.load(ctx, path)
	if err == nil && file.Name != stored.Name() {
		err = badinput.Errorf("%s describes the experiment %s; if it was run as %s, add --name %[3]q, and otherwise give the path of the right file in place of the name",
			path, file.Name, stored.Name())
	}
	return lab, file, err
}

func namesFile(arg string) bool {
	info, err := os.Stat(arg)
	return err == nil && !info.IsDir() || filepath.Ext(arg) == ".yaml"
}
