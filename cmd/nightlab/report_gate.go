package main

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/results/gate"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// gateFlags make a report set the exit code.
type gateFlags struct {
	gate.Gate
	cheaper report.CheaperQuestion
}

func addGateFlags(command *cobra.Command) *gateFlags {
	g, flags := &gateFlags{}, command.Flags()
	flags.StringVar((*string)(&g.Require), "require", "", "exit 4 unless the arm is better, with at least this `verdict`: lead, finding or general_finding; or cheaper, for no worse and cheaper")
	flags.BoolVar(&g.NoRegression, "no-regression", false, "exit 4 if the arm is worse, and 3 unless a loss of the margin is ruled out")
	flags.Float64Var(&g.Margin, "margin", 0, "the loss of score that --no-regression and --require cheaper tolerate (default design.effect)")
	flags.StringVar((*string)(&g.cheaper.Unit), "cost", "", "the `unit` of --require cheaper: dollars or time (default dollars, if any were spent)")
	flags.Float64Var(&g.cheaper.Limit, "cost-limit", 0, "for --require cheaper, the most that a trial could cost, in dollars or seconds (default the budget's)")
	flags.StringVar(&g.Arm, "arm", "", "the arm that must pass the gate (default every arm)")
	command.Example += "\n  nightlab report demo --require finding\n  nightlab report demo --no-regression --margin 0.05"
	command.PreRunE = func(*cobra.Command, []string) error {
		switch {
		case flags.Changed("require") && !slices.Contains(gate.Requirable, g.Require) && g.Require != gate.Cheaper:
			return badinput.Errorf("--require is lead, finding, general_finding or cheaper, not %q", g.Require)
		case (flags.Changed("cost") || flags.Changed("cost-limit")) && g.Require != gate.Cheaper:
			return badinput.Errorf("--cost and --cost-limit go with --require cheaper")
		case flags.Changed("cost") && g.cheaper.Unit != experiments.Dollars && g.cheaper.Unit != experiments.Time:
			return badinput.Errorf("--cost is dollars or time, not %q", g.cheaper.Unit)
		case flags.Changed("cost-limit") && !(g.cheaper.Limit > 0 && analysis.KnownAmount(&g.cheaper.Limit)):
			return badinput.Errorf("--cost-limit is a number of dollars or seconds above 0")
		case flags.Changed("margin") && !g.NoRegression && g.Require != gate.Cheaper:
			return badinput.Errorf("--margin goes with --no-regression or --require cheaper")
		case flags.Changed("margin") && !(g.Margin > 0 && g.Margin < 1):
			return badinput.Errorf("--margin is a loss of score above 0 and below 1, such as 0.05")
		case flags.Changed("arm") && !g.asked():
			return badinput.Errorf("--arm goes with --require or --no-regression")
		}
		return nil
	}
	return g
}

func (g *gateFlags) asked() bool { return g.Require != "" || g.NoRegression }

// ask gives the results to build the report from.
func (g *gateFlags) ask(results notebook.Results) (notebook.Results, error) {
	if g.Require != gate.Cheaper {
		return results, nil
	}
	g.cheaper.Margin = g.Margin
	return g.cheaper.Ask(results)
}

// refuseForks keeps a gate from passing on an experiment that has no verdict.
func (g *gateFlags) refuseForks(experiment *notebook.Experiment) error {
	if !g.asked() || experiment.Plan.Experiment.Branch == nil {
		return nil
	}
	return badinput.Errorf("%s holds hand-picked forks, which have no verdict for a gate to use", experiment.Name())
}

func (g *gateFlags) exit(app *app, built report.Report) error {
	if !g.asked() {
		return nil
	}
	result, err := g.Check(built)
	switch {
	case err != nil:
		return err
	case result.Answer == gate.Failed:
		return &exitError{exitGateFailed, result.Why}
	case result.Answer == gate.Undecided:
		return &exitError{exitIncomplete, result.Why}
	}
	app.say("%s", result.Why)
	return nil
}
