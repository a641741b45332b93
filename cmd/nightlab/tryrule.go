package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/analysis/results/tryrule"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

func newTryRuleCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "try-rule [NAME] --when CONDITION",
		Short:   "Say what a rule would have done to stored trials, with no model call",
		Example: "  nightlab try-rule looping --when 'calls >= 10 && edits == 0'\n  nightlab try-rule looping --when loop-breaker --arm control",
		Args:    arguments(0, 1),
	}
	when := command.Flags().String("when", "", "a condition, or the name of a preset")
	arm := command.Flags().String("arm", "", "try it on this arm's trials only")
	format := addFormatFlag(command)
	cobra.CheckErr(command.MarkFlagRequired("when"))
	command.RunE = func(command *cobra.Command, args []string) error {
		if preset, err := rules.PresetNamed(*when); err == nil {
			*when = preset.When
		}
		experiment, err := app.experiment(command.Context(), args)
		if err != nil {
			return err
		}
		result, err := tryrule.On(experiment, *arm, *when)
		if mistake, ok := errors.AsType[*rules.Error](err); ok {
			return badinput.Errorf("--when, column %d: %s\n  %s\n  %*s", mistake.Offset+1, mistake.Problem,
				strings.ReplaceAll(*when, "\n", " "), mistake.Offset+1, "^")
		}
		if err != nil {
			return err
		}
		return result.Write(app.stdout, format.Format)
	}
	return command
}
