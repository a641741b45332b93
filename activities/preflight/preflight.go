// Package preflight finds what would waste a night, before anything is spent.
package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
)

// ModelError is a fault in how an arm reaches its model.
type ModelError struct {
	Arm string
	Err error
}

func (e *ModelError) Error() string { return fmt.Sprintf("arm %s: %v", e.Arm, e.Err) }

// TaskError is a fault in one key of a task.
type TaskError struct {
	Task string
	Key  string
	Err  error
}

func (e *TaskError) Error() string { return fmt.Sprintf("task %s: %v", e.Task, e.Err) }

// Models makes sure that every arm's server answers. It calls no model.
func Models(ctx context.Context, models *gateway.Gateway, arms []experiments.Arm) error {
	for _, arm := range arms {
		if arm.Model.API == "" {
			continue
		}
		if err := models.Probe(ctx, arm.Model); err != nil {
			return &ModelError{Arm: arm.Name, Err: err}
		}
	}
	return nil
}

// Tasks makes sure that every task has its programs, its setup done and
// services that start.
func Tasks(ctx context.Context, host *machine.Host, experiment experiments.Experiment) error {
	if err := programs(ctx, host, experiment.Tasks); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(experiment.Concurrency)
	for _, task := range experiment.Tasks {
		group.Go(func() error { return prepare(ctx, host, task) })
	}
	return group.Wait()
}

func programs(ctx context.Context, host *machine.Host, all []tasks.Task) error {
	var required []string
	for _, task := range all {
		required = append(required, task.Requires...)
	}
	slices.Sort(required)
	missing, err := host.Missing(ctx, slices.Compact(required))
	if err != nil || len(missing) == 0 {
		return err
	}
	needy := all[slices.IndexFunc(all, func(task tasks.Task) bool { return slices.Contains(task.Requires, missing[0]) })]
	return &TaskError{Task: needy.Name, Key: "requires", Err: fmt.Errorf(
		"the sandbox has no %s; install it, or see what hides it with `nightlab doctor %[1]s`", missing[0])}
}

func prepare(ctx context.Context, host *machine.Host, task tasks.Task) error {
	origin, err := host.Prepare(ctx, task)
	if err == nil {
		err = host.TryServices(ctx, task, origin)
	}
	if failure := new(machine.CommandError); errors.As(err, &failure) {
		return &TaskError{Task: task.Name, Key: failure.Key, Err: failure}
	}
	return err
}
