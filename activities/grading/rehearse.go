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
	host.Floor.RLock()
	defer host.Floor.RUnlock()
	g := newGrader(host, work)
	after, err = g.rehearse(ctx, work.Snapshot, solve, func(place *machine.Machine) error {
		ran, err := g.inPlace(place, "")(ctx)
		if err != nil {
			return err
		}
		live = g.results(ran)
		return ran.noVerdict()
	})
	return after, live, err
}

// rehearse calls whileLive, if it is set and the ticket is graded live, before the processes end.
func (g grader) rehearse(ctx context.Context, from filetree.ID, solve bool, whileLive func(*machine.Machine) error) (filetree.ID, error) {
	task, ticket := g.Task.At(g.Ticket), g.planned()
	if !solve && !ticket.IsLive() && len(ticket.Prepare) == 0 {
		return from, nil
	}
	place, err := g.host.Scratch(ctx, g.Origin, from, machine.AgentAccess(task))
	if err != nil {
		return "", err
	}
	defer place.Discard()
	if err = place.StartServices(ctx, task.Start); err == nil {
		err = place.RunSteps(ctx, machine.TicketSetup, ticket.Prepare...)
	}
	if err == nil && solve {
		err = agent.Solve(ctx, place, ticket)
	}
	if err != nil {
		return "", err
	}
	if !ticket.IsLive() {
		return place.Seal()
	}
	after, err := place.Keep()
	if err == nil && whileLive != nil {
		err = whileLive(place)
	}
	return after, err
}
