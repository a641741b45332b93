package main

import (
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/mining"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/draft"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

const (
	maxMinedTickets = 10
	maxDefaultJobs  = 4 // test runners use several cores themselves
)

// mineFlags holds the command's flags.
type mineFlags struct {
	mining.Options
	writer       string
	writerBudget float64
}

func newMineCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "mine [REPO] --to DIR",
		Short: "Turn a repository's commits into proved tasks, and an experiment on its AGENTS.md",
		Long: "Walk a repository's history from the newest commit, and keep as tasks those whose tests steadily fail before and pass after.\n" +
			"Each ticket is the commit's message without its fix, and the interface that the hidden tests need.\n" +
			"Run it again to carry on after an interruption, or to add new commits.",
		Example: "  nightlab mine --to evals\n  nightlab mine ../shop --to evals --tasks 10 --tickets 3",
		Args:    arguments(0, 1),
	}
	var given mineFlags
	flags := command.Flags()
	flags.StringVar(&given.Dir, "to", "", "the folder `DIR` for the tasks and the experiment")
	flags.IntVar(&given.Tasks, "tasks", 50, "stop at the `N` newest tasks")
	flags.StringVar(&given.Since, "since", "", "take only commits after `REV`")
	flags.IntVar(&given.Tickets, "tickets", 1, "make each task from a chain of `K` commits that build on each other")
	flags.StringVar(&given.Model, "model", "ollama/qwen3-coder", "the `MODEL` to write in the experiment file")
	flags.StringVar(&given.Image, "image", "", "run the tasks on Docker, in `IMAGE`")
	flags.StringArrayVar(&given.Setup, "setup", nil, "a further setup `COMMAND`, such as a build; may be repeated")
	flags.DurationVar(&given.TestTime, "test-time", 3*time.Minute, "how long one run of the tests may take")
	flags.BoolVar(&given.OnlyChangedTests, "only-changed-tests", false, "check only the test files that a commit changes: quicker, but blind to other breakage")
	flags.IntVar(&given.Jobs, "jobs", min(runtime.NumCPU(), maxDefaultJobs), "prove `N` commits at once")
	flags.StringVar(&given.writer, "writer", "", "have `MODEL` write the tickets; it is sent each commit")
	flags.Float64Var(&given.writerBudget, "writer-budget", 5, "the most `DOLLARS` that the writer may spend in this run")
	_ = command.MarkFlagRequired("to") // the flag exists
	command.RunE = func(command *cobra.Command, args []string) error {
		given.Repository = append(args, ".")[0]
		if err := given.check(); err != nil {
			return err
		}
		return app.mine(command.Context(), given)
	}
	return command
}

func (f mineFlags) check() error {
	switch {
	case f.Dir == "":
		return badinput.Errorf("--to is empty; name a folder, such as evals")
	case f.Tasks < 1 || f.Jobs < 1:
		return badinput.Errorf("--tasks and --jobs must be at least 1")
	case f.Tickets < 1 || f.Tickets > maxMinedTickets:
		return badinput.Errorf("--tickets must be from 1 to %d", maxMinedTickets)
	case f.TestTime <= 0 || f.TestTime > tasks.DefaultCheckTimeout/2:
		return badinput.Errorf("--test-time must be above 0 and at most %s, half of a check's time limit", tasks.DefaultCheckTimeout/2)
	case !(f.writerBudget > 0):
		return badinput.Errorf("--writer-budget must be above 0")
	}
	if f.Image != "" {
		if err := tasks.CheckImage(f.Image); err != nil {
			return badinput.Errorf("--image: %w", err)
		}
	}
	_, err := experiments.ParseModel("--model", f.Model)
	return err
}

func (a *app) mine(ctx context.Context, given mineFlags) (err error) {
	if given.Writer, err = a.ticketWriter(ctx, given); err != nil {
		return err
	}
	lab, err := notebook.Create(ctx, a.labDir)
	if err != nil {
		return err
	}
	miner := &mining.Miner{Options: given.Options, Lab: lab}
	history, err := miner.Begin(ctx, func(warning string) { a.say("warning: %s", warning) })
	if err != nil {
		return err
	}
	shown := a.startProgress("tasks kept", given.Tasks)
	miner.OnEstimate = shown.setTotal
	miner.OnOutcome = func(outcome mining.Outcome) {
		_ = shown.above.print("%-8s %-40s %s", outcome.Status, outcome.Name, outcome.Detail) // the summary reports a closed output
		if outcome.Status == mining.Kept {
			shown.advance()
		}
	}
	summary, err := miner.Run(ctx, history)
	shown.close()
	switch {
	case ctx.Err() != nil:
		a.say("Stopped, with %s in %s. Run the same command to carry on.", render.Plural(summary.Total, "task"), given.Dir)
		return ctx.Err()
	case err != nil && summary.Total > 0:
		_ = a.printMined(given, summary) // the error matters more
		return err
	case err != nil:
		return err
	case summary.Total+summary.ToEdit == 0:
		return fmt.Errorf("no task came of %s: a task needs a commit whose tests fail before it and pass after it", render.Plural(summary.Commits, "commit"))
	}
	return a.printMined(given, summary)
}

func (a *app) ticketWriter(ctx context.Context, given mineFlags) (*mining.Writer, error) {
	if given.writer == "" {
		return nil, nil
	}
	model, err := experiments.ParseModel("--writer", given.writer)
	if err != nil {
		return nil, err
	}
	return mining.NewWriter(ctx, gateway.New(a.logger()), model, given.writerBudget, func(notice string) { a.say("%s", notice) })
}

func (a *app) printMined(given mineFlags, summary mining.Summary) error {
	text := fmt.Sprintf("\nAdded %s, and dropped %d. %s holds %d.", render.Plural(summary.Added, "task"), summary.Dropped, filepath.Join(given.Dir, mining.TasksFolder), summary.Total)
	if summary.Exhausted {
		text += " The history has no more."
	}
	if summary.ToEdit > 0 {
		text += fmt.Sprintf("\n%s holds %d more, proved but with a ticket too thin to act on. To use one, write its prompt and move it.", filepath.Join(given.Dir, mining.ToEditFolder), summary.ToEdit)
	}
	if given.Writer != nil {
		text += fmt.Sprintf("\nThe tickets are model-written, for %s.", render.Dollars(new(given.Writer.Spent())))
	}
	if file := draft.ExperimentFile(given.Dir); summary.Total > 0 {
		text += fmt.Sprintf("\nCheck the model's name in %s. Then:\n  nightlab run %[1]s", file)
	}
	return a.print("%s", text)
}
