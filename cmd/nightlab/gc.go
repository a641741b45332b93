package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/activities/gc"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func newGCCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "gc",
		Short: "Free disk space, without removing any record",
		Long: "Remove what nothing needs. With --older-than or --max-size, also free the snapshots of scored trials.\n" +
			"Those trials keep their scores, transcripts and check results, and lose diffs, regrade, fork and shell.\n" +
			"The workspaces of unfinished trials go too if the disk is full, or the lab is over --max-size.",
		Example: "  nightlab gc\n  nightlab gc --older-than 30d --dry-run\n  nightlab gc --max-size 50GB",
		Args:    arguments(0, 0),
	}
	job := gc.Job{Grace: time.Hour}
	flags, format := command.Flags(), addFormatFlag(command)
	flags.BoolVar(&job.DryRun, "dry-run", false, "say what would be freed, and remove nothing")
	flags.BoolVar(&job.Workspaces, "workspaces", false, "free the workspaces of unfinished trials, which then go back to their last snapshots")
	flags.Func("older-than", "free the snapshots of trials that were scored over this `age` ago, such as 30d or 12h", func(text string) error {
		age, err := gc.ParseAge(text)
		job.OlderThan = &age
		return err
	})
	flags.Func("max-size", "free snapshots, oldest trial first, until the lab is within this `size`, such as 50GB or 500MiB", func(text string) error {
		size, err := gc.ParseSize(text)
		job.MaxSize = &size
		return err
	})
	flags.Func("grace", "in a bucket, leave objects that nothing names until they have this `age` (default 1h)", func(text string) (err error) {
		job.Grace, err = gc.ParseAge(text)
		return err
	})
	command.RunE = func(command *cobra.Command, _ []string) error {
		lab, err := notebook.Open(command.Context(), app.labDir)
		if err != nil {
			return err
		}
		outcome, err := job.Run(command.Context(), lab)
		if err != nil {
			return err
		}
		return outcome.Write(app.stdout, format.Format)
	}
	return command
}
