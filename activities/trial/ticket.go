package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/grading"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// ticket is one ticket being worked.
type ticket struct {
	*Runner
	slot    *notebook.Slot
	number  int
	origin  workspace.Origin
	before  filetree.ID
	spent   float64 // on the trial's earlier tickets
	journal *transcript.Journal
}

// work takes the ticket after the graded ones from wherever it stands to its grade.
func (r *Runner) work(ctx context.Context, slot *notebook.Slot, graded []notebook.Ticket) (result notebook.Ticket, err error) {
	t := &ticket{Runner: r, slot: slot, number: len(graded) + 1}
	if err := t.follow(ctx, graded); err != nil {
		return result, err
	}
	if t.journal, err = slot.OpenJournal(t.number); err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, t.journal.Close()) }()
	meter := r.Ledger.begin(slot, t.number, len(t.journal.Transcript().Turns))
	defer meter.end()

	if done := t.journal.Transcript(); done.Outcome == "" || done.Snapshot == "" {
		if err := t.drive(ctx, meter); err != nil {
			return result, err
		}
	}
	done := t.journal.Transcript()
	checks, err := grading.Check(ctx, r.Host, grading.Work{Task: slot.Task, Ticket: t.number, Origin: t.origin, Snapshot: done.Snapshot})
	if err != nil {
		return result, err
	}
	result = notebook.Ticket{
		Number: t.number, Outcome: done.Outcome, Measures: done.Measures(),
		Before: t.before, After: done.Snapshot, Checks: checks,
		RulesFired: distinct(done.RulesFired()), Delivered: distinct(done.Delivered()),
	}
	err = grading.NewReview(r.Host, slot, t.origin, graded).Ticket(ctx, &result, done)
	return result, err
}

// follow sets where the ticket starts from.
func (t *ticket) follow(ctx context.Context, graded []notebook.Ticket) (err error) {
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

// drive runs the agent until the ticket ends, and stores what it left.
func (t *ticket) drive(ctx context.Context, meter meter) error {
	if t.journal.Transcript().Outcome == "" {
		if err := meter.Admit(); err != nil {
			return err
		}
	}
	t.Host.Floor.RLock()
	defer t.Host.Floor.RUnlock()
	place, err := t.machine()
	if err != nil {
		return err
	}
	defer func() { _ = place.Stop() }()

	if err := t.runAgent(ctx, place, meter); err != nil {
		// Whatever stopped the ticket, the next try may come after this boot.
		_ = place.Stop() // the sandbox's death may be that very error
		return errors.Join(err, t.store(place.Snapshot))
	}
	if err := errors.Join(t.Host.DiskFull(), t.store(place.Seal)); err != nil {
		return err
	}
	place.Discard()
	return nil
}

// machine picks up the workspace on disk, or else goes back to the last snapshot.
func (t *ticket) machine() (*machine.Machine, error) {
	name := filepath.Join(MachineFolder(t.slot.ID.Experiment), fmt.Sprintf("%s.%d", t.slot.Key, t.number))
	place, err := t.Host.Reopen(name, t.origin)
	if !errors.Is(err, fs.ErrNotExist) {
		return place, err
	}
	snapshot, err := t.journal.Rewind()
	if err != nil {
		return nil, err
	}
	return t.Host.Create(name, t.origin, cmp.Or(snapshot, t.before))
}

func (t *ticket) runAgent(ctx context.Context, place *machine.Machine, meter meter) error {
	if t.journal.Transcript().Outcome != "" {
		return nil
	}
	if err := place.Start(ctx, machine.Access{}); err != nil {
		return err
	}
	if err := t.startServices(ctx, place); err != nil {
		return err
	}
	planned := t.slot.Experiment().Plan.Experiment
	return agent.Work(ctx, agent.Job{
		Arm:     t.slot.Arm,
		Ticket:  t.slot.Task.Tickets[t.number-1],
		Gateway: t.Gateway,
		Machine: &desk{Machine: place, ticket: t, stored: time.Now()},
		Config: gateway.Config{
			Model:        t.slot.Arm.Model,
			Journal:      t.journal,
			Ticket:       t.number,
			Budget:       t.slot.Task.Budget,
			SpentBefore:  t.spent,
			Conversation: digest.Of(fmt.Sprint(planned.Seed, t.slot.ID, t.number)),
			Meter:        meter,
			Metered:      planned.Budget.Cost > 0,
		},
	})
}

// startServices leaves services that the agent's own work broke for the agent to mend.
func (t *ticket) startServices(ctx context.Context, place *machine.Machine) error {
	if len(t.slot.Task.Start) == 0 {
		return nil
	}
	err := place.StartServices(ctx, t.slot.Task.Start)
	if errors.As(err, new(*machine.CommandError)) {
		err = t.Host.TryServices(ctx, t.slot.Task, t.origin)
	}
	if err != nil {
		return err
	}
	// What the services wrote is not the first call's edit.
	_, err = place.Changes()
	return err
}

func (t *ticket) store(take func() (filetree.ID, error)) error {
	snapshot, err := take()
	if err != nil {
		return fmt.Errorf("storing the workspace: %w", err)
	}
	return t.journal.Snapshot(snapshot)
}

// Turns take a while, so a snapshot falls due well inside the minute that a reboot may cost.
const snapshotInterval = 30 * time.Second

// desk is the machine as the agent sees it.
type desk struct {
	*machine.Machine
	ticket *ticket
	stored time.Time
}

// Checkpoint runs between turns.
func (d *desk) Checkpoint() error {
	if err := d.GiveWay(); err != nil {
		return err
	}
	if time.Since(d.stored) < snapshotInterval {
		return nil
	}
	d.stored = time.Now()
	return d.ticket.store(d.Snapshot)
}
