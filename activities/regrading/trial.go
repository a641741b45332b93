package regrading

import (
	"context"
	"errors"

	"github.com/nightlab-dev/nightlab/activities/grading"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/activities/trial"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// marking is one trial on its way from its old grade to its new one.
type marking struct {
	Job
	old, slot *notebook.Slot
	reusable  []notebook.Grade
	graded    []notebook.Ticket
	checked   bool // some check had to run
}

// trial grades a trial's work again. It gives no record for one that is then unfinished.
func (j Job) trial(ctx context.Context, id experiments.TrialID) (*notebook.Record, error) {
	old, oldErr := j.Stored.Slot(id)
	slot, err := j.draft.Slot(id)
	if err := errors.Join(oldErr, err, ctx.Err()); err != nil {
		return nil, err
	}
	if old.Key != slot.Key { // an oracle, whose solution changed
		return nil, nil
	}
	if record, err := slot.Record(); record != nil || err != nil {
		return record, err
	}
	m := &marking{Job: j, old: old, slot: slot}
	if err := m.tickets(ctx); err != nil {
		return nil, err
	}
	if m.checked {
		j.OnChecked(id)
	}
	return m.record()
}

// tickets goes on after those that an interrupted regrade stored.
func (m *marking) tickets(ctx context.Context) error {
	worked, err := m.old.Tickets()
	if err != nil {
		return err
	}
	if m.graded, err = m.slot.Tickets(); err != nil {
		return err
	}
	if !m.Rerun {
		if m.reusable, err = m.old.Grades(); err != nil {
			return err
		}
	}
	for _, ticket := range worked[min(len(m.graded), len(worked)):] {
		origin := machine.OriginOf(m.slot.Task, worked[0].Before)
		graded, err := m.checks(ctx, ticket, origin)
		if err != nil {
			return err
		}
		graded.Fill(&ticket)
		if err := m.review(ctx, &ticket, origin); err != nil {
			return err
		}
		if m.graded = append(m.graded, ticket); !m.DryRun {
			if err := m.slot.SaveTicket(ticket); err != nil {
				return err
			}
		}
	}
	return nil
}

// checks gives no results for a ticket after the one that now fails.
func (m *marking) checks(ctx context.Context, ticket notebook.Ticket, origin workspace.Origin) (grading.Graded, error) {
	task := m.slot.Task
	if grading.Of(task, m.graded).Complete {
		return grading.Graded{Checks: []notebook.CheckResult{}}, nil
	}
	if grading.NeverChecked(task, ticket) {
		return grading.Graded{Checks: ticket.Checks}, nil
	}
	stored, found := grading.Recall(task, ticket.Number, m.reusable)
	if found && stored.GradingRules == notebook.GradingRules {
		return grading.Graded{Checks: stored.Checks, Tooling: stored.Tooling}, nil
	}
	live := task.Tickets[ticket.Number-1].IsLive()
	if live && !found {
		return grading.Graded{}, refuseLive(task)
	}
	host, err := m.Inspection.NewHost()
	if err != nil {
		return grading.Graded{}, err
	}
	m.checked = true
	work := grading.Work{Task: task, Ticket: ticket.Number, Origin: origin, Snapshot: ticket.After}
	if live {
		return grading.KeepEarned(ctx, host, work, stored.Checks)
	}
	return grading.Check(ctx, host, work)
}

func (m *marking) review(ctx context.Context, ticket *notebook.Ticket, origin workspace.Origin) error {
	conversation, err := m.slot.Transcript(ticket.Number)
	if err != nil {
		return err
	}
	if m.Rerun || m.old.Task.Test != m.slot.Task.Test {
		ticket.Suite = nil
	}
	var host *machine.Host
	if grading.SuiteDue(m.slot.Task, *ticket) {
		if host, err = m.Inspection.NewHost(); err != nil {
			return err
		}
	}
	return grading.NewReview(host, m.slot, origin, m.graded).Ticket(ctx, ticket, conversation)
}

// record leaves an invalid trial invalid, unless its graded tickets now decide it.
func (m *marking) record() (*notebook.Record, error) {
	was, err := m.old.Record()
	if err != nil {
		return nil, err
	}
	wasInvalid := was != nil && was.Score == nil
	if !wasInvalid && !grading.Of(m.slot.Task, m.graded).Complete {
		return nil, nil
	}
	used, err := m.old.Measures()
	if err != nil {
		return nil, err
	}
	var cause string
	if wasInvalid {
		cause = was.Cause
	}
	record, err := trial.RecordOf(m.slot, m.graded, used, cause)
	if was != nil {
		record.Sandbox, record.Ended = was.Sandbox, was.Ended
	}
	if err != nil || m.DryRun {
		return &record, err
	}
	return &record, m.slot.Save(&record)
}
