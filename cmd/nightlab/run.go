package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/library"
	"github.com/nightlab-dev/nightlab/activities/trial"
	"github.com/nightlab-dev/nightlab/analysis/report"
	"github.com/nightlab-dev/nightlab/analysis/report/tasklist"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/worker"
)

type runOptions struct {
	takeover time.Duration
	noCheck  bool
	smoke    bool
	file     *experiments.File // nil when a stored plan is resumed
	format   *formatFlag
	queued   bool                       // it passed its checks earlier, and nobody may be watching now
	onBegin  func(*notebook.Experiment) // if set, is started beside the first trials
	began    bool
}

func addRunFlags(command *cobra.Command) *runOptions {
	options := &runOptions{format: addFormatFlag(command)}
	command.Flags().DurationVar(&options.takeover, "takeover", time.Minute, "on a cluster, how long a worker may be silent before its trials go to another")
	command.Flags().BoolVar(&options.noCheck, "no-check", false, "start without proving the tasks or running the verify commands")
	return options
}

func newRunCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "run FILE...",
		Short:   "Start or resume experiments, one after another, and end with their reports",
		Example: "  nightlab run experiment.yaml --smoke\n  nightlab run experiment.yaml\n  nightlab run a.yaml b.yaml --detach",
		Args:    arguments(1, mostQueued),
	}
	options := addRunFlags(command)
	command.Flags().BoolVar(&options.smoke, "smoke", false, "run only the first block: one trial of each arm on one task")
	detach := command.Flags().Bool("detach", false, "once the checks have passed, go on in the background and keep the machine awake; on a cluster, submit and leave")
	isDetached := command.Flags().Bool(detachedFlag, false, "")
	cobra.CheckErr(command.Flags().MarkHidden(detachedFlag))
	command.RunE = func(command *cobra.Command, args []string) error {
		switch {
		case *isDetached:
			return app.runDetached(command.Context(), args, *options)
		case *detach && bucket.IsURL(app.labDir):
			return app.submitFiles(command.Context(), args, *options)
		case *detach:
			return app.detach(command.Context(), options.format.Format)
		}
		return app.runFiles(command.Context(), args, *options)
	}
	return command
}

// run holds the report back until all else is said, so that the verdict stays on the screen.
func (a *app) run(ctx context.Context, lab *notebook.Lab, planned experiments.Experiment, options *runOptions) error {
	var held bytes.Buffer
	holding := *a
	holding.stdout = &held
	work := holding.workHere
	if lab.Bucket != nil {
		work = holding.workOnCluster
	}
	ending := work(ctx, lab, planned, options)
	if options.began || options.queued && ending != nil {
		if err := a.notify(ctx, lab, planned.Name, options.file, ending); err != nil {
			a.say("warning: notify failed: %v", err)
		}
	}
	if _, err := held.WriteTo(a.stdout); err != nil {
		return err
	}
	return ending
}

func (a *app) workHere(ctx context.Context, lab *notebook.Lab, planned experiments.Experiment, options *runOptions) error {
	lock, err := lab.Lock(ctx, planned.Name)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	experiment, err := lab.Draft(planned)
	if err != nil {
		return err
	}
	defer a.announceClaims(lab)
	if err := a.work(ctx, experiment, options); err != nil {
		return err
	}
	return a.conclude(experiment, options)
}

// conclude prints the report of a run that has ended, and gives its exit code.
func (a *app) conclude(experiment *notebook.Experiment, options *runOptions) error {
	if experiment.Plan.Experiment.Branch != nil {
		results, err := a.writeForks(experiment, options.format.Format)
		return cmp.Or(err, exitFor(results))
	}
	results, err := experiment.Results()
	if err != nil {
		return err
	}
	if err := report.Build(results).Write(a.stdout, options.format.Format); err != nil {
		return err
	}
	if options.smoke {
		a.nameSmokeTrials(results)
	}
	return exitFor(results)
}

