package grading

import (
	"context"
	"errors"

	"github.com/nightlab-dev/nightlab/activities/blame"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// unstoredName stands in a ticket's results for the checks that could not run.
const unstoredName = "the agent's files"

// Ungradable takes an error that kept a ticket from its checks. If the agent
// caused it, it gives the ticket that ends the trial, and otherwise the error.
// The work's snapshot is the one that the ticket started from.
func Ungradable(ctx context.Context, host *machine.Host, work Work, trouble error) (notebook.Ticket, error) {
	ticket := notebook.Ticket{Number: work.Ticket, Before: work.Snapshot, After: work.Snapshot, GradingRules: notebook.GradingRules}
	cause := blame.OfError(ctx, trouble)
	switch unready := Unready(work.Ticket, trouble); {
	case cause == blame.Unstorable:
		ticket.Outcome, ticket.Unstored = transcript.Stopped, true
		ticket.Checks = []notebook.CheckResult{{Name: unstoredName, Ticket: work.Ticket, Output: trouble.Error()}}
	case unready != nil:
		ticket.Outcome, ticket.Checks = transcript.Finished, unready
	default:
		return ticket, trouble
	}
	host.Floor.RLock()
	defer host.Floor.RUnlock()
	party, err := blame.Find(ctx, cause, newGrader(host, work).setupSteps())
	if party != blame.Agent {
		return ticket, errors.Join(trouble, err)
	}
	return ticket, nil
}

// setupSteps run a ticket's own setup on what the earlier tickets left.
func (g grader) setupSteps() blame.Steps {
	from := func(files func(context.Context) (filetree.ID, error)) blame.Step {
		return func(ctx context.Context) (blame.Cause, error) {
			before, err := files(ctx)
			if err == nil {
				_, err = g.rehearse(ctx, before, false, nil)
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

// Unready gives the results of a ticket whose own steps failed on what earlier
// tickets left, which ends the trial. For any other error it gives nil.
func Unready(ticket int, err error) []notebook.CheckResult {
	if failure, ok := errors.AsType[*machine.CommandError](err); ok && failure.Key == machine.TicketSetup && ticket > 1 {
		return []notebook.CheckResult{{Name: machine.TicketSetup, Ticket: ticket, Output: failure.Error()}}
	}
	return nil
}

// NeverChecked reports whether a ticket came from Ungradable.
func NeverChecked(task tasks.Task, ticket notebook.Ticket) bool {
	return ticket.Unstored || task.Verifiers() > 0 && len(ticket.Checks) > 0 && ticket.Checks[0].Verdict == nil
}
