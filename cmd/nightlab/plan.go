package main

import (
	"context"
	"math"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/analysis/results/plan"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

func newPlanCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "plan FILE",
		Short: "Say what an experiment will take, and the smallest effect it can detect",
		Long: "Estimate trials, dollars and hours from the lab's history, and say what a budget buys.\n" +
			"Simulate the test, to say how many attempts or tasks would find the effect.\n" +
			"It calls no model and stores no experiment.",
		Example: "  nightlab plan experiment.yaml\n  nightlab plan experiment.yaml --budget 200 --hours 8 --effect 0.15",
		Args:    arguments(1, 1),
	}
	dollars := command.Flags().Float64("budget", 0, "dollars still to spend, in place of the file's budget")
	hours := command.Flags().Float64("hours", 0, "hours still to spend, in place of the file's budget")
	effect := command.Flags().Float64("effect", 0, "the difference in score to detect, in place of design.effect")
	format := addFormatFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		given := command.Flags().Changed
		for _, name := range []string{"budget", "hours", "effect"} {
			if value, _ := command.Flags().GetFloat64(name); given(name) && (!(value > 0) || math.IsInf(value, 0)) {
				return badinput.Errorf("--%s is %v; give a number above 0", name, value)
			}
		}
		if *effect > 1 {
			return badinput.Errorf("--effect is %v, but scores run from 0 to 1; for ten points, give 0.10", *effect)
		}
		request, err := app.planRequest(command.Context(), args[0])
		if err != nil {
			return err
		}
		request.Effect = *effect
		if given("budget") {
			request.Limit.Dollars = dollars
		}
		if given("hours") {
			request.Limit.Hours = hours
		}
		return plan.Build(request).Write(app.stdout, format.Format)
	}
	return command
}

func (a *app) planRequest(ctx context.Context, path string) (request plan.Request, err error) {
	lab, file, err := a.load(ctx, path)
	if err != nil {
		return request, err
	}
	draft, err := lab.Draft(file.Experiment)
	if err != nil {
		return request, err
	}
	status, err := draft.Status()
	if err != nil {
		return request, err
	}
	request.Seconds = status.Seconds
	if request.Own, err = draft.Results(); err != nil {
		return request, err
	}
	request.Lab, err = lab.All()
	return request, err
}
