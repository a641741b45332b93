package main

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/safetext"
	"github.com/nightlab-dev/nightlab/internal/unattended"
)

const notifyTimeout = time.Minute

// notify runs the file's notify command, given the error that the run ended with.
func (a *app) notify(ctx context.Context, lab *notebook.Lab, name string, file *experiments.File, ending error) error {
	code := a.exitCode(ctx, ending)
	if code == exitInterrupted || ctx.Err() != nil {
		return nil
	}
	notify, err := notifyOf(lab, name, file)
	if err != nil || notify.Command == "" {
		return err
	}
	state, words, err := verdictInWords(lab, name, ending)
	if err != nil {
		return err
	}
	return unattended.Hook{
		Command: notify.Command, Dir: notify.Dir, Timeout: notifyTimeout, Input: safetext.Terminal(words) + "\n",
		Env: []string{"NIGHTLAB_EXPERIMENT=" + name, "NIGHTLAB_STATE=" + state, "NIGHTLAB_EXIT_CODE=" + strconv.Itoa(code), "NIGHTLAB_LAB=" + lab.Location},
	}.Run(ctx, a.stderr)
}

// notifyOf looks for the file of a stored plan, which runs just as well without one.
func notifyOf(lab *notebook.Lab, name string, file *experiments.File) (experiments.Notify, error) {
	if file != nil {
		return file.Notify, nil
	}
	experiment, err := lab.Experiment(name)
	if err != nil {
		return experiments.Notify{}, err
	}
	if path, err := experiment.FileToRegrade(); err == nil {
		return experiments.ReadNotify(path)
	}
	return experiments.Notify{}, nil
}

// verdictInWords gives the short report, or else why there is none.
func verdictInWords(lab *notebook.Lab, name string, ending error) (state, words string, err error) {
	if ending != nil && !errors.As(ending, new(*exitError)) {
		return "failed", "Experiment " + name + ": failed\n" + ending.Error(), nil
	}
	experiment, err := lab.Experiment(name)
	if err != nil {
		return "", "", err
	}
	results, err := experiment.Results()
	if err != nil {
		return "", "", err
	}
	var summary strings.Builder
	err = report.BuildInPlace(results).Write(&summary, render.Terminal)
	return string(results.State), strings.TrimSpace(summary.String()), err
}
