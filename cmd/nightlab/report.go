package main

import (
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/analysis/report"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func newReportCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "report [NAME]",
		Short:   "Compare each arm with the control",
		Example: "  nightlab report demo\n  nightlab report demo --format json",
		Args:    arguments(0, 1),
	}
	format := addFormatFlag(command)
	control := command.Flags().String("control", "", "compare with this arm instead (imported results only)")
	command.RunE = func(_ *cobra.Command, args []string) error {
		// Most of the heap is the trials, which live to the end; by default it would grow to twice that.
		debug.SetGCPercent(30)
		experiment, err := app.experiment(args)
		if err != nil {
			return err
		}
		if experiment.Plan.Experiment.Branch != nil {
			_, err := app.writeForks(experiment, format.Format)
			return err
		}
		results, err := experiment.LeanResults()
		if err == nil && *control != "" {
			results, err = report.WithControl(results, *control)
		}
		if err != nil {
			return err
		}
		return report.BuildInPlace(results).Write(app.stdout, format.Format)
	}
	return command
}

func (a *app) results(args []string) (notebook.Results, error) {
	experiment, err := a.experiment(args)
	if err != nil {
		return notebook.Results{}, err
	}
	return experiment.Results()
}
