package trial

import (
	"context"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/activities/blame"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// A reboot should cost at most a minute of work, and a snapshot must wait for the turn to end.
const snapshotInterval = 30 * time.Second

// agentEnvironment is the environment as the agent sees it.
type agentEnvironment struct {
	*environment.Environment
	ticket       *ticket
	stored       time.Time
	outsideAgent bool // outside agents cannot resume from a snapshot
	watch        blame.Watch
}

func (t *ticket) asAgentSees(env *environment.Environment) *agentEnvironment {
	return &agentEnvironment{Environment: env, ticket: t, stored: time.Now(), outsideAgent: t.arm().Agent.Outside(), watch: blame.StartWatch()}
}

// Run fails if the host killed the command. In a container that cannot be told from its own memory limit.
func (d *agentEnvironment) Run(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	result, err := d.Environment.Run(ctx, command)
	if err == nil && d.Image == "" {
		err = d.watch.OfAgentCommand(result)
	}
	return result, err
}

// Checkpoint runs between turns.
func (d *agentEnvironment) Checkpoint() error {
	if err := d.GiveWay(); err != nil {
		return err
	}
	if d.outsideAgent || (time.Since(d.stored) < snapshotInterval || d.BackingOff()) && !d.editToKeep() {
		return nil
	}
	if d.stored = time.Now(); d.ticket.needsProcesses(context.Background(), d.Environment) {
		return nil
	}
	return d.ticket.store(d.Snapshot)
}

// editToKeep reports whether the experiment asks for a snapshot of what the last turn did.
func (d *agentEnvironment) editToKeep() bool {
	sofar := d.ticket.journal.Transcript()
	return d.ticket.slot.Experiment().Plan.Experiment.Snapshots == experiments.EveryEdit &&
		sofar.Snapshot == "" && slices.ContainsFunc(sofar.Turns[len(sofar.Turns)-1].Calls, transcript.Call.MayWrite)
}

// Changes leaves out the arm's own files and the instructions that it replaces, which are no part of the work.
func (d *agentEnvironment) Changes() ([]string, error) {
	changed, err := d.Environment.Changes()
	return slices.DeleteFunc(changed, func(name string) bool { return d.ticket.arm().Toolbox.HasFile(name) || d.ticket.swap.Has(name) }), err
}
