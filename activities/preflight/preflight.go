// Package preflight tries an experiment's tasks, agents and models before anything is spent, to find what would waste a run.
package preflight

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/gateway"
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
	NewHost    func() (*environment.Host, error)
	// OnProof is told when a task's proof begins, which may take long.
	OnProof func(task string)
}

// depth is how closely tasks are examined.
type depth int

const (
	prepareOnly depth = iota // programs, setup and services
	reuseStored              // also the proofs and verify commands that have no stored result
	full                     // also those that have one, and the search for leaks
)

// Check examines everything again, ignoring stored results, and carries on after a failure. It holds
// a short conversation with each model. An error means only that ctx ended.
func (i Inspection) Check(ctx context.Context) (Report, error) {
	var models []Finding
	asked := make(chan struct{})
	go func() {
		defer close(asked)
		models = i.models(ctx, i.smokeTestModel)
	}()
	_, tasks, err := i.tasks(ctx, full, i.embeddings)
	if err != nil {
		tasks = []Finding{{Status: Fail, Kind: Sandbox, Message: err.Error()}}
	}
	<-asked
	findings := i.located(slices.Concat(tasks, models, compareArms(i.Experiment.Arms)))
	return Report{Experiment: i.Experiment.Name, OK: !slices.ContainsFunc(findings, Finding.failed), Findings: findings}, ctx.Err()
}

// Ready is what a run needs from a preflight that passed.
type Ready struct {
	Host     *environment.Host
	Unproven []string
	Warnings []Finding
}

// BeforeRun makes sure that a run can start, without calling a model. Anything that the user must fix is a bad-input error.
func (i Inspection) BeforeRun(ctx context.Context, skipProofs bool) (ready Ready, err error) {
	var findings []Finding
	// Probe the models alongside the tasks, so that a bad model is reported without waiting for a long setup.
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return i.blockingError(i.models(ctx, i.probe)) })
	group.Go(func() (err error) {
		ready.Host, findings, err = i.tasks(ctx, depthFor(skipProofs), i.embeddings)
		return err
	})
	if err := group.Wait(); err != nil {
		return ready, err
	}
	for _, finding := range i.located(findings) {
		if finding.Kind == Unproven {
			ready.Unproven = append(ready.Unproven, finding.Task)
		} else if finding.Tolerated {
			ready.Warnings = append(ready.Warnings, finding)
		}
	}
	return ready, i.blockingError(findings)
}

// OnThisMachine is BeforeRun for a worker that joins a run. It does not probe the models,
// since a running experiment waits out an outage.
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
	return reuseStored
}

// blockingError returns an error that lists the findings that stop a run, or nil if there are none.
func (i Inspection) blockingError(findings []Finding) error {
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
