package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func newNoteCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "note TEXT",
		Short: "Attach text to an experiment, arm, task or trial",
		Long:  "Attach text to an experiment, arm, task or trial. With - for TEXT, it is read from standard input.",
		Example: "  nightlab note \"The server was slow tonight\" --experiment demo\n" +
			"  nightlab note - --trial demo/todo/control/1 < thoughts.txt",
		Args: arguments(1, 1),
	}
	var note notebook.Note
	name := addExperimentFlag(command)
	command.Flags().StringVar(&note.Arm, "arm", "", "an arm of the experiment")
	command.Flags().StringVar(&note.Task, "task", "", "a task of the experiment")
	command.Flags().StringVar(&note.Trial, "trial", "", "a trial, as EXPERIMENT/TASK/ARM/ATTEMPT")
	for _, other := range []string{"experiment", "arm", "task"} {
		command.MarkFlagsMutuallyExclusive("trial", other)
	}
	command.RunE = func(command *cobra.Command, args []string) error {
		if note.Trial != "" {
			*name, _, _ = strings.Cut(note.Trial, "/")
		}
		experiment, err := app.experimentNamed(command.Context(), *name)
		if err != nil {
			return err
		}
		if note.Text, err = textOf(command, args[0]); err != nil {
			return err
		}
		if note, err = experiment.AddNote(note); err != nil {
			return err
		}
		return app.print("Noted on %s.", note.Subject())
	}
	return command
}
