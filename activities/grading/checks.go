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

func (d due) hasReport() bool { return d.Report != "" }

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
	if work.Task.Tickets[work.Ticket-1].Verifier != nil {
		return verifyCopy(ctx, host, work)
	}
	solution, err := solutionRosters(ctx, host, work)
	if err != nil {
		return nil, err
	}
	results := []notebook.CheckResult{}
	err = runDue(ctx, host, work, func(check due, suite suiteRun) error {
		own := []notebook.CheckResult{{
			Name: check.Name, Ticket: check.ticket, Weight: check.Weight,
			Passed: suite.broken == "", TimedOut: suite.timedOut, Seconds: suite.seconds, Output: suite.output,
		}}
		if check.hasReport() {
			own = perTest(check, rosterOf(check, solution), suite)
		}
		results = append(results, own...)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// runDue runs the checks in order on one copy, and hands take what came of each.
func runDue(ctx context.Context, host *machine.Host, work Work, take func(due, suiteRun) error) error {
	checks := dueAfter(work.Task, work.Ticket)
	if len(checks) == 0 {
		return nil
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
		return err
	}
	defer copied.Discard()
	broken, err := start(ctx, host, copied, work)
	if err != nil {
		return err
	}
	for _, check := range checks {
		suite := suiteRun{broken: "the services did not start", output: broken}
		if broken == "" {
			suite, err = run(ctx, copied, check)
		}
		if err == nil {
			err = take(check, suite)
		}
		if err != nil {
			return fmt.Errorf("check %s: %w", check.Name, err)
		}
	}
	return nil
}

// start readies the copy. If the services start on the untouched workspace but
// not on this one, the agent broke them, and start says how.
func start(ctx context.Context, host *machine.Host, copied *machine.Machine, work Work) (broken string, err error) {
	if err := copied.Restore(work.Task.Restore); err != nil {
		return "", fmt.Errorf("restoring files before the checks: %w", err)
	}
	if err := copied.Start(ctx, machine.ChecksAccess(work.Task.At(work.Ticket))); err != nil {
		return "", err
	}
	err = copied.StartServices(ctx, work.Task.Start)
	if failure := new(machine.CommandError); errors.As(err, &failure) {
		return failure.Error(), errors.Join(copied.Stop(), startsUntouched(ctx, host, work))
	}
	return "", err
}

func startsUntouched(ctx context.Context, host *machine.Host, work Work) error {
	untouched, err := host.Scratch(ctx, work.Origin, work.Origin.Prepared, machine.ChecksAccess(work.Task.At(work.Ticket)))
	if err != nil {
		return err
	}
	defer untouched.Discard()
	return untouched.StartServices(ctx, work.Task.Start)
}

func run(ctx context.Context, copied *machine.Machine, check due) (suiteRun, error) {
	if check.hasReport() {
		return runReporting(ctx, copied, check.Check)
	}
	began := time.Now()
	ran, err := copied.Run(ctx, sandbox.Command{Script: check.Run, Timeout: check.Timeout})
	suite := suiteRun{output: ran.Output, timedOut: ran.TimedOut, seconds: time.Since(began).Seconds()}
	if ran.ExitCode != 0 || ran.TimedOut {
		suite.broken = "the command failed"
	}
	return suite, err
}
