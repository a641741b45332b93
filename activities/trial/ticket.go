package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/grading"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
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
	booted  []string // of a live ticket, the processes that any new sandbox would have
}

// work takes the ticket after the graded ones from wherever it stands to its grade.
func (r *Runner) work(ctx context.Context, slot *notebook.Slot, graded []notebook.Ticket) (result notebook.Ticket, err error) {
	whole, err := inherit(slot, graded)
	if err != nil {
		return result, err
	}
	if whole != nil {
		return *whole, nil
	}
	t := &ticket{Runner: r, slot: slot, number: len(graded) + 1}
	if err := t.follow(ctx, graded); err != nil {
		return result, err
	}
	if t.journal, err = slot.OpenJournal(t.number); err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, t.journal.Close()) }()
	if err := t.countRestart(); err != nil {
		return result, err
	}
	meter := r.Ledger.begin(slot, t.number, len(t.journal.Transcript().Turns))
	defer meter.end()

	done := t.journal.Transcript()
	for done.Outcome == "" || done.Snapshot == "" {
		err := t.drive(ctx, meter)
		if checks := grading.Unready(t.number, err); checks != nil {
			return notebook.Ticket{Number: t.number, Outcome: transcript.Finished, Measures: done.Measures(), Before: t.before, After: t.before, Checks: checks}, nil
		}
		if err != nil {
			return result, err
		}
	}
	checks, err := t.grade(ctx, done.Snapshot)
	if err != nil {
		return result, err
	}
	result = notebook.Ticket{
		Number: t.number, Outcome: done.Outcome, Measures: done.Measures(),
		Before: t.before, After: done.Snapshot, Checks: checks, Fork: notebook.ForkAt(graded, done), Agent: done.Program.Version,
		RulesFired: distinct(done.RulesFired()), Delivered: distinct(done.Delivered()), Docs: t.docsDelivered(),
	}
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

const mostRestarts = 10

// countRestart gives up on a ticket that gets no further on a cluster, where nothing
// else would: one that kills each worker, or whose work the bucket never takes.
func (t *ticket) countRestart() error {
	if !t.Ledger.shared() || !t.journal.Transcript().Started() {
		return nil
	}
	restarts, err := t.slot.CountRestart(t.Ledger.share.run, t.number, t.journal.TurnsKept())
	if err == nil && restarts > mostRestarts {
		err = fmt.Errorf("ticket %d was taken up %d times from the same snapshot, and got no further; the workers' logs say why", t.number, mostRestarts)
	}
	return err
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

// drive runs the agent until the ticket ends or forks, and stores what it left.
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
	if t.Ledger.shared() {
		defer place.Discard()
	}

	err = t.runAgent(ctx, place, meter)
	if parting, ok := errors.AsType[*gateway.Parting](err); ok {
		return t.fork(place, parting.Arms)
	}
	if err == nil && t.planned().IsLive() {
		return t.gradeLive(ctx, place)
	}
	if err != nil && (t.mustRestart() || lostTools(ctx, err) || t.restsOnProcesses(ctx, place)) {
		place.Discard()
		return err
	}
	if err != nil && t.journal.Transcript().Outcome != "" && t.equipped() {
		return err // a snapshot now would be graded with the arm's files in it
	}
	if err != nil {
		// Whatever stopped the ticket, the next try may come after this boot.
		_ = place.Stop() // the same signal may have ended the sandbox
		return errors.Join(err, t.store(place.Snapshot))
	}
	if err := errors.Join(t.Host.DiskFull(), t.store(place.Seal)); err != nil {
		return err
	}
	place.Discard()
	return nil
}

// lostTools reports whether the sandbox or a server died under the agent. The work then goes
// back to the last snapshot, since carrying on would show the model a call that failed through no fault of its own.
func lostTools(ctx context.Context, err error) bool {
	return errors.Is(err, agent.ErrServerDied) || errors.Is(err, sandbox.ErrEnded) && ctx.Err() == nil
}

// fork stores the workspace for the arms that leave, and gives it up, so that
// the control goes on from the same snapshot in the same way.
func (t *ticket) fork(place *machine.Machine, arms []string) error {
	if err := errors.Join(place.Stop(), t.Host.DiskFull()); err != nil {
		return err
	}
	snapshot, err := place.Snapshot()
	if err != nil {
		return fmt.Errorf("storing the workspace: %w", err)
	}
	if err := t.journal.Fork(arms, snapshot); err != nil {
		return err
	}
	place.Discard()
	return nil
}

