package trial

import (
	"cmp"
	"context"
	"errors"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/grading"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// ticket is one ticket being worked.
type ticket struct {
	*Runner
	slot    *notebook.Slot
	number  int
	meter   Meter
	origin  workspace.Origin
	before  filetree.ID
	spent   float64 // on the trial's earlier tickets
	journal *transcript.Journal
	swap    agent.InstructionSwap
	booted  []string // of a live ticket, the processes that any new sandbox would have
}

// work takes the ticket after the graded ones from wherever it stands to its grade.
func (r *Runner) work(ctx context.Context, job Job, graded []notebook.Ticket) (result notebook.Ticket, err error) {
	slot := job.Slot
	whole, err := inherit(slot, graded)
	if err != nil {
		return result, err
	}
	if whole != nil {
		return *whole, nil
	}
	t := &ticket{Runner: r, slot: slot, meter: job.Meter, number: len(graded) + 1}
	if err := t.findStart(ctx, graded); err != nil {
		return result, err
	}
	if t.journal, err = slot.OpenJournal(t.number); err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, t.journal.Close()) }()
	if err := t.countRestart(job); err != nil {
		return result, err
	}
	t.meter.Resumed(len(t.journal.Transcript().Turns))

	done := t.journal.Transcript()
	for done.Outcome == "" || done.Snapshot == "" {
		if err := t.drive(ctx); err != nil {
			return t.endEarly(ctx, err)
		}
	}
	checked, err := t.grade(ctx, done.Snapshot)
	if err != nil {
		return result, err
	}
	result = notebook.Ticket{
		Number: t.number, Outcome: done.Outcome, Measures: done.Measures(),
		Before: t.before, After: done.Snapshot, Fork: notebook.ForkAt(graded, done), Agent: done.Program.Version,
		RulesFired: distinct(done.RulesFired()), Delivered: distinct(done.Delivered()), Docs: t.docsDelivered(),
	}
	checked.Fill(&result)
	result.Served = notebook.ServedIn(t.arm().Model, done.Turns)
	t.noteUses(&result, done)
	if result.Readied, err = t.readied(func() (filetree.ID, error) { return t.before, nil }); err != nil {
		return result, err
	}
	if result.Refused, err = slot.Refusals(t.number); err != nil {
		return result, err
	}
	err = grading.NewReview(r.Host, slot, t.origin, graded).Ticket(ctx, &result, done)
	return result, err
}

// grade gives the results for the ticket's last snapshot.
func (t *ticket) grade(ctx context.Context, snapshot filetree.ID) (grading.Graded, error) {
	if !t.planned().IsLive() {
		return grading.Check(ctx, t.Host, t.workAt(snapshot))
	}
	memo, key := t.verdictOf(snapshot)
	stored, err := memo.Get(key, func() (liveVerdict, error) { // the agent left nothing running
		graded, err := grading.Check(ctx, t.Host, t.workAt(snapshot))
		return liveVerdict{Graded: graded}, err
	})
	if stored.Fault != nil {
		return grading.Graded{}, stored.Fault
	}
	return stored.Graded, err
}

// endEarly gives the ticket that ends the trial, if the agent caused the error.
func (t *ticket) endEarly(ctx context.Context, failure error) (notebook.Ticket, error) {
	result, err := grading.Ungradable(ctx, t.Host, t.workAt(t.before), failure)
	if err != nil {
		return result, err
	}
	done := t.journal.Transcript()
	if result.Unstored && done.Outcome == "" {
		err = t.journal.End(result.Outcome, 0) // arms that follow this one end with it
	}
	result.Outcome, result.Measures = cmp.Or(done.Outcome, result.Outcome), done.Measures()
	return result, errors.Join(err, t.Host.Clear(t.environmentName()))
}

// findStart sets the files and the spend that the ticket starts from.
func (t *ticket) findStart(ctx context.Context, graded []notebook.Ticket) (err error) {
	if t.origin, err = t.Host.OriginAfter(ctx, t.slot.Task, graded); err != nil {
		return err
	}
	t.before = t.origin.Prepared
	for _, earlier := range graded {
		t.before = earlier.After
		if earlier.Cost != nil {
			t.spent += *earlier.Cost
		}
	}
	return nil
}

func (t *ticket) planned() tasks.Ticket { return t.slot.Task.Tickets[t.number-1] }

func (t *ticket) workAt(snapshot filetree.ID) grading.Work {
	return grading.Work{Task: t.slot.Task, Ticket: t.number, Origin: t.origin, Snapshot: snapshot}
}

// arm is the trial's arm as it is on this ticket.
func (t *ticket) arm() experiments.Arm { return t.slot.Arm.At(t.number) }
