package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/results/claims"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

func newClaimCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "claim [TEXT]",
		Short: "Tie a sentence to a comparison, or list the claims with their standing",
		Long: "Tie a sentence to an arm's comparison with the control. Its standing (unsupported, lead, finding or\n" +
			"contradicted) is computed from every experiment with the same two arms. With no TEXT, list the claims.",
		Example: "  nightlab claim \"A nudge makes it finish\" --experiment demo --arm decide\n" +
			"  nightlab claim\n  nightlab claim --withdraw 1 --reason \"Tied to the wrong arm\"",
		Args: arguments(0, 1),
	}
	flags, name := command.Flags(), addExperimentFlag(command)
	arm := flags.String("arm", "", "the arm (default the only one besides the control)")
	direction := flags.String("direction", "better", "whether the arm is said to be better or worse")
	withdraw := flags.Int("withdraw", 0, "take back the claim with this `number`; it stays on the record")
	reason := flags.String("reason", "", "why it is withdrawn")
	command.RunE = func(command *cobra.Command, args []string) error {
		writes := len(args) > 0 || flags.Changed("experiment") || flags.Changed("arm") || flags.Changed("direction")
		withdraws := flags.Changed("withdraw")
		if writes && (withdraws || len(args) == 0) || flags.Changed("reason") && !withdraws {
			return badinput.Errorf("give either TEXT, with --experiment, --arm and --direction; or --withdraw NUMBER, with --reason")
		}
		lab, err := notebook.Open(command.Context(), app.labDir)
		switch {
		case err != nil:
			return err
		case withdraws:
			return app.withdraw(lab, *withdraw, *reason)
		case !writes:
			return app.listClaims(lab)
		}
		text, err := textOf(command, args[0])
		if err != nil {
			return err
		}
		return app.claim(command.Context(), *name, text, *arm, *direction)
	}
	return command
}

func (a *app) claim(ctx context.Context, name, text, arm, direction string) error {
	experiment, err := a.experimentNamed(ctx, name)
	if err != nil {
		return err
	}
	claim, err := experiment.AddClaim(text, arm, direction)
	if err != nil {
		return err
	}
	if len(claim.Announced) > 0 {
		a.say("that is claim %d already", claim.Number)
	}
	return claims.Announce(experiment.Lab, func(c claims.Claim) error { return a.print("%s", c.Announcement()) })
}

func (a *app) withdraw(lab *notebook.Lab, number int, reason string) error {
	if err := lab.Withdraw(number, reason); err != nil {
		return err
	}
	return a.print("Claim %d is withdrawn, and stays in the notebook.", number)
}

func (a *app) listClaims(lab *notebook.Lab) error {
	all, err := claims.Build(lab)
	if err != nil {
		return err
	}
	return all.Document().Write(a.stdout, render.Terminal)
}

// announceClaims names the claims that changed status. An error here does not change the command's own result.
func (a *app) announceClaims(lab *notebook.Lab) {
	err := claims.Announce(lab, func(c claims.Claim) error {
		a.say("%s", c.Announcement())
		return nil
	})
	if err != nil {
		a.say("warning: could not check the claims: %v", err)
	}
}
