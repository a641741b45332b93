package regrading

import (
	"context"
	"errors"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/grading"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/activities/trial"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// trialRegrade is the regrade of one trial.
type trialRegrade struct {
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
	r := &trialRegrade{Job: j, old: old, slot: slot}
	if err := r.tickets(ctx); err != nil {
		return nil, err
	}
	if r.checked {
		j.OnChecked(id)
	}
	return r.record()
}

// tickets regrades the trial's tickets, skipping those that an interrupted regrade already stored.
func (r *trialRegrade) tickets(ctx context.Context) error {
	worked, err := r.old.Tickets()
	if err != nil {
		return err
	}
	if r.graded, err = r.slot.Tickets(); err != nil {
		return err
	}
	if !r.Rerun {
		if r.reusable, err = r.old.Grades(); err != nil {
			return err
		}
	}
	for _, ticket := range worked[min(len(r.graded), len(worked)):] {
		origin := environment.OriginOf(r.slot.Task, worked[0].Before)
		graded, err := r.checks(ctx, ticket, origin)
		if err != nil {
			return err
		}
		graded.Fill(&ticket)
		if err := r.review(ctx, &ticket, origin); err != nil {
			return err
		}
		r.graded = append(r.graded, ticket)
		if !r.DryRun {
			if err := r.slot.SaveTicket(ticket); err != nil {
				return err
			}
		}
	}
	return nil
}

// checks grades one ticket, reusing stored results if it can. Tickets after one that now fails get no results.
func (r *trialRegrade) checks(ctx context.Context, ticket notebook.Ticket, origin workspace.Origin) (grading.Graded, error) {
	task := r.slot.Task
	if grading.Of(task, r.graded).Complete {
		return grading.Graded{Checks: []notebook.CheckResult{}}, nil
	}
	if grading.NeverChecked(task, ticket) {
		return grading.Graded{Checks: ticket.Checks}, nil
	}
	stored, found := grading.Recall(task, ticket.Number, r.reusable)
	if found && stored.GradingRules == notebook.GradingRules {
		return grading.Graded{Checks: stored.Checks, Tooling: stored.Tooling}, nil
	}
	live := task.Tickets[ticket.Number-1].IsLive()
	if live && !found {
		return grading.Graded{}, refuseLive(task)
	}
	host, err := r.Inspection.NewHost()
	if err != nil {
		return grading.Graded{}, err
	}
	r.checked = true
	work := grading.Work{Task: task, Ticket: ticket.Number, Origin: origin, Snapshot: ticket.After}
	if live {
		return grading.KeepEarned(ctx, host, work, stored.Checks)
	}
	return grading.Check(ctx, host, work)
}

func (r *trialRegrade) review(ctx context.Context, ticket *notebook.Ticket, origin workspace.Origin) error {
	conversation, err := r.slot.Transcript(ticket.Number)
	if err != nil {
		return err
	}
	if r.Rerun || r.old.Task.Test != r.slot.Task.Test {
		ticket.Suite = nil
	}
	var host *environment.Host
	if grading.SuiteDue(r.slot.Task, *ticket) {
		if host, err = r.Inspection.NewHost(); err != nil {
			return err
		}
	}
	return grading.NewReview(host, r.slot, origin, r.graded).Ticket(ctx, ticket, conversation)
}

// record leaves an invalid trial invalid, unless its graded tickets now decide it.
func (r *trialRegrade) record() (*notebook.Record, error) {
	was, err := r.old.Record()
	if err != nil {
		return nil, err
	}
	wasInvalid := was != nil && was.Score == nil
	if !wasInvalid && !grading.Of(r.slot.Task, r.graded).Complete {
		return nil, nil
	}
	used, err := r.old.Measures()
	if err != nil {
		return nil, err
	}
	var cause string
	if wasInvalid {
		cause = was.Cause
	}
	record, err := trial.RecordOf(r.slot, r.graded, used, cause)
	if was != nil {
		record.Sandbox, record.Ended = was.Sandbox, was.Ended
	}
	if err != nil || r.DryRun {
		return &record, err
	}
	return &record, r.slot.Save(&record)
}