// mustRestart reports whether the work so far belongs to something that cannot
// carry on: an outside agent's process, a solution script or the ticket's own steps.
// No snapshot of such work is stored.
func (t *ticket) mustRestart() bool {
	worker := t.slot.Arm.At(t.number).Agent
	scripted := worker == experiments.Oracle && t.planned().Solve != nil
	return (worker.Outside() || scripted || t.unprepared()) && t.journal.Transcript().Outcome == ""
}

// machine picks up the workspace on disk, or else goes back to the last snapshot.
func (t *ticket) machine() (*machine.Machine, error) {
	name := filepath.Join(MachineFolder(t.slot.ID.Experiment), fmt.Sprintf("%s.%d", t.slot.Key, t.number))
	if forks := len(t.journal.Transcript().Forks); forks > 0 {
		name += fmt.Sprint(".fork-", forks) // a crash may have left the files from before the fork
	}
	// On a cluster, another worker may have taken the ticket further since.
	if t.mustRestart() || t.planned().IsLive() || t.Ledger.shared() {
		if err := t.Host.Clear(name); err != nil {
			return nil, err
		}
	}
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
		return t.unequip(ctx, place, false)
	}
	if err := t.enlist(); err != nil {
		return err
	}
	planned, arm := t.slot.Experiment().Plan.Experiment, t.slot.Arm.At(t.number)
	search, err := t.openDocs(ctx, arm.Docs)
	if err != nil {
		return err
	}
	loan, err := agent.Lend(arm, t.Host.Kind(t.slot.Task))
	if err != nil {
		return err
	}
	access := loan.Access()
	task := t.slot.Task.At(t.number)
	access.Hosts, access.User = task.Network.Agent, task.Container.User
	access.OnRefusal = func(refusal notebook.Refusal) error { return t.slot.AddRefusal(t.number, refusal) }
	if err := place.Start(ctx, access); err != nil {
		return err
	}
	if err := t.startServices(ctx, place); err != nil {
		return err
	}
	if err := t.prepare(ctx, place); err != nil {
		return err
	}
	if err := t.kit(place).Install(ctx); err != nil {
		return err
	}
	err = agent.Work(ctx, agent.Job{
		Store:   t.Host.Lab().Files,
		Arm:     arm.Within(task.Budget),
		Ticket:  t.planned(),
		Gateway: t.Gateway,
		Search:  search,
		Loan:    loan,
		Machine: &desk{Machine: place, ticket: t, stored: time.Now(), outside: arm.Agent.Outside()},
		Config: gateway.Config{
			Model:        arm.Model,
			Journal:      t.journal,
			Ticket:       t.number,
			Budget:       task.Budget,
			SpentBefore:  t.spent,
			Conversation: conversationOf(t.slot, t.number, t.journal.Transcript()),
			Meter:        meter,
			Seat:         meter.seat(),
			Metered:      planned.Budget.Cost > 0,
		},
	})
	if err != nil {
		return err
	}
	return t.unequip(ctx, place, true)
}

// startServices leaves services that the agent's own work broke for the agent to mend.
func (t *ticket) startServices(ctx context.Context, place *machine.Machine) error {
	if len(t.slot.Task.Boot)+len(t.slot.Task.Start) == 0 {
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
	ticket  *ticket
	stored  time.Time
	outside bool // the agent is, so it could not go on from a snapshot
}

// Checkpoint runs between turns.
func (d *desk) Checkpoint() error {
	if err := d.GiveWay(); err != nil {
		return err
	}
	if d.outside || (time.Since(d.stored) < snapshotInterval || d.Resting()) && !d.editToKeep() {
		return nil
	}
	if d.stored = time.Now(); d.ticket.restsOnProcesses(context.Background(), d.Machine) {
		return nil
	}
	return d.ticket.store(d.Snapshot)
}

// editToKeep reports whether the experiment asks for a snapshot of what the last turn did.
func (d *desk) editToKeep() bool {
	sofar := d.ticket.journal.Transcript()
	return d.ticket.slot.Experiment().Plan.Experiment.Snapshots == experiments.EveryEdit &&
		sofar.Snapshot == "" && slices.ContainsFunc(sofar.Turns[len(sofar.Turns)-1].Calls, transcript.Call.MayWrite)
}
