package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/nightlab-dev/nightlab/activities/blame"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/experiments"
)

// manyWorkers reports whether another worker may take the ticket further than this one's disk shows.
func (t *ticket) manyWorkers() bool { return t.Host.Lab().Bucket != nil }

func (t *ticket) environmentName() string {
	name := filepath.Join(EnvironmentFolder(t.slot.ID.Experiment), fmt.Sprintf("%s.%d", t.slot.Key, t.number))
	if forks := len(t.journal.Transcript().Forks); forks > 0 {
		name += fmt.Sprint(".fork-", forks) // a crash may have left the files from before the fork
	}
	return name
}

// environment picks up the workspace on disk, or else goes back to the last snapshot.
func (t *ticket) environment() (*environment.Environment, error) {
	name := t.environmentName()
	if t.mustRestart() || t.planned().IsLive() || t.manyWorkers() {
		if err := t.Host.Clear(name); err != nil {
			return nil, err
		}
	}
	env, err := t.Host.Reopen(name, t.origin)
	if !errors.Is(err, fs.ErrNotExist) {
		return env, err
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

// hostBrokeCall reports whether the host broke a call under way. The ticket then goes back
// to its last snapshot, so that the model never sees that.
func (t *ticket) hostBrokeCall(ctx context.Context, err error) bool {
	return t.journal.Transcript().Pending() != nil && blame.BrokeCall(ctx, err)
}

const mostRestarts = 10

// countRestart gives up on a ticket that gets no further on a cluster: one that kills each worker,
// or whose work the bucket never takes. A single worker's death ends the run, so it needs no count.
func (t *ticket) countRestart(job Job) error {
	if !job.Retry || !t.manyWorkers() || !t.journal.Transcript().Started() {
		return nil
	}
	restarts, err := t.slot.CountRestart(job.Run, t.number, t.journal.TurnsKept())
	if err == nil && restarts > mostRestarts {
		err = fmt.Errorf("ticket %d was taken up %d times from the same snapshot, and got no further; the workers' logs say why", t.number, mostRestarts)
	}
	return err
}
