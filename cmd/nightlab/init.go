package main

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/examples"
	"github.com/nightlab-dev/nightlab/experiments/draft"
)

func newInitCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a commented experiment and tasks that run as they are",
		Long: "Write a commented experiment and tasks that run as they are.\n" +
			"With --from-commit, draft one task from the history of the repository that you are in:\n" +
			"the commit's parent is the workspace, its tests are the checks, and the rest is the solution.",
		Example: "  nightlab init try\n  nightlab init --example looping walk\n  nightlab init --from-commit HEAD~3 evals",
		Args:    arguments(0, 1),
	}
	rev := command.Flags().String("from-commit", "", "draft a task from the commit `REV`")
	example := command.Flags().String("example", "demo", "write the example `NAME`: "+strings.Join(examples.Names, ", "))
	command.MarkFlagsMutuallyExclusive("example", "from-commit")
	command.RunE = func(command *cobra.Command, args []string) error {
		dir := append(args, ".")[0]
		if command.Flags().Changed("from-commit") {
			return app.draftTask(command.Context(), *rev, dir)
		}
		if err := draft.Starter(dir, *example); err != nil {
			return err
		}
		return app.print("Wrote an experiment with a scripted model. Try it:\n  nightlab run %s", filepath.Join(dir, "experiment.yaml"))
	}
	return command
}

func (a *app) draftTask(ctx context.Context, rev, dir string) error {
	drafted, err := draft.FromCommit(ctx, ".", rev, dir)
	if err != nil {
		return err
	}
	for _, warning := range drafted.Warnings {
		a.say("warning: %s", warning)
	}
	return a.print("Drafted %s: %s for the checks, %s for the solution.\nRewrite its prompt, which is the commit message, so that it does not give the answer away. Then:\n  nightlab check %s",
		drafted.TaskFile, render.Plural(drafted.Tests, "file"), render.Plural(drafted.Solved, "file"), drafted.ExperimentFile)
}
