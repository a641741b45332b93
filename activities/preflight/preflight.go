// Package preflight tries an experiment's tasks, agents and models before anything is spent, to find what would waste a run.
package preflight

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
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
	// OnChecked, if set, is told when a task has been examined to the end, whatever was found.
	OnChecked func(task string)
}

// depth is how closely tasks are examined.
type depth int

const (
	prepareOnly depth = iota // programs, setup and services
	reuseStored              // also the proofs and verify commands that have no stored result
	full                     // also those that have one, and the search for leaks
)

// Check examines everything again, ignoring stored results, and carries on after a failure. It holds a short
// conversation with each model. An error means only that ctx ended; the report then holds what was found until then.
func (i Inspection) Check(ctx context.Context) (Report, error) {
	var models []Finding
	var asking sync.WaitGroup
	asking.Go(func() { models = i.smokeTestModels(ctx) })

	var mu sync.Mutex
	unchecked, tell := i.Experiment.TaskNames(), i.OnChecked
	i.OnChecked = func(task string) {
		mu.Lock()
		defer mu.Unlock()
		unchecked = slices.DeleteFunc(unchecked, func(name string) bool { return name == task })
		if tell != nil {
			tell(task)
		}
	}
	_, tasks, err := i.tasks(ctx, full, i.embeddings)
	if err != nil && ctx.Err() == nil {
		tasks = []Finding{{Status: Fail, Kind: Sandbox, Message: err.Error()}}
	}
	asking.Wait()

	report := Report{Experiment: i.Experiment.Name, Findings: lists.OrEmpty(i.located(slices.Concat(tasks, models, compareArms(i.Experiment))))}
	if err := ctx.Err(); err != nil {
		report.Incomplete, report.Unchecked = true, unchecked
		return report, err
	}
	report.OK = !slices.ContainsFunc(report.Findings, Finding.failed)
	return report, nil
}

// smokeTestModels has no finding for a model whose test was interrupted.
func (i Inspection) smokeTestModels(ctx context.Context) []Finding {
	interrupted := errors.New("interrupted")
	findings := i.models(ctx, func(ctx context.Context, group armGroup) (string, error) {
		message, err := i.smokeTestModel(ctx, group)
		if err != nil && ctx.Err() != nil {
			err = interrupted
		}
		return message, err
	})
	return slices.DeleteFunc(findings, func(finding Finding) bool { return finding.Message == interrupted.Error() })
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
	ready.Warnings = mergeRepeats(ready.Warnings)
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
	blocking := i.located(lists.Filter(findings, Finding.stopsRun))
	paragraphs := lists.Map(mergeRepeats(blocking), Finding.String)
	var unfit []string
	for _, finding := range blocking {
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
