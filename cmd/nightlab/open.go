package main

import (
	"context"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/activities/preflight"
	"github.com/nightlab-dev/nightlab/analysis/report/tasklist"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// experiment opens the experiment named in args, or else the lab's only one.
func (a *app) experiment(args []string) (*notebook.Experiment, error) {
	lab, err := notebook.Open(a.labDir)
	if err != nil {
		return nil, err
	}
	if len(args) > 0 {
		return lab.Experiment(args[0])
	}
	return lab.OnlyExperiment()
}

func (a *app) experimentNamed(name string) (*notebook.Experiment, error) {
	if name == "" {
		return a.experiment(nil)
	}
	return a.experiment([]string{name})
}

func (a *app) slot(id string) (*notebook.Slot, error) {
	lab, err := notebook.Open(a.labDir)
	if err != nil {
		return nil, err
	}
	return lab.FindSlot(id)
}

// survey gathers the results of the named experiments, or else of all, and the lab's retired tasks.
func (a *app) survey(names []string) ([]notebook.Results, map[string]notebook.Retirement, error) {
	lab, err := notebook.Open(a.labDir)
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

func (a *app) load(ctx context.Context, path string) (*notebook.Lab, *experiments.File, error) {
	lab, err := notebook.Create(a.labDir)
	if err != nil {
		return nil, nil, err
	}
	file, err := experiments.Load(ctx, path, lab.Files, lab.Dir, tasklist.Screener{Lab: lab})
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
		NewHost: func() (*machine.Host, error) { return a.host(lab, planned) },
		OnProof: func(task string) { a.say("proving the task %s", task) },
	}
}

func (a *app) host(lab *notebook.Lab, planned experiments.Experiment) (*machine.Host, error) {
	return machine.NewHost(lab, planned, func(notice string) { a.say("%s", notice) })
}
