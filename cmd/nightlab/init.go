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
			"With --from-commit, draft a task from a commit of the repository that you are in, without proving it.\n" +
			"For many proved tasks, use `nightlab mine`.",
		Example: "  nightlab init try\n  nightlab init --example looping walk\n  nightlab init --from-commit HEAD~3 evals",
		Args:    arguments(0, 1),
	}
	revs := command.Flags().StringArray("from-commit", nil, "draft a task from the commit `REV`; may be repeated")
	example := command.Flags().String("example", "demo", "write the example `NAME`: "+strings.Join(examples.Names, ", "))
	command.MarkFlagsMutuallyExclusive("example", "from-commit")
	command.RunE = func(command *cobra.Command, args []string) error {
		dir := append(args, ".")[0]
		if command.Flags().Changed("from-commit") {
			return app.draftTasks(command.Context(), *revs, dir)
		}
		if err := draft.Starter(dir, *example); err != nil {
			return err
		}
		return app.print("Wrote an experiment with a scripted model. Try it:\n  nightlab run %s", filepath.Join(dir, "experiment.yaml"))
	}
	return command
}

func (a *app) draftTasks(ctx context.Context, revs []string, dir string) error {
	repository, err := draft.RepositoryAround(".")
	if err != nil {
		return err
	}
	// All are read first, so that a mistyped one writes nothing.
	commits := make([]*draft.Commit, len(revs))
	for n, rev := range revs {
		if commits[n], err = repository.Commit(ctx, rev); err != nil {
			return err
		}
	}
	for _, commit := range commits {
		drafted, err := draft.FromCommit(ctx, commit, dir)
		if err != nil {
			return err
		}
		for _, warning := range drafted.Warnings {
			a.say("warning: %s", warning)
		}
		if err := a.print("Drafted %s: %s for the checks, %s for the solution.", drafted.TaskFile, render.Plural(drafted.Tests, "file"), render.Plural(drafted.Solved, "file")); err != nil {
			return err
		}
	}
	return a.print("Read each prompt, which comes from the commit's message. Then:\n  nightlab check %s", draft.ExperimentFile(dir))
}
