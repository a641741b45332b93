package trial

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/grading"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// A ticket that is graded live may depend on processes, which no snapshot holds. So
// its journal names a snapshot only from a moment with none of the agent's
// running, or once the verdict is stored, and a restart goes back to that.

// liveVerdict is what came of a verifier that cannot be run again.
type liveVerdict struct {
	grading.Graded
	Fault *grading.NoVerdict `json:"fault,omitempty"`
}

func (t *ticket) verdictOf(snapshot filetree.ID) (notebook.Memo[liveVerdict], string) {
	key := digest.Of([]string{t.slot.ID.String(), t.slot.Key, fmt.Sprint(t.number), string(snapshot), digest.Of(t.planned().Verifier.Step)})
	return notebook.MemoOf[liveVerdict](t.Host.Lab(), "verdicts"), key
}

// needsProcesses reports whether a snapshot would miss something that the verifier may need.
func (t *ticket) needsProcesses(ctx context.Context, env *environment.Environment) bool {
	if !t.planned().IsLive() {
		return false
	}
	if t.booted == nil {
		return true
	}
	running, err := env.Processes(context.WithoutCancel(ctx))
	return err != nil || slices.ContainsFunc(running, func(id string) bool { return !slices.Contains(t.booted, id) })
}

// gradeLive stores the work, and then lets the verifier into the agent's sandbox.
func (t *ticket) gradeLive(ctx context.Context, env *environment.Environment) error {
	defer env.Discard()
	unrepeatable := t.needsProcesses(ctx, env)
	snapshot, err := env.PermanentSnapshot()
	if err = errors.Join(err, t.Host.DiskFull()); err == nil && !unrepeatable {
		err = t.journal.Snapshot(snapshot)
	}
	if err != nil {
		return fmt.Errorf("storing the workspace: %w", err)
	}
	memo, key := t.verdictOf(snapshot)
	_, err = memo.Get(key, func() (liveVerdict, error) {
		graded, err := grading.VerifyLive(ctx, t.Host, env, t.workAt(snapshot), unrepeatable)
		if fault, ok := errors.AsType[*grading.NoVerdict](err); ok && unrepeatable {
			fault.Why += "; it ran beside the agent's processes, so it cannot be run again"
			return liveVerdict{Fault: fault}, nil
		}
		return liveVerdict{Graded: graded}, err
	})
	if err != nil || !unrepeatable {
		return err
	}
	return t.journal.Snapshot(snapshot)
}
