package grading

import (
	"context"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Rehearse works a ticket from the work's snapshot, in a sandbox of its own as an
// agent would: by its solution, or else by doing nothing. It gives what is left,
// and the results if the ticket is graded live.
func Rehearse(ctx context.Context, host *machine.Host, work Work, solve bool) (after filetree.ID, live []notebook.CheckResult, err error) {
	task, ticket := work.Task.At(work.Ticket), work.Task.Tickets[work.Ticket-1]
	if !solve && !ticket.IsLive() && len(ticket.Prepare) == 0 {
		return work.Snapshot, nil, nil
	}
	host.Floor.RLock()
	defer host.Floor.RUnlock()
	place, err := host.Scratch(ctx, work.Origin, work.Snapshot, machine.AgentAccess(task))
	if err != nil {
		return "", nil, err
	}
	defer place.Discard()
	if err = place.StartServices(ctx, task.Start); err == nil {
		err = place.RunSteps(ctx, machine.TicketSetup, ticket.Prepare...)
	}
	if err == nil && solve {
		err = agent.Solve(ctx, place, ticket)
	}
	if err != nil {
		return "", nil, err
	}
	if !ticket.IsLive() {
		after, err = place.Seal()
		return after, nil, err
	}
	if after, err = place.Keep(); err == nil {
		live, err = VerifyLive(ctx, place, work)
	}
	return after, live, err
}