func (a *app) nameSmokeTrials(results notebook.Results) {
	planned := results.Plan.Experiment
	a.say("Read the first block's trials:")
	for _, id := range planned.TrialsOf(planned.Blocks()[0]) {
		a.say("  nightlab show %s", id)
	}
	if results.State == notebook.SmokeRun {
		a.say("They count. Run again without --smoke to carry on.")
	}
}

// openLedger gives nil if the experiment has nothing left to run.
func (a *app) openLedger(experiment *notebook.Experiment) (*trial.Ledger, error) {
	ledger, err := trial.OpenLedger(experiment)
	if err != nil {
		return nil, err
	}
	results, err := experiment.Results()
	if err != nil {
		return nil, err
	}
	if stopping.Complete(results) {
		return nil, errors.Join(experiment.Register(), ledger.SetState(notebook.Finished, ""))
	}
	planned := experiment.Plan.Experiment
	for _, warning := range append(tasklist.Screener{Lab: experiment.Lab}.Warnings(planned), stopping.Warnings(planned)...) {
		a.say("warning: %s", warning)
	}
	for _, why := range planned.WhyRepeats() {
		a.say("%s", why)
	}
	return ledger, nil
}

func (a *app) work(ctx context.Context, experiment *notebook.Experiment, options *runOptions) error {
	ledger, err := a.openLedger(experiment)
	if err != nil {
		return err
	}
	if ledger == nil { // a kill may have come between the last record and the tidying
		worker.Tidy(experiment, notebook.Finished, a.logger())
		return nil
	}
	planned := experiment.Plan.Experiment
	stopProgress := func() {}
	defer func() { stopProgress() }()
	ready := func(ctx context.Context) (*trial.Runner, error) {
		runner := &trial.Runner{Ledger: ledger, Gateway: gateway.New(a.logger())}
		inspection := a.inspection(experiment.Lab, planned, options.file, runner.Gateway)
		cleared, err := inspection.BeforeRun(ctx, options.noCheck)
		if err != nil {
			return nil, err
		}
		for _, warning := range cleared.Warnings {
			a.say("warning: %s", warning.Brief())
		}
		runner.Library = library.New(cleared.Host, runner.Gateway, planned.Sandbox)
		ledger.Begin(notebook.Terms{Smoke: options.smoke, Unproven: cleared.Unproven})
		if err := experiment.Register(); err != nil {
			return nil, err
		}
		progress := startProgress(a, experiment, ledger.Status)
		stopProgress, runner.Host, runner.OnRecord = progress.stop, cleared.Host, progress.recorded
		if options.began = true; options.onBegin != nil {
			go options.onBegin(experiment)
		}
		return runner, nil
	}
	return worker.Run(ctx, worker.Job{Experiment: experiment, Ready: ready, Smoke: options.smoke, Temporal: a.temporal, Log: a.logger()})
}

func exitFor(results notebook.Results) error {
	invalid := 0
	for _, one := range results.Trials {
		if one.Score == nil {
			invalid++
		}
	}
	switch {
	case results.State == notebook.Cancelled:
		return &exitError{exitInterrupted, "cancelled; run it again to carry on"}
	case results.State == notebook.OutOfBudget:
		return &exitError{exitIncomplete, results.Cause + "; raise it and run again to carry on"}
	case results.State == notebook.Halted && invalid == 0:
		return &exitError{exitFailed, "halted: " + results.Cause + "\nMend that, and run again to carry on."}
	case results.State == notebook.Halted:
		return &exitError{exitIncomplete, "halted: " + results.Cause + "\nMend that, and run again to retry the invalid trials."}
	case invalid > 0 && !stopping.Complete(results): // a sequential stop has no use for them
		return &exitError{exitIncomplete, fmt.Sprintf("invalid trials: %d; `nightlab trials` gives the causes, and running again retries them", invalid)}
	}
	return nil
}
