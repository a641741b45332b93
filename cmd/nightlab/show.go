package main

import (
	"context"
	"encoding/json"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/activities/trialdetail"
	"github.com/nightlab-dev/nightlab/analysis/results/trialview"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func newShowCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "show TRIAL",
		Short:   "Print a trial's transcript, diff and checks",
		Example: "  nightlab show demo/todo/control/1\n  nightlab show --follow demo/todo/control/2",
		Args:    arguments(1, 1),
	}
	full := command.Flags().Bool("full", false, "cut nothing short")
	asJSON := command.Flags().Bool("json", false, "print everything as JSON")
	follow := command.Flags().BoolP("follow", "f", false, "watch a running trial until it ends")
	command.MarkFlagsMutuallyExclusive("json", "follow")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *follow {
			slot, err := app.slot(command.Context(), args[0])
			if err != nil {
				return err
			}
			return app.followTrial(command.Context(), slot, trialview.NewFollower(app.stdout, *full))
		}
		lab, err := notebook.Open(command.Context(), app.labDir)
		if err != nil {
			return err
		}
		shown, err := trialdetail.Find(lab, args[0])
		if err != nil {
			return err
		}
		if *asJSON {
			return json.NewEncoder(app.stdout).Encode(shown)
		}
		return shown.Write(app.stdout, *full)
	}
	return command
}

// followTrial returns when the trial has a score, or nothing is running that could give it one.
func (a *app) followTrial(ctx context.Context, slot *notebook.Slot, follower *trialview.Follower) error {
	for {
		status, err := a.liveStatus(ctx, slot.Experiment())
		if err != nil {
			return err
		}
		shown, err := trialdetail.Trial(slot)
		if err != nil {
			return err
		}
		if err := follower.Update(shown); err != nil {
			return err
		}
		if shown.Result != nil && shown.Result.Score != nil || !status.State.Live() {
			return follower.End(shown)
		}
		select {
		case <-ctx.Done():
			return &exitError{exitInterrupted, "stopped following; the trial goes on"}
		case <-time.After(500 * time.Millisecond):
		}
	}
}
