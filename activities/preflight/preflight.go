// Package preflight finds what would waste a night, before anything is spent.
package preflight

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// Inspection is an experiment, and what it takes to try it out.
type Inspection struct {
	Lab        *notebook.Lab
	Experiment experiments.Experiment
	File       *experiments.File // gives findings their lines; nil for a stored plan
	Gateway    *gateway.Gateway
	NewHost    func() (*machine.Host, error)
	// OnProof is told when a task's proof begins, which may take long.
	OnProof func(task string)
}

// depth is how closely tasks are examined.
type depth int

const (
	prepareOnly depth = iota // programs, setup and services
	once                     // also the proofs and verify commands that the lab does not remember
	afresh                   // also those that it does, and leaks
)

// Check examines everything afresh, and goes on after a failure. It holds a short
// conversation with each model. An error means only that ctx ended.
func (i Inspection) Check(ctx context.Context) (Report, error) {
	var models []Finding
	asked := make(chan struct{})
	go func() {
		defer close(asked)
		models = i.models(ctx, i.converse)
	}()
	_, tasks, err := i.tasks(ctx, afresh, i.embeddings)
	if err != nil {
		tasks = []Finding{{Status: Fail, Kind: Sandbox, Message: err.Error()}}
	}
	<-asked
	findings := i.located(slices.Concat(tasks, models, compareArms(i.Experiment.Arms)))
	return Report{Experiment: i.Experiment.Name, OK: !slices.ContainsFunc(findings, Finding.failed), Findings: findings}, ctx.Err()
}

// Clearance is what a run may start with.
type Clearance struct {
	Host     *machine.Host
	Unproven []string
	Warnings []Finding
}

// BeforeRun makes sure that a run can start, without calling a model. What the
// user must mend is a bad-input error.
func (i Inspection) BeforeRun(ctx context.Context, skipProofs bool) (cleared Clearance, err error) {
	var findings []Finding
	// A model that cannot be reached should not wait for an hour of setup to be told.
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return i.refusal(i.models(ctx, i.probe)) })
	group.Go(func() (err error) {
		cleared.Host, findings, err = i.tasks(ctx, depthFor(skipProofs), i.embeddings)
		return err
	})
	if err := group.Wait(); err != nil {
		return cleared, err
	}
	for _, finding := range i.located(findings) {
		if finding.Kind == Unproven {
			cleared.Unproven = append(cleared.Unproven, finding.Task)
		} else if finding.Tolerated {
			cleared.Warnings = append(cleared.Warnings, finding)
		}
	}
	return cleared, i.refusal(findings)
}

// OnThisMachine is BeforeRun for a worker that joins a run. It leaves the models
// alone, since an outage by then is to be waited out.
func (i Inspection) OnThisMachine(ctx context.Context, skipProofs bool) error {
	_, findings, err := i.tasks(ctx, depthFor(skipProofs), func(context.Context) []Finding { return nil })
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(findings, Finding.stopsRun); at >= 0 {
		return badinput.Errorf("%s", findings[at])
	}
	return nil
}

func depthFor(skipProofs bool) depth {
	if skipProofs {
		return prepareOnly
	}
	return once
}

// refusal words the findings that stop a run, if there are any.
func (i Inspection) refusal(findings []Finding) error {
	var paragraphs, unfit []string
	for _, finding := range i.located(findings) {
		if !finding.stopsRun() {
			continue
		}
		paragraphs = append(paragraphs, finding.String())
		if finding.Kind.skippable() {
			unfit = append(unfit, finding.Task)
		}
	}
	if len(unfit) > 0 {
		paragraphs = append(paragraphs, "Nothing was spent. To go on, do one of these:\n"+
			"  mend it, and run again\n"+
			`  leave the task out, with where: 'name not in ["`+strings.Join(slices.Compact(unfit), `", "`)+`"]' in the experiment file`+"\n"+
			"  run it as it is, with --no-check")
	}
	if len(paragraphs) == 0 {
		return nil
	}
	return badinput.Errorf("%s", strings.Join(paragraphs, "\n\n"))
}
