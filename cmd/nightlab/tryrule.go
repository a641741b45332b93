package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/analysis/report/tryrule"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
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
	command.RunE = func(_ *cobra.Command, args []string) error {
		if preset, err := rules.PresetNamed(*when); err == nil {
			*when = preset.When
		}
		experiment, err := app.experiment(args)
		if err != nil {
			return err
		}
		result, err := tryRule(experiment, *arm, *when)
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

func tryRule(experiment *notebook.Experiment, arm, when string) (*tryrule.Result, error) {
	condition, err := rules.Compile(when)
	if err != nil {
		return nil, err
	}
	result := tryrule.New(when)
	if experiment.Imported() {
		return result, experiment.WithArchive(func(archive *notebook.Archive) error {
			return tryOnImported(result, condition, experiment, archive, arm)
		})
	}
	slots, err := experiment.ScoredSlots(arm)
	if err != nil {
		return nil, err
	}
	for _, scored := range slots {
		tickets, err := scored.Transcripts()
		if err == nil {
			err = result.Try(condition, scored.Trial, tickets, scored.Task.Budget)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", scored.Trial.ID, err)
		}
	}
	return result, nil
}

// tryOnImported takes trials with no score too, since a trajectory alone never has one.
func tryOnImported(result *tryrule.Result, condition *rules.Condition, experiment *notebook.Experiment, archive *notebook.Archive, arm string) error {
	trials, err := experiment.TrialsOf(arm)
	if err != nil {
		return err
	}
	if archive.Empty() {
		return experiment.RefuseImported("it has only the transcripts that came with it, and none did")
	}
	for _, trial := range trials {
		tickets, err := archive.Tickets(trial.ID)
		if err == nil {
			err = result.Try(condition, trial, lists.Map(tickets, func(d notebook.Detail) *transcript.Transcript { return d.Transcript }), tasks.Budget{})
		}
		if err != nil {
			return fmt.Errorf("%s: %w", trial.ID, err)
		}
	}
	return nil
}
