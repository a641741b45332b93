package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
)

// The agent may have written a .bashrc.
var interactiveShell = []string{"bash", "--norc"}

func newShellCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "shell TRIAL [-- COMMAND...]",
		Short: "Open a shell in a throwaway copy of a trial's workspace",
		Example: "  nightlab shell demo/todo/control/1\n" +
			"  nightlab shell demo/todo/control/1 --ticket 1 -- git diff",
		Args: func(command *cobra.Command, args []string) error {
			if dash := command.ArgsLenAtDash(); dash != 1 && (dash >= 0 || len(args) != 1) {
				return fmt.Errorf("usage: %s", command.UseLine())
			}
			return nil
		},
	}
	ticket := command.Flags().Int("ticket", 0, "the ticket whose work to open, from 1 (default the last one begun)")
	command.RunE = func(command *cobra.Command, args []string) error {
		argv := args[1:]
		if len(argv) == 0 {
			argv = interactiveShell
		}
		console := sandbox.Console{In: command.InOrStdin(), Out: app.stdout, Err: app.stderr}
		code, err := app.shell(command.Context(), args[0], *ticket, argv, console)
		switch {
		case command.Context().Err() != nil:
			return &exitError{code: exitInterrupted}
		case err == nil && code != exitDone:
			return &exitError{code: code}
		}
		return err
	}
	return command
}

func (a *app) shell(ctx context.Context, id string, ticket int, argv []string, console sandbox.Console) (exitCode int, err error) {
	slot, err := a.slot(ctx, id)
	if err != nil {
		return 0, err
	}
	if err := slot.Experiment().Lab.Hold(); err != nil {
		return 0, err
	}
	if err := slot.RefuseFreed("there is no workspace to open; `nightlab show` still has its transcript and checks"); err != nil {
		return 0, err
	}
	host, err := a.host(slot.Experiment().Lab, slot.Experiment().Plan.Experiment)
	if err != nil {
		return 0, err
	}
	copied, moment, err := host.OpenSnapshot(ctx, slot, ticket)
	if err != nil {
		return 0, err
	}
	defer copied.Discard()
	a.say("a copy of %s %s; changes are thrown away", id, moment)
	// Services that the agent broke are a reason to look around.
	if err := copied.StartServices(ctx, slot.Task.Start); errors.As(err, new(*environment.CommandError)) {
		a.say("warning: %s", err)
	} else if err != nil {
		return 0, err
	}
	return copied.Attach(ctx, argv, console)
}
