package main

import (
	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func newRetireCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "retire TASK",
		Short:   "Take a task off leaderboards, without deleting anything",
		Example: "  nightlab retire slug --reason 'its answer is public'\n  nightlab retire slug --undo",
		Args:    arguments(1, 1),
	}
	reason := command.Flags().String("reason", "", "why, for the record")
	undo := command.Flags().Bool("undo", false, "put the task back")
	command.RunE = func(command *cobra.Command, args []string) error {
		lab, err := notebook.Open(command.Context(), app.labDir)
		if err != nil {
			return err
		}
		record, outcome := lab.Retire, "is retired from leaderboards. Its trials and reports are unchanged, and --undo puts it back."
		if *undo {
			record, outcome = lab.Reinstate, "is back on leaderboards."
		}
		if err := record(args[0], *reason); err != nil {
			return err
		}
		return app.print("%s %s", args[0], outcome)
	}
	return command
}
