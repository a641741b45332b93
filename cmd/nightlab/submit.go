package main

import (
	"context"
	"time"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/worker"
)

// A worker beats six times in this while; under it, a busy one would pass for dead.
const leastTakeover = 3 * time.Second

// submitted is what --detach prints as JSON on a cluster.
type submitted struct {
	Experiments []string `json:"experiments"`
	Lab         string   `json:"lab"`
}

// submitFiles hands experiments to a cluster, where they run side by side.
func (a *app) submitFiles(ctx context.Context, paths []string, options runOptions) error {
	lab, files, err := a.loadFiles(ctx, paths)
	if err != nil {
		return err
	}
	drafts := make([]*notebook.Experiment, len(files))
	for i, file := range files {
		if drafts[i], err = lab.Draft(file.Experiment); err != nil {
			return err
		}
	}
	done := submitted{Lab: lab.Location}
	for i, draft := range drafts {
		if err := a.submitAndLeave(ctx, draft, &options); err != nil {
			return err
		}
		if done.Experiments = append(done.Experiments, draft.Name()); files[i].Notify.Command != "" {
			a.say("warning: the notify command of %s runs only where `nightlab run` watches it", draft.Name())
		}
	}
	if options.format.Format == view.JSON {
		return view.WriteJSON(a.stdout, done)
	}
	return a.print("Submitted. `nightlab status` says how far the workers have got, and `nightlab run` without --detach watches.")
}

func (a *app) submitAndLeave(ctx context.Context, draft *notebook.Experiment, options *runOptions) error {
	remote, err := worker.Reach(ctx, draft, a.temporal)
	if err != nil {
		return err
	}
	defer remote.Close()
	live, err := a.submit(ctx, remote, draft, options)
	switch {
	case err != nil:
		return err
	case !live:
		a.say("%s has nothing left to run", draft.Name())
	default:
		if missing := missingWorkers(ctx, remote, nil); missing != "" {
			a.say("%s: %s", draft.Name(), missing)
		}
	}
	return nil
}

// submit starts a run, or attaches to the one that is going. It reports whether there now is one.
func (a *app) submit(ctx context.Context, remote *worker.Remote, draft *notebook.Experiment, options *runOptions) (live bool, err error) {
	if options.takeover < leastTakeover {
		return false, badinput.Errorf("--takeover is %s; give %s or more", options.takeover, leastTakeover)
	}
	status, err := draft.Status()
	if err != nil {
		return false, err
	}
	if status.OnCluster() && status.Smoke == options.smoke {
		return true, remote.Attach(ctx, status)
	}
	lock, err := draft.Lab.Lock(ctx, draft.Name())
	if err != nil {
		return false, err
	}
	defer func() { _ = lock.Close() }()
	ledger, err := a.openLedger(draft)
	if ledger == nil {
		return false, err
	}
	return true, remote.Submit(ctx, ledger.Status(), worker.Submission{Smoke: options.smoke, NoCheck: options.noCheck, Takeover: options.takeover})
}

func (a *app) workOnCluster(ctx context.Context, lab *notebook.Lab, planned experiments.Experiment, options *runOptions) error {
	experiment, err := lab.Draft(planned)
	if err != nil {
		return err
	}
	remote, err := worker.Reach(ctx, experiment, a.temporal)
	if err != nil {
		return err
	}
	defer remote.Close()
	if options.began, err = a.submit(ctx, remote, experiment, options); err != nil {
		return err
	}
	defer a.announceClaims(lab)
	if options.began {
		if err := a.watch(ctx, remote, experiment); err != nil {
			return err
		}
	}
	return a.conclude(experiment, options)
}
