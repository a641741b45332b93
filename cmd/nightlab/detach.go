package main

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/unattended"
)

// detachedFlag marks the process that --detach starts.
const detachedFlag = "is-detached"

// detached is what --detach prints as JSON.
type detached struct {
	PID int    `json:"pid"`
	Log string `json:"log"`
}

// detach repeats the command line in the background, and stays until the first experiment is running.
func (a *app) detach(ctx context.Context, format render.Format) error {
	log, err := a.createLog(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	child, err := unattended.Detach(ctx, append([]string{"--" + detachedFlag + "=true"}, os.Args[1:]...), log, a.stderr)
	switch {
	case err != nil:
		return err
	case child.Ended && child.ExitCode < 0:
		return &exitError{exitFailed, "the run was killed before it began"}
	case child.Ended:
		_ = os.Remove(log.Name()) // the terminal has had all of it
		return &exitError{code: child.ExitCode}
	case format == render.JSON:
		return render.WriteJSON(a.stdout, detached{PID: child.PID, Log: log.Name()})
	}
	return a.print("Running as process %d; this terminal may close. Its progress and report go to\n  %s\n"+
		"`nightlab status` says how far it has got, and `kill %[1]d` stops it.", child.PID, log.Name())
}

func (a *app) createLog(ctx context.Context) (*os.File, error) {
	lab, err := notebook.Create(ctx, a.labDir)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(lab.Local("logs"))
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.CreateTemp(dir, time.Now().Format("2006-01-02-150405")+"-*.log")
}

// runDetached is the background half of detach.
func (a *app) runDetached(ctx context.Context, paths []string, options runOptions) error {
	options.onBegin = unattended.Parent() // only once it is live can the user's next command see or steer it
	if letSleep, err := unattended.KeepAwake(); err != nil {
		a.say("warning: cannot keep this machine awake, so turn its sleep off yourself: %v", err)
	} else {
		defer letSleep()
	}
	return a.runFiles(ctx, paths, options)
}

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
	for _, file := range files {
		if _, err := lab.Draft(file.Experiment); err != nil {
			return err
		}
	}
	done := submitted{Lab: lab.Location}
	options.leave = true
	for _, file := range files {
		if err := a.runAndReport(ctx, lab, file.Experiment, &options); err != nil {
			return err
		}
		if done.Experiments = append(done.Experiments, file.Name); file.Notify.Command != "" {
			a.say("warning: the notify command of %s runs only where `nightlab run` watches it", file.Name)
		}
	}
	if options.format.Format == render.JSON {
		return render.WriteJSON(a.stdout, done)
	}
	return a.print("Submitted. `nightlab status` says how far the workers have got, and `nightlab run` without --detach watches.")
}
