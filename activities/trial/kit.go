package trial

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// An arm's files are in the workspace only while its agent works. The snapshot that
// ends a ticket lacks them, and so do its diff, its flags and every run of its checks.

func (t *ticket) kit(place *machine.Machine) agent.Kit {
	return agent.Kit{Arm: t.arm(), Store: t.Host.Lab().Files, Place: t.deskOn(place)}
}

func (t *ticket) equipped() bool {
	box := t.arm().Toolbox
	return len(box.Files)+len(box.Skills) > 0
}

// unequip follows the agent's work. If that ended before a restart, no sandbox is running yet.
func (t *ticket) unequip(ctx context.Context, place *machine.Machine, running bool) error {
	if !t.equipped() {
		return nil
	}
	if !running {
		if err := place.Start(ctx, machine.AgentAccess(t.slot.Task.At(t.number))); err != nil {
			return err
		}
	}
	readied, err := t.readied(func() (filetree.ID, error) { return t.before, nil })
	if err != nil {
		return err
	}
	kit := t.kit(place)
	original, err := kit.Store.Sub(cmp.Or(readied, t.before), "workspace")
	if err != nil {
		return err
	}
	return kit.Remove(ctx, original)
}

// noteUses counts what the agent used as delivered, whether or not its first request showed it.
func (t *ticket) noteUses(result *notebook.Ticket, done *transcript.Transcript) {
	result.Used = t.arm().Uses(done)
	result.Delivered = distinct(slices.AppendSeq(result.Delivered, maps.Keys(result.Used)))
}
