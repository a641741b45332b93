package main

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/preflight"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

func newCheckCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "check FILE",
		Short: "Prove an experiment's tasks, arms and models before money is spent",
		Long: "Prove that each task's solution scores 1, that doing nothing scores 0, and that repeated grading agrees.\n" +
			"Look for leaked answers, run each arm's verify commands, and print how the arms differ.\n" +
			"Each model gets one short request.",
		Example: "  nightlab check experiment.yaml\n  nightlab check experiment.yaml --format json",
		Args:    arguments(1, 1),
	}
	format := command.Flags().String("format", "table", "table or json")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *format != "table" && *format != "json" {
			return badinput.Errorf("check has no format %q: use table or json", *format)
		}
		lab, file, err := app.load(command.Context(), args[0])
		if err != nil {
			return err
		}
		found := app.check(command.Context(), lab, file)
		if *format == "json" {
			err = json.NewEncoder(app.stdout).Encode(found)
		} else {
			err = found.Write(app.stdout)
		}
		switch {
		case err != nil:
			return err
		case found.Incomplete:
			return &exitError{exitInterrupted, "interrupted, so the check is incomplete; run it again for the whole of it"}
		case !found.OK:
			return &exitError{code: exitFailed}
		}
		return nil
	}
	return command
}

// check counts the tasks as it goes.
func (a *app) check(ctx context.Context, lab *notebook.Lab, file *experiments.File) preflight.Report {
	progress := a.startProgress("tasks checked", len(file.Tasks))
	defer progress.close()
	inspection := progress.above.inspection(lab, file.Experiment, file, gateway.New(progress.above.logger()))
	inspection.OnProof = func(string) {}
	inspection.OnChecked = func(string) { progress.advance() }
	found, _ := inspection.Check(ctx) // the report says if it was interrupted
	return found
}
