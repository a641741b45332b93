package main

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/syntax"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/results/trialview"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const maxForks = 10_000

func newForkCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "fork TRIAL --at-turn N | --at-ticket N --arm NAME",
		Short: "Ask what would have happened had an arm taken over a stored trial",
		Example: "  nightlab fork forking/slug/control/1 --at-turn 4 --arm nudged --attempts 5\n" +
			"  nightlab fork demo/todo/control/1 --at-ticket 2 --file idea.yaml --arm careful",
		Args: arguments(1, 1),
	}
	var ask notebook.WhatIf
	flags, options := command.Flags(), addRunFlags(command)
	flags.IntVar(&ask.Turn, "at-turn", 0, "go on after this turn, of the last ticket worked or of --at-ticket")
	flags.IntVar(&ask.Ticket, "at-ticket", 0, "go on from the start of this ticket")
	flags.StringVar(&ask.Arm, "arm", "", "the arm that takes over")
	flags.IntVar(&ask.Attempts, "attempts", 3, "how many continuations to run")
	path := flags.String("file", "", "take the arm and the experiment's budget from this experiment file")
	command.MarkFlagsOneRequired("at-turn", "at-ticket")
	cobra.CheckErr(command.MarkFlagRequired("arm"))
	command.RunE = func(command *cobra.Command, args []string) error {
		if flags.Changed("at-turn") && ask.Turn < 1 || flags.Changed("at-ticket") && ask.Ticket < 1 {
			return badinput.Errorf("turns and tickets count from 1, as `nightlab show` prints them; --at-ticket alone starts before the first turn")
		}
		if ask.Attempts < 1 || ask.Attempts > maxForks {
			return badinput.Errorf("--attempts must be from 1 to %d", maxForks)
		}
		slot, err := app.slot(command.Context(), args[0])
		if err != nil {
			return err
		}
		ask.From = slot.Experiment().Plan.Experiment
		if *path != "" {
			_, file, err := app.load(command.Context(), *path)
			if err != nil {
				return err
			}
			ask.From = file.Experiment
		}
		ask.Command = func(ticket, turn int) string { return forkCommandAt(args[0], flags, ticket, turn) }
		derived, err := slot.Branch(ask)
		if err != nil {
			return err
		}
		return app.run(command.Context(), slot.Experiment().Lab, derived, options)
	}
	return command
}

// forkCommandAt is the command that was typed, at another point.
func forkCommandAt(trial string, flags *pflag.FlagSet, ticket, turn int) string {
	words := []string{"nightlab", "fork", trial, "--at-ticket", strconv.Itoa(ticket)}
	if turn > 0 {
		words = append(words, "--at-turn", strconv.Itoa(turn))
	}
	flags.Visit(func(flag *pflag.Flag) {
		switch {
		case strings.HasPrefix(flag.Name, "at-"):
		case flag.Value.Type() != "bool":
			words = append(words, "--"+flag.Name, flag.Value.String())
		case flag.Value.String() == "true":
			words = append(words, "--"+flag.Name)
		}
	})
	return strings.Join(lists.Map(words, shellWord), " ")
}

func shellWord(word string) string {
	quoted, _ := syntax.Quote(word, syntax.LangBash) // only a NUL fails, and no argument or path holds one
	return quoted
}

// writeForks stands in for the report of an experiment of hand-picked forks.
func (a *app) writeForks(experiment *notebook.Experiment, format render.Format) (notebook.Results, error) {
	results, err := experiment.Results()
	if err != nil {
		return results, err
	}
	whatIf, err := trialview.WhatIfOf(experiment, results)
	if err != nil {
		return results, err
	}
	return results, whatIf.Write(a.stdout, format)
}
