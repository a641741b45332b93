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
	"github.com/nightlab-dev/nightlab/activities/preflight"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/analysis/results/tasklist"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/worker"
)

type runOptions struct {
	takeover time.Duration
	noCheck  bool
	smoke    bool
	file     *experiments.File // nil when a stored plan is resumed
	format   *formatFlag
	queued   bool   // it passed its checks earlier, and nobody may be watching now
	onBegin  func() // if set, is called once the run is live
	leave    bool   // submit to a cluster, and do not watch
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
		Example: "  nightlab run experiment.yaml --smoke\n  nightlab run experiment.yaml\n  nightlab run experiment.yaml --name second-try\n  nightlab run a.yaml b.yaml --detach",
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
	ending := holding.runAndReport(ctx, lab, planned, options)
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

func (a *app) runAndReport(ctx context.Context, lab *notebook.Lab, planned experiments.Experiment, options *runOptions) error {
	const leastTakeover = 3 * time.Second // with less, a busy worker would pass for dead
	if options.takeover < leastTakeover {
		return badinput.Errorf("--takeover is %s; give %s or more", options.takeover, leastTakeover)
	}
	experiment, unlock, err := draftToRun(ctx, lab, planned, options.smoke)
	if err != nil {
		return err
	}
	defer unlock()
	defer a.announceClaims(lab)
	if err := a.work(ctx, experiment, options); err != nil || options.leave {
		return err
	}
	return a.conclude(ctx, experiment, options)
}

// draftToRun takes the experiment's lock. A run that a cluster has going on the same terms is joined without it.
func draftToRun(ctx context.Context, lab *notebook.Lab, planned experiments.Experiment, smoke bool) (_ *notebook.Experiment, unlock func(), err error) {
	lock, refusal := lab.Lock(ctx, planned.Name)
	if refusal == nil {
		experiment, err := lab.Draft(planned)
		if err != nil {
			return nil, nil, errors.Join(err, lock.Close())
		}
		return experiment, func() { _ = lock.Close() }, nil
	}
	if experiment, err := lab.Draft(planned); err == nil {
		if status, err := experiment.Status(); err == nil && status.OnCluster() && status.Smoke == smoke {
			return experiment, func() {}, nil
		}
	}
	return nil, nil, refusal
}

// conclude prints the report of a run that has ended, and gives its exit code.
func (a *app) conclude(ctx context.Context, experiment *notebook.Experiment, options *runOptions) error {
	if experiment.Plan.Experiment.Branch != nil {
		results, err := a.writeForks(experiment, options.format.Format)
		return cmp.Or(err, exitFor(results))
	}
	results, err := experiment.Results()
	if err != nil {
		return err
	}
	built := report.Build(results)
	if err := built.Write(a.stdout, options.format.Format); err != nil {
		return err
	}
	if built.HasSetToConfirm() {
		if err := a.writeConfirmation(ctx, experiment, built); err != nil {
			a.say("warning: the experiment that confirms the best set was not written: %v", err)
		}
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

func (a *app) work(ctx context.Context, experiment *notebook.Experiment, options *runOptions) error {
	planned := experiment.Plan.Experiment
	before, err := experiment.OwnResults()
	if err != nil {
		return err
	}
	if !before.State.Live() && stopping.Complete(before) {
		if options.leave {
			a.say("%s has nothing left to run", planned.Name)
		}
		return a.markFinished(experiment)
	}
	for _, warning := range append(tasklist.Screener{Lab: experiment.Lab}.Warnings(planned), stopping.Warnings(planned)...) {
		a.say("warning: %s", warning)
	}
	for _, why := range planned.WhyRepeats() {
		a.say("%s", why)
	}
	job := worker.Job{
		Experiment: experiment, Temporal: a.temporal, Smoke: options.smoke, HasInvalid: countInvalid(before) > 0, Log: a.logger(),
		NoCheck: options.noCheck, Takeover: options.takeover,
		Check: func(ctx context.Context, models *gateway.Gateway) (preflight.Ready, error) {
			checked, err := a.inspection(experiment.Lab, planned, options.file, models).BeforeRun(ctx, options.noCheck)
			if err == nil {
				for _, warning := range checked.Warnings {
					a.say("warning: %s", warning.Brief())
				}
			}
			return checked, err
		},
	}
	return worker.Run(ctx, job, func(ctx context.Context, client *worker.Client) error {
		if options.leave {
			if status, err := client.Status(ctx); err == nil && status.Cause != "" {
				a.say("%s: %s", planned.Name, status.Cause)
			}
			return nil
		}
		if options.began = true; options.onBegin != nil {
			options.onBegin()
		}
		return newWatcher(a, experiment, before).watch(ctx, client)
	})
}

// markFinished is for an experiment with nothing left to run. A kill may have come after its last record.
func (a *app) markFinished(experiment *notebook.Experiment) error {
	status, err := experiment.Status()
	if err == nil {
		err = experiment.Register()
	}
	if err == nil && status.State != notebook.Finished {
		err = experiment.SaveStatus(notebook.Status{State: notebook.Finished, Seconds: status.Seconds, Terms: status.Terms})
	}
	if err == nil {
		worker.RemoveScratch(experiment, a.logger())
	}
	return err
}

func countInvalid(results notebook.Results) (invalid int) {
	for _, one := range results.Trials {
		if one.Score == nil {
			invalid++
		}
	}
	return invalid
}

func exitFor(results notebook.Results) error {
	invalid := countInvalid(results)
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
