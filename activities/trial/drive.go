package trial

import (
	"context"
	"errors"
	"fmt"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// drive runs the agent until the ticket ends or forks, and stores what it left.
func (t *ticket) drive(ctx context.Context) error {
	if t.journal.Transcript().Outcome == "" {
		if err := t.meter.Admit(); err != nil {
			return err
		}
	}
	ctx, release := t.Host.Share(ctx)
	defer release()
	env, err := t.environment()
	if err != nil {
		return err
	}
	defer func() { _ = env.Stop() }()
	if t.manyWorkers() {
		defer env.Discard()
	}

	err = t.runAgent(ctx, env)
	if forked, ok := errors.AsType[*gateway.ForkError](err); ok {
		return t.fork(env, forked.Arms)
	}
	if err == nil && t.planned().IsLive() {
		return t.gradeLive(ctx, env)
	}
	if err != nil && (t.mustRestart() || t.hostBrokeCall(ctx, err) || t.needsProcesses(ctx, env)) {
		env.Discard()
		return err
	}
	if err != nil && t.journal.Transcript().Outcome != "" && t.hasArmFiles() {
		return err // a snapshot now would be graded with the arm's files in it
	}
	if err != nil {
		// The next try may come after a reboot, which loses the workspace on disk.
		_ = env.Stop() // the same signal may have ended the sandbox
		return errors.Join(err, t.store(env.Snapshot))
	}
	if err := errors.Join(t.Host.DiskFull(), t.store(env.Seal)); err != nil {
		return err
	}
	env.Discard()
	return nil
}

func (t *ticket) runAgent(ctx context.Context, env *environment.Environment) (err error) {
	if t.swap, err = agent.PlanSwap(t.Host.Lab().Files, t.arm(), t.origin, t.before, env.Ignored); err != nil {
		return err
	}
	if t.journal.Transcript().Outcome != "" {
		return t.removeArmFiles(ctx, env, false)
	}
	if err := t.noteFollowers(); err != nil {
		return err
	}
	planned, arm := t.slot.Experiment().Plan.Experiment, t.arm()
	search, err := t.openDocs(ctx, arm.Docs)
	if err != nil {
		return err
	}
	installed, err := agent.FindInstallation(arm, t.Host.Kind(t.slot.Task))
	if err != nil {
		return err
	}
	access := installed.Access()
	task := t.slot.Task.At(t.number)
	access.Hosts, access.User = task.Network.Agent, task.Container.User
	access.OnRefusal = func(refusal notebook.Refusal) error { return t.slot.AddRefusal(t.number, refusal) }
	if err := env.Start(ctx, access); err != nil {
		return err
	}
	if err := t.startServices(ctx, env); err != nil {
		return err
	}
	if err := t.prepare(ctx, env); err != nil {
		return err
	}
	if err := t.armFiles(env).Install(ctx); err != nil {
		return err
	}
	err = agent.Work(ctx, agent.Job{
		Store:        t.Host.Lab().Files,
		Arm:          arm.WithBudget(task.Budget),
		Ticket:       t.planned(),
		Gateway:      t.Gateway,
		Search:       search,
		Installation: installed,
		Environment:  t.asAgentSees(env),
		Config: gateway.Config{
			Model:        arm.Model,
			Journal:      t.journal,
			Ticket:       t.number,
			Budget:       task.Budget,
			SpentBefore:  t.spent,
			Conversation: conversationOf(t.slot, t.number, t.journal.Transcript()),
			Meter:        t.meter,
			RequestLock:  t.requestLock(),
			Metered:      planned.Budget.Cost > 0,
		},
	})
	if err != nil {
		return err
	}
	return t.removeArmFiles(ctx, env, true)
}

// requestLock is set where a model's limit is kept by counting trials, so that each has one request in flight at most.
func (t *ticket) requestLock() gateway.RequestLock {
	if t.manyWorkers() {
		return gateway.NewRequestLock()
	}
	return gateway.RequestLock{}
}

// fork stores the workspace for the arms that leave, and gives it up, so that
// the control goes on from the same snapshot in the same way.
func (t *ticket) fork(env *environment.Environment, arms []string) error {
	if err := errors.Join(env.Stop(), t.Host.DiskFull()); err != nil {
		return err
	}
	snapshot, err := env.Snapshot()
	if err != nil {
		return fmt.Errorf("storing the workspace: %w", err)
	}
	if err := t.journal.Fork(arms, snapshot); err != nil {
		return err
	}
	env.Discard()
	return nil
}

func (t *ticket) store(take func() (filetree.ID, error)) error {
	snapshot, err := take()
	if err != nil {
		return fmt.Errorf("storing the workspace: %w", err)
	}
	return t.journal.Snapshot(snapshot)
}
