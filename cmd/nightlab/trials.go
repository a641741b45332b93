package main

import (
	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/analysis/results/report"
)

func newTrialsCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "trials [NAME]",
		Short:   "List an experiment's trials, one to a row",
		Example: "  nightlab trials demo\n  nightlab trials demo --format csv",
		Args:    arguments(0, 1),
	}
	format := addFormatFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		experiment, err := app.experiment(command.Context(), args)
		if err != nil {
			return err
		}
		results, err := experiment.Results()
		if err != nil {
			return err
		}
		return report.WriteTrials(app.stdout, results, format.Format)
	}
	return command
}
