package trial

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// An arm's files and instructions are in the workspace only while its agent works. The snapshot that
// ends a ticket lacks them, and so do its diff, its flags and every run of its checks.

func (t *ticket) armFiles(env *environment.Environment) agent.ArmFiles {
	return agent.ArmFiles{Arm: t.arm(), Store: t.Host.Lab().Files, Environment: t.asAgentSees(env), Instructions: t.swap}
}

func (t *ticket) hasArmFiles() bool {
	box := t.arm().Toolbox
	return len(box.Files)+len(box.Skills) > 0 || t.arm().Instructions.RemoveExisting
}

// removeArmFiles follows the agent's work. If that ended before a restart, no sandbox is running yet.
func (t *ticket) removeArmFiles(ctx context.Context, env *environment.Environment, running bool) error {
	if !t.hasArmFiles() {
		return nil
	}
	if !running {
		if err := env.Start(ctx, environment.AgentAccess(t.slot.Task.At(t.number))); err != nil {
			return err
		}
	}
	readied, err := t.readied(func() (filetree.ID, error) { return t.before, nil })
	if err != nil {
		return err
	}
	files := t.armFiles(env)
	original, err := files.Store.Sub(cmp.Or(readied, t.before), "workspace")
	if err != nil {
		return err
	}
	return files.Remove(ctx, original)
}

// noteUses counts what the agent used as delivered, whether or not its first request showed it.
func (t *ticket) noteUses(result *notebook.Ticket, done *transcript.Transcript) {
	result.Used = t.arm().Uses(done)
	result.Delivered = distinct(slices.AppendSeq(result.Delivered, maps.Keys(result.Used)))
}
