package main

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

const mostQueued = 1000

// bestToWorst ranks the exit codes.
var bestToWorst = []int{exitDone, exitIncomplete, exitBadInput, exitFailed, exitInterrupted}

// loadFiles refuses two files of one experiment.
func (a *app) loadFiles(ctx context.Context, paths []string) (lab *notebook.Lab, files []*experiments.File, err error) {
	files, named := make([]*experiments.File, len(paths)), map[string]string{}
	for i, path := range paths {
		if lab, files[i], err = a.load(ctx, path); err != nil {
			return nil, nil, err
		}
		key := strings.ToLower(files[i].Name)
		if earlier, taken := named[key]; taken {
			return nil, nil, badinput.Errorf("%s and %s are both the experiment %s; list it once, or give one another `name:`", earlier, path, files[i].Name)
		}
		named[key] = path
	}
	return lab, files, nil
}

// runFiles runs one experiment, or checks several and then runs them in turn.
func (a *app) runFiles(ctx context.Context, paths []string, options runOptions) error {
	lab, files, err := a.loadFiles(ctx, paths)
	if err != nil {
		return err
	}
	if len(files) == 1 {
		options.file = files[0]
		return a.run(ctx, lab, files[0].Experiment, &options)
	}
	for i, file := range files {
		a.say("checking %s", paths[i])
		if err := a.checkForQueue(ctx, lab, file, options.noCheck); err != nil {
			return fmt.Errorf("%w\nNo experiment was started, because of %s", err, paths[i])
		}
	}
	return a.runQueue(ctx, lab, files, options)
}

// checkForQueue finds now whatever would refuse the run when its turn came. The lab remembers the proofs.
func (a *app) checkForQueue(ctx context.Context, lab *notebook.Lab, file *experiments.File, noCheck bool) error {
	if lab.Bucket != nil { // the sandboxes and the keys are the workers'
		_, err := lab.Draft(file.Experiment)
		return err
	}
	lock, err := lab.Lock(ctx, file.Name)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	experiment, err := lab.Draft(file.Experiment)
	if err != nil {
		return err
	}
	results, err := experiment.Results()
	if err != nil || stopping.Complete(results) {
		return err
	}
	_, err = a.inspection(lab, experiment.Plan.Experiment, file, gateway.New(a.logger())).BeforeRun(ctx, noCheck)
	return err
}

func (a *app) runQueue(ctx context.Context, lab *notebook.Lab, files []*experiments.File, shared runOptions) error {
	reports, worst, notDone := render.Series{Out: a.stdout, Format: shared.format.Format}, 0, []string{}
	for i, file := range files {
		a.say("experiment %d of %d: %s", i+1, len(files), file.Name)
		var report bytes.Buffer
		one, options := *a, shared
		one.stdout, options.file, options.queued = &report, file, true
		code := a.explain(ctx, one.run(ctx, lab, file.Experiment, &options))
		if err := reports.Add(report.Bytes()); err != nil {
			return err
		}
		if worst = max(worst, slices.Index(bestToWorst, code)); code != exitDone {
			notDone = append(notDone, fmt.Sprintf("%s (exit code %d)", file.Name, code))
		}
		if ctx.Err() != nil {
			worst = len(bestToWorst) - 1
			break
		}
	}
	if err := reports.Close(); err != nil {
		return err
	}
	if len(notDone) == 0 {
		return &exitError{code: bestToWorst[worst]}
	}
	return &exitError{bestToWorst[worst], "not done: " + strings.Join(notDone, ", ")}
}
