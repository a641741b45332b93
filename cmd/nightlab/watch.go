package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nightlab-dev/nightlab/activities/trial"
	"github.com/nightlab-dev/nightlab/analysis/report/statusview"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/worker"
)

// watcher turns what the bucket holds of a run on a cluster into progress.
type watcher struct {
	experiment *notebook.Experiment
	remote     *worker.Remote
	progress   *progress
	status     atomic.Pointer[notebook.Status]
	ended      map[string]time.Time // of each trial's latest record
	noted      map[string]bool
}

// watch shows a run's progress until it ends.
func (a *app) watch(ctx context.Context, remote *worker.Remote, experiment *notebook.Experiment) error {
	w := &watcher{experiment: experiment, remote: remote, ended: map[string]time.Time{}, noted: map[string]bool{}}
	if _, err := w.survey(); err != nil {
		return err
	}
	w.progress = startProgress(a, experiment, func() notebook.Status { return *w.status.Load() })
	defer w.progress.stop()
	ended := make(chan error, 1)
	go func() { ended <- remote.Await(ctx) }()
	for rest := time.Second; ; {
		select {
		case failure := <-ended:
			return w.end(ctx, failure)
		case <-time.After(rest):
		}
		began := time.Now()
		if err := w.look(ctx); err != nil {
			w.noteOnce("warning: cannot read the progress: " + err.Error())
		}
		rest = max(time.Second, 5*time.Since(began)) // listing a large experiment takes many requests
	}
}

// survey gives the records that are new.
func (w *watcher) survey() ([]notebook.Trial, error) {
	status, trials, err := trial.Survey(w.experiment)
	if err != nil {
		return nil, err
	}
	w.status.Store(&status)
	trials = slices.DeleteFunc(trials, func(one notebook.Trial) bool { return one.Ended.Equal(w.ended[one.ID]) })
	slices.SortFunc(trials, func(a, b notebook.Trial) int { return a.Ended.Compare(b.Ended) })
	for _, one := range trials {
		w.ended[one.ID] = one.Ended
	}
	return trials, nil
}

func (w *watcher) look(ctx context.Context) error {
	trials, err := w.survey()
	if err != nil {
		return err
	}
	status := w.status.Load()
	if status.Cluster != nil {
		for _, warning := range status.Cluster.Warnings {
			w.noteOnce("warning: " + warning)
		}
	}
	if len(status.Unproven) > 0 {
		w.noteOnce(statusview.Unproven(*status))
	}
	for _, one := range trials {
		w.progress.recorded(one)
	}
	if status.State == notebook.Running && len(trials) == 0 {
		w.noteOnce(missingWorkers(ctx, w.remote, status.Underway))
	}
	return nil
}

func (w *watcher) noteOnce(text string) {
	if text != "" && !w.noted[text] {
		w.noted[text] = true
		w.progress.note(text)
	}
}

// end goes by the bucket: a cancelled run's workflow is terminated, and so may be one that is replaced.
func (w *watcher) end(ctx context.Context, failure error) error {
	if ctx.Err() != nil {
		return &exitError{exitInterrupted, fmt.Sprintf("the workers go on; `nightlab cancel %s` stops them, and the same command watches again", w.experiment.Name())}
	}
	if err := w.look(ctx); err != nil {
		return err
	}
	status := w.status.Load()
	switch {
	case status.State.Live():
		return fmt.Errorf("the workflow ended before the experiment did; the same command carries on (%w)", cmp.Or(failure, errors.New("another run replaced it")))
	case status.Cluster != nil && status.Cluster.Refused:
		return badinput.Errorf("%s", status.Cause)
	}
	return nil
}

// missingWorkers says whom a run is waiting for, if anyone.
func missingWorkers(ctx context.Context, remote *worker.Remote, underway []notebook.Underway) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	labels, err := remote.Unserved(ctx, underway)
	if err != nil {
		return "the Temporal server does not answer; trials under way go on"
	}
	var waits []string
	for _, label := range labels {
		wait := "waiting for a worker; start one with `nightlab worker`"
		if label != "" {
			wait = fmt.Sprintf("waiting for a worker with the label %s; start one with `nightlab worker --label %[1]s`", label)
		}
		waits = append(waits, wait)
	}
	return strings.Join(waits, "\n  ")
}
