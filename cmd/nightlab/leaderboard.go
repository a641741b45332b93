package main

import (
	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/analysis/results/leaderboard"
)

func newLeaderboardCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "leaderboard [NAME...]",
		Short:   "Rank arms on the tasks they share, across the named experiments or the whole lab",
		Example: "  nightlab leaderboard\n  nightlab leaderboard monday tuesday --suite rails --format markdown",
	}
	suite := command.Flags().String("suite", "", "count only the tasks of this suite")
	format := addFormatFlag(command)
	command.RunE = func(command *cobra.Command, names []string) error {
		all, retired, err := app.allResults(command.Context(), names)
		if err != nil {
			return err
		}
		board, err := leaderboard.Build(all, *suite, retired)
		if err != nil {
			return err
		}
		return board.Write(app.stdout, format.Format)
	}
	return command
}
