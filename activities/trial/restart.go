package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/nightlab-dev/nightlab/activities/blame"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/experiments"
)

func (t *ticket) machineName() string {
	name := filepath.Join(MachineFolder(t.slot.ID.Experiment), fmt.Sprintf("%s.%d", t.slot.Key, t.number))
	if forks := len(t.journal.Transcript().Forks); forks > 0 {
		name += fmt.Sprint(".fork-", forks) // a crash may have left the files from before the fork
	}
	return name
}

// machine picks up the workspace on disk, or else goes back to the last snapshot.
func (t *ticket) machine() (*machine.Machine, error) {
	name := t.machineName()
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

// mustRestart reports whether the work so far belongs to something that cannot
// carry on: an outside agent's process, a solution script or the ticket's own steps.
// No snapshot of such work is stored.
func (t *ticket) mustRestart() bool {
	worker := t.arm().Agent
	scripted := worker == experiments.Oracle && t.planned().Solve != nil
	return (worker.Outside() || scripted || t.unprepared()) && t.journal.Transcript().Outcome == ""
}

// spoilt reports whether the host broke a call under way. The ticket then goes back
// to its last snapshot, so that the model never sees that.
func (t *ticket) spoilt(ctx context.Context, err error) bool {
	return t.journal.Transcript().Pending() != nil && blame.BrokeCall(ctx, err)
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
