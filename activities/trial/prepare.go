package trial

import (
	"context"
	"errors"

	"github.com/nightlab-dev/nightlab/activities/blame"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// startServices leaves services that the agent's own work broke for the agent to fix.
func (t *ticket) startServices(ctx context.Context, env *environment.Environment) error {
	if len(t.slot.Task.Boot)+len(t.slot.Task.Start) == 0 {
		return nil
	}
	err := env.StartServices(ctx, t.slot.Task.Start)
	if errors.As(err, new(*environment.CommandError)) {
		err = t.unlessAgentBrokeServices(ctx, env, err)
	}
	if err != nil {
		return err
	}
	// What the services wrote is not the first call's edit.
	_, err = env.Changes()
	return err
}

func (t *ticket) unlessAgentBrokeServices(ctx context.Context, env *environment.Environment, failure error) error {
	work, err := env.Snapshot()
	if err != nil {
		return err
	}
	on := func(files filetree.ID) blame.Step {
		return func(ctx context.Context) (blame.Cause, error) {
			return blame.OfCommand(ctx, t.Host.TryServices(ctx, t.slot.Task, t.origin, files))
		}
	}
	party, err := blame.Find(ctx, blame.OfError(ctx, failure), blame.Steps{Work: on(work), Untouched: on(t.origin.Prepared)})
	if party == blame.Agent {
		return nil
	}
	return errors.Join(failure, err)
}

// prepare runs the ticket's own steps, unless the agent's files have been through them.
func (t *ticket) prepare(ctx context.Context, env *environment.Environment) (err error) {
	if t.planned().IsLive() {
		if t.booted, err = env.Processes(ctx); err != nil {
			return err
		}
	}
	if !t.unprepared() {
		return nil
	}
	if err := env.RunSteps(ctx, environment.TicketSetup, t.planned().Prepare...); err != nil {
		return err
	}
	if _, err := t.readied(env.Snapshot); err != nil {
		return err
	}
	_, err = env.Changes() // what the steps wrote is not the first call's edit
	return err
}

func (t *ticket) unprepared() bool {
	return len(t.planned().Prepare) > 0 && !t.journal.Transcript().Started()
}

// readied gives the files as the ticket's steps left them, for diffs. It is kept
// by where the ticket starts from, so that a forked trial finds it too.
func (t *ticket) readied(take func() (filetree.ID, error)) (filetree.ID, error) {
	if len(t.planned().Prepare) == 0 {
		return "", nil
	}
	key := notebook.ReadiedKey(t.before, digest.Of(t.planned().Prepare))
	return notebook.MemoOf[filetree.ID](t.Host.Lab(), notebook.ReadiedMemos).Get(key, take)
}
