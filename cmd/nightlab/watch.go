package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/results/statusview"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/worker"
)

// Reading the records of a large experiment takes long, so a watcher waits a multiple of that time between two readings.
const (
	shortestWait   = 500 * time.Millisecond
	waitPerReading = 10
)

// watcher prints a line for each trial that ends. On a terminal, a live line stays below them.
type watcher struct {
	app        *app
	experiment *notebook.Experiment
	counter    *statusview.Counter
	status     notebook.Status
	ended      map[string]time.Time // of each trial's latest record
	said       map[string]bool
	live       liveLine
}

// newWatcher takes the results from before the run.
func newWatcher(app *app, experiment *notebook.Experiment, before notebook.Results) *watcher {
	w := &watcher{app: app, experiment: experiment, counter: statusview.NewCounter(before), ended: map[string]time.Time{}, said: map[string]bool{}, live: newLiveLine(app.stderr)}
	for _, trial := range before.Trials {
		w.ended[trial.ID] = trial.Ended
	}
	return w
}

// watch shows a run's progress until it ends.
func (w *watcher) watch(ctx context.Context, client *worker.Client) error {
	if err := w.open(); err != nil {
		return err
	}
	defer w.live.erase()
	ended := make(chan error, 1)
	awaiting, stop := context.WithCancel(ctx)
	defer stop()
	go func() { ended <- client.Await(awaiting) }()
	// A cancelled workflow does not end until a worker is there to run it.
	for wait := shortestWait; w.status.State != notebook.Cancelled; {
		select {
		case failure := <-ended:
			return w.end(ctx, failure)
		case <-time.After(wait):
		}
		status, err := client.Status(ctx)
		if err != nil {
			if status, err = w.experiment.Status(); status.OnCluster() {
				status.Cause = "the Temporal server does not answer; trials under way go on"
			}
		}
		began := time.Now()
		if err = cmp.Or(err, w.show(status)); err != nil && ctx.Err() == nil {
			w.sayOnce("warning: cannot read the progress: " + err.Error())
		}
		wait = max(shortestWait, waitPerReading*time.Since(began))
	}
	return nil
}

func (w *watcher) open() error {
	status, err := w.experiment.Status()
	w.status = w.counter.Fill(status)
	for _, line := range statusview.Opening(w.status, w.experiment.Plan.Experiment) {
		w.app.say("%s", line)
		w.said[line] = true
	}
	return err
}

// end goes by the notebook, since a workflow that is replaced ends with an error too.
func (w *watcher) end(ctx context.Context, failure error) error {
	switch {
	case ctx.Err() != nil && w.status.OnCluster():
		return &exitError{exitInterrupted, fmt.Sprintf("the workers go on; `nightlab cancel %s` stops them, and the same command watches again", w.experiment.Name())}
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	status, err := w.experiment.Status()
	switch err = cmp.Or(err, w.show(status)); {
	case err != nil:
		return err
	case status.State.Live():
		return fmt.Errorf("the workflow ended before the experiment did; the same command carries on (%w)", cmp.Or(failure, errors.New("another run replaced it")))
	case status.Cluster != nil && status.Cluster.Refused:
		return badinput.Errorf("%s", status.Cause)
	}
	return nil
}

// show says what is new in the status, and in the records.
func (w *watcher) show(status notebook.Status) error {
	results, err := w.experiment.OwnResults()
	if err != nil {
		return err
	}
	before, budget := w.status, w.experiment.Plan.Experiment.Budget
	status.Spend = results.Spend
	w.showWarnings(status)
	trials := slices.DeleteFunc(results.Trials, func(one notebook.Trial) bool { return one.Ended.Equal(w.ended[one.ID]) })
	slices.SortFunc(trials, func(a, b notebook.Trial) int { return a.Ended.Compare(b.Ended) })
	for _, trial := range trials {
		w.showTrial(trial, status)
	}
	w.status = w.counter.Fill(status)
	if status.State != before.State && status.State.Live() {
		w.line("%s: %s", status.State, statusview.Summary(w.status, budget))
	}
	if waiting := waitingFor(status); waiting != "" && waiting != waitingFor(before) {
		w.line("waiting for the model server: %s", waiting)
	}
	for _, stopped := range statusview.NewlyStopped(before, w.status) {
		w.line("%s", stopped)
	}
	w.live.draw(statusview.WithEvidence(w.status, budget))
	return nil
}

func (w *watcher) showWarnings(status notebook.Status) {
	if status.Cluster != nil {
		for _, warning := range status.Cluster.Warnings {
			w.sayOnce("warning: " + warning)
		}
	}
	if len(status.Unproven) > 0 {
		w.sayOnce(statusview.Unproven(status))
	}
	if status.State == notebook.Running {
		w.sayOnce(status.Cause)
	}
}

func (w *watcher) showTrial(trial notebook.Trial, status notebook.Status) {
	w.ended[trial.ID] = trial.Ended
	w.counter.Add(trial)
	how := "invalid: " + render.Brief(trial.Cause)
	if trial.Score != nil {
		how = fmt.Sprintf("%.2f %s", *trial.Score, trial.Outcome)
	}
	if !w.live.onTerminal() {
		how += "; " + statusview.WithEvidence(w.counter.Fill(status), w.experiment.Plan.Experiment.Budget)
	}
	w.line("%s %s", trial.ID, how)
}

func waitingFor(status notebook.Status) (cause string) {
	for _, one := range status.Underway {
		cause = max(cause, one.Waiting)
	}
	return cause
}

func (w *watcher) sayOnce(text string) {
	if text != "" && !w.said[text] {
		w.said[text] = true
		w.line("%s", text)
	}
}

func (w *watcher) line(format string, args ...any) {
	w.live.erase()
	w.app.say(time.Now().Format(time.TimeOnly)+" "+format, args...)
}
