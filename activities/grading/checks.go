// Package grading runs a task's checks and turns their results into a score.
package grading

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Work is a snapshot taken after a ticket.
type Work struct {
	Task     tasks.Task
	Ticket   int
	Origin   workspace.Origin
	Snapshot filetree.ID
}

// due is a check that holds after some ticket.
type due struct {
	tasks.Check
	ticket int // the ticket that introduced it
}

// dueAfter lists a ticket's own checks, and earlier ones that have not ended.
func dueAfter(task tasks.Task, ticket int) []due {
	var checks []due
	for i, earlier := range task.Tickets[:ticket] {
		for _, check := range earlier.Checks {
			if check.Until == 0 || ticket <= check.Until {
				checks = append(checks, due{Check: check, ticket: i + 1})
			}
		}
	}
	return checks
}

// Check runs the checks that are due, on a throwaway copy of the work. A failed
// check is a result; an error means that there is no verdict.
func Check(ctx context.Context, host *machine.Host, work Work) ([]notebook.CheckResult, error) {
	checks := dueAfter(work.Task, work.Ticket)
	results := make([]notebook.CheckResult, len(checks))
	if len(checks) == 0 {
		return results, nil
	}
	if slices.ContainsFunc(checks, func(check due) bool { return check.Exclusive }) {
		host.Floor.Lock()
		defer host.Floor.Unlock()
	} else {
		host.Floor.RLock()
		defer host.Floor.RUnlock()
	}
	copied, err := host.Create(host.ScratchName(), work.Origin, work.Snapshot)
	if err != nil {
		return nil, err
	}
	defer copied.Discard()
	broken, err := start(ctx, host, copied, work)
	if err != nil {
		return nil, err
	}
	for i, check := range checks {
		results[i] = notebook.CheckResult{Name: check.Name, Ticket: check.ticket, Weight: check.Weight, Output: broken}
		if broken == "" {
			if err := run(ctx, copied, check.Check, &results[i]); err != nil {
				return nil, fmt.Errorf("check %s: %w", check.Name, err)
			}
		}
		if !results[i].Passed {
			if err := host.DiskFull(); err != nil {
				return nil, err
			}
		}
	}
	return results, nil
}

// start readies the copy. If the services start on the untouched workspace but
// not on this one, the agent broke them, and start says how.
func start(ctx context.Context, host *machine.Host, copied *machine.Machine, work Work) (broken string, err error) {
	if err := copied.Restore(work.Task.Restore); err != nil {
		return "", fmt.Errorf("restoring files before the checks: %w", err)
	}
	if err := copied.Start(ctx, machine.Access{Checks: work.Task.CheckFiles}); err != nil {
		return "", err
	}
	err = copied.StartServices(ctx, work.Task.Start)
	if failure := new(machine.CommandError); errors.As(err, &failure) {
		return failure.Error(), errors.Join(copied.Stop(), host.TryServices(ctx, work.Task, work.Origin))
	}
	return "", err
}

func run(ctx context.Context, copied *machine.Machine, check tasks.Check, result *notebook.CheckResult) error {
	began := time.Now()
	ran, err := copied.Run(ctx, sandbox.Command{Script: check.Run, Timeout: check.Timeout})
	result.Passed, result.TimedOut, result.Output = ran.ExitCode == 0 && !ran.TimedOut, ran.TimedOut, ran.Output
	result.Seconds = time.Since(began).Seconds()
	return err
}
