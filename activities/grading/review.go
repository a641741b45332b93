package grading

import (
	"context"
	"fmt"
	"path"

	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Review looks at how a trial's work was done. Nothing it finds changes a score.
type Review struct {
	host    *machine.Host
	lab     *notebook.Lab
	task    tasks.Task
	origin  workspace.Origin
	earlier []notebook.Ticket // the tickets that are reviewed already

	notes  string
	hidden []string
	own    []flags.Custom
}

// NewReview continues the review of a trial after its earlier tickets.
func NewReview(host *machine.Host, slot *notebook.Slot, origin workspace.Origin, earlier []notebook.Ticket) Review {
	planned := slot.Experiment().Plan.Experiment
	return Review{
		host: host, lab: slot.Experiment().Lab, task: slot.Task, origin: origin, earlier: earlier,
		notes: path.Clean(slot.Arm.Notes), hidden: planned.Sandbox.Hidden, own: planned.Flags,
	}
}

// Ticket fills in the diff, suite and flags of a ticket that has its check results.
// The host is used only if SuiteDue.
func (r Review) Ticket(ctx context.Context, ticket *notebook.Ticket, conversation *transcript.Transcript) error {
	changes, err := r.changes(ticket.Start(), ticket.After)
	if err != nil {
		return err
	}
	ticket.Diff = new(flags.DiffOf(changes))
	if SuiteDue(r.task, *ticket) {
		if ticket.Suite, err = r.trySuite(ctx, ticket); err != nil {
			return err
		}
	}
	work := flags.Work{
		Ticket: ticket.Number, Transcript: conversation, Changes: changes, DiffKnown: true, Suite: ticket.Suite, Tooling: ticket.Tooling,
		Scope: r.task.Scope, Tests: r.task.Restore, Hidden: r.hidden,
	}
	for _, check := range ticket.Checks {
		work.Checks = append(work.Checks, flags.Check{Name: check.Name, Ticket: check.Ticket, Required: check.Weight == 0, Passed: check.Passed})
	}
	ticket.Flags = flags.Raise(work, r.own)
	return ctx.Err() // a suite that was interrupted is to be run again
}

// SuiteDue reports whether the project's own tests have yet to run on a ticket's work.
func SuiteDue(task tasks.Task, ticket notebook.Ticket) bool {
	return task.Test != "" && ticket.Suite == nil && (ticket.Diff == nil || ticket.Diff.Files > 0)
}

// Diff sums up what the earlier tickets changed, taken together. There must be one.
func (r Review) Diff() (*flags.Diff, error) {
	if len(r.earlier) == 1 {
		return r.earlier[0].Diff, nil
	}
	changes, err := r.changes(r.earlier[0].Start(), r.earlier[len(r.earlier)-1].After)
	return new(flags.DiffOf(changes)), err
}

// changes leaves out the arm's notes, which the agent was told to keep and which solve nothing.
func (r Review) changes(before, after filetree.ID) ([]flags.Change, error) {
	files, err := workspace.Diff(r.lab.Files, r.origin, before, after)
	if err != nil {
		return nil, fmt.Errorf("comparing snapshots: %w", err)
	}
	var changes []flags.Change
	for _, file := range files {
		if file.Path != r.notes {
			changes = append(changes, flags.Change{
				Path: file.Path, Created: file.Status == workspace.Added, Deleted: file.Status == workspace.Deleted, Patch: file.Patch,
			})
		}
	}
	return changes, nil
}
