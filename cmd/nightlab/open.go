package main

import (
	"context"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/preflight"
	"github.com/nightlab-dev/nightlab/analysis/results/tasklist"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// experiment opens the experiment named in args, or else the lab's only one.
func (a *app) experiment(ctx context.Context, args []string) (*notebook.Experiment, error) {
	lab, err := notebook.Open(ctx, a.labDir)
	if err != nil {
		return nil, err
	}
	if len(args) > 0 {
		return lab.Experiment(args[0])
	}
	return lab.OnlyExperiment()
}

func (a *app) experimentNamed(ctx context.Context, name string) (*notebook.Experiment, error) {
	if name == "" {
		return a.experiment(ctx, nil)
	}
	return a.experiment(ctx, []string{name})
}

func (a *app) slot(ctx context.Context, id string) (*notebook.Slot, error) {
	lab, err := notebook.Open(ctx, a.labDir)
	if err != nil {
		return nil, err
	}
	return lab.FindSlot(id)
}

// allResults gathers the results of the named experiments, or else of all, and the lab's retired tasks.
func (a *app) allResults(ctx context.Context, names []string) ([]notebook.Results, map[string]notebook.Retirement, error) {
	lab, err := notebook.Open(ctx, a.labDir)
	if err != nil {
		return nil, nil, err
	}
	all, err := lab.Named(names)
	if err != nil {
		return nil, nil, err
	}
	retired, err := lab.Retired()
	return all, retired, err
}

func (a *app) loadAs(ctx context.Context, name, path string) (*notebook.Lab, *experiments.File, error) {
	lab, err := notebook.Create(ctx, a.labDir)
	if err != nil {
		return nil, nil, err
	}
	file, err := experiments.LoadAs(ctx, name, path, lab.Files, lab.Dir, tasklist.Screener{Lab: lab})
	return lab, file, err
}

func (a *app) load(ctx context.Context, path string) (*notebook.Lab, *experiments.File, error) {
	lab, file, err := a.loadAs(ctx, string(a.name), path)
	if err != nil {
		return nil, nil, err
	}
	for _, warning := range file.Warnings() {
		a.say("warning: %s", warning)
	}
	return lab, file, nil
}

func (a *app) inspection(lab *notebook.Lab, planned experiments.Experiment, file *experiments.File, models *gateway.Gateway) preflight.Inspection {
	return preflight.Inspection{
		Lab: lab, Experiment: planned, File: file, Gateway: models,
		NewHost: func() (*environment.Host, error) { return a.host(lab, planned) },
		OnProof: func(task string) { a.say("proving the task %s", task) },
	}
}

func (a *app) host(lab *notebook.Lab, planned experiments.Experiment) (*environment.Host, error) {
	return environment.NewHost(lab, planned, func(notice string) { a.say("%s", notice) })
}
