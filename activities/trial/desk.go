package trial

import (
	"context"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/activities/blame"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Turns take a while, so a snapshot falls due well inside the minute that a reboot may cost.
const snapshotInterval = 30 * time.Second

// desk is the machine as the agent sees it.
type desk struct {
	*machine.Machine
	ticket  *ticket
	stored  time.Time
	outside bool // outside agents cannot resume from a snapshot
	watch   blame.Watch
}

func (t *ticket) deskOn(place *machine.Machine) *desk {
	return &desk{Machine: place, ticket: t, stored: time.Now(), outside: t.arm().Agent.Outside(), watch: blame.StartWatch()}
}

// Run leaves containers alone, since their own memory limit kills as the host does.
func (d *desk) Run(ctx context.Context, command sandbox.Command) (sandbox.Result, error) {
	result, err := d.Machine.Run(ctx, command)
	if err == nil && d.Image == "" {
		err = d.watch.OfAgentCommand(result)
	}
	return result, err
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

// Changes leaves out the arm's own files, which are no part of the work.
func (d *desk) Changes() ([]string, error) {
	changed, err := d.Machine.Changes()
	return slices.DeleteFunc(changed, d.ticket.arm().Toolbox.Gives), err
}
