package main

import (
	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/analysis/results/tasklist"
)

func newTasksCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "tasks [NAME...]",
		Short:   "Label each task floor, ceiling or informative, from the named experiments or the whole lab",
		Example: "  nightlab tasks\n  nightlab tasks pilot --arm control --format csv",
	}
	arm := command.Flags().String("arm", "", "count only the trials of arms with this name")
	format := addFormatFlag(command)
	command.RunE = func(command *cobra.Command, names []string) error {
		all, retired, err := app.allResults(command.Context(), names)
		if err != nil {
			return err
		}
		list, err := tasklist.Build(all, *arm, retired)
		if err != nil {
			return err
		}
		return list.Write(app.stdout, format.Format)
	}
	return command
}
