package trial

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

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
	if err != nil && (t.mustRestart() || t.spoilt(ctx, err) || t.restsOnProcesses(ctx, place)) {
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

func (t *ticket) runAgent(ctx context.Context, place *machine.Machine, meter meter) error {
	if t.journal.Transcript().Outcome != "" {
		return t.unequip(ctx, place, false)
	}
	if err := t.enlist(); err != nil {
		return err
	}
	planned, arm := t.slot.Experiment().Plan.Experiment, t.arm()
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
		Machine: t.deskOn(place),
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

func (t *ticket) store(take func() (filetree.ID, error)) error {
	snapshot, err := take()
	if err != nil {
		return fmt.Errorf("storing the workspace: %w", err)
	}
	return t.journal.Snapshot(snapshot)
}
