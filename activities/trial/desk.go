package trial

import (
	"context"
	"slices"
	"time"

	"github.com/nightlab-dev/nightlab/activities/machine"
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

// Changes leaves out the arm's own files, which are no part of the work.
func (d *desk) Changes() ([]string, error) {
	changed, err := d.Machine.Changes()
	return slices.DeleteFunc(changed, d.ticket.arm().Toolbox.Gives), err
}
