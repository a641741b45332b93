package grading

import (
	"context"
	"errors"

	"github.com/nightlab-dev/nightlab/activities/blame"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// unstoredName stands in a ticket's results for the checks that could not run.
const unstoredName = "the agent's files"

// Ungradable handles an error that kept a ticket from being checked. If the agent caused it, it returns a failed ticket that
// ends the trial, and otherwise the error. The work's snapshot is the one that the ticket started from.
func Ungradable(ctx context.Context, host *environment.Host, work Work, failure error) (notebook.Ticket, error) {
	ticket := notebook.Ticket{Number: work.Ticket, Before: work.Snapshot, After: work.Snapshot, GradingRules: notebook.GradingRules}
	cause := blame.OfError(ctx, failure)
	switch setupFailure := SetupFailure(work.Ticket, failure); {
	case cause == blame.Unstorable:
		ticket.Outcome, ticket.Unstored = transcript.Stopped, true
		ticket.Checks = []notebook.CheckResult{{Name: unstoredName, Ticket: work.Ticket, Output: failure.Error()}}
	case setupFailure != nil:
		ticket.Outcome, ticket.Checks = transcript.Finished, setupFailure
	default:
		return ticket, failure
	}
	ctx, release := host.Share(ctx)
	defer release()
	party, err := blame.Find(ctx, cause, newGrader(host, work).setupSteps())
	if party != blame.Agent {
		return ticket, errors.Join(failure, err)
	}
	return ticket, nil
}

// setupSteps run a ticket's own setup on what the earlier tickets left.
func (g grader) setupSteps() blame.Steps {
	from := func(files func(context.Context) (filetree.ID, error)) blame.Step {
		return func(ctx context.Context) (blame.Cause, error) {
			before, err := files(ctx)
			if err == nil {
				_, err = g.simulate(ctx, before, false, nil)
			}
			return blame.OfCommand(ctx, err)
		}
	}
	steps := blame.Steps{Work: from(func(context.Context) (filetree.ID, error) { return g.Snapshot, nil })}
	if g.Task.Solved() >= g.Ticket-1 {
		steps.Solution = from(g.solveEarlier)
	}
	return steps
}

// SetupFailure returns the results of a ticket whose setup failed on the files that earlier
// tickets left, which ends the trial. For any other error it returns nil.
func SetupFailure(ticket int, err error) []notebook.CheckResult {
	if failure, ok := errors.AsType[*environment.CommandError](err); ok && failure.Key == environment.TicketSetup && ticket > 1 {
		return []notebook.CheckResult{{Name: environment.TicketSetup, Ticket: ticket, Output: failure.Error()}}
	}
	return nil
}

// NeverChecked reports whether a ticket came from Ungradable.
func NeverChecked(task tasks.Task, ticket notebook.Ticket) bool {
	return ticket.Unstored || task.Verifiers() > 0 && len(ticket.Checks) > 0 && ticket.Checks[0].Verdict == nil
}
