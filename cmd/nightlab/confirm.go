package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// writeConfirmation writes the experiment that confirms the best set of changes.
func (a *app) writeConfirmation(ctx context.Context, experiment *notebook.Experiment, built report.Report) error {
	switch {
	case built.Changes == nil:
		return badinput.Errorf(`%s has no "changes:" or "ablate:", so it has no set to confirm`, built.Experiment)
	case built.BestSet == nil:
		return badinput.Errorf("%s is unfinished, so it has no best set yet; run it again to carry on", built.Experiment)
	case !built.HasSetToConfirm():
		return badinput.Errorf("nothing in %s is shown to help, so there is no set to confirm", built.Experiment)
	}
	source, err := experiment.FileToRegrade()
	if err != nil {
		return badinput.Errorf("the new experiment is a copy of %s, which is gone; put it back", experiment.Plan.Experiment.Source())
	}
	_, file, err := a.loadAs(ctx, experiment.Name(), source)
	if err != nil {
		return err
	}
	if file.Arms[0].Digest() != experiment.Plan.Experiment.Arms[0].Digest() { // it covers every change
		return badinput.Errorf("the new experiment is a copy of %s, which no longer has the settings that %s tested; undo the edit", shortPath(source), built.Experiment)
	}
	paths, err := file.WriteConfirmation(source, experiments.Confirmation{Keep: built.BestSet.Keep, OnlySaves: built.BestSet.OnlySaves})
	if err != nil {
		return err
	}
	for _, proposed := range paths[1:] {
		a.say("The proposed file is %s.", shortPath(proposed))
	}
	a.say("To confirm the best set on fresh trials:\n  nightlab run %s", shellWord(shortPath(paths[0])))
	return nil
}

// shortPath gives a path in the working folder from there.
func shortPath(path string) string {
	dir, _ := os.Getwd() // without it, the path stays whole
	return strings.TrimPrefix(path, dir+string(filepath.Separator))
}
