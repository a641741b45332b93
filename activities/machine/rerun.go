package machine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const maxPassedOverBytes = 1 << 20

// boot runs the task's boot steps. A command that they pass over is harmless if it
// failed before the run too, and the agent's doing if it works on the untouched
// workspace. Any other is trouble, and no *CommandError, which could earn a zero.
func (m *Machine) boot(ctx context.Context) error {
	m.passedOver = nil
	if err := m.RunSteps(ctx, "start", m.origin.Stage.Boot...); err != nil || len(m.passedOver) == 0 {
		return err
	}
	phase := rerun{m.host, m.origin, m.access}
	usual, err := phase.usual(ctx)
	unusual := lists.Filter(m.passedOver, func(command string) bool { return !slices.Contains(usual, command) })
	if err != nil || len(unusual) == 0 {
		return err
	}
	untouched, err := phase.failures(ctx)
	if i := slices.IndexFunc(unusual, func(command string) bool { return slices.Contains(untouched, command) }); i >= 0 {
		return fmt.Errorf("the setup command %.200s no longer works in a new sandbox, even on the untouched workspace", unusual[i])
	}
	return err
}

func (m *Machine) notePassedOver(ctx context.Context, step tasks.Step) error {
	if step.PassedOver == "" {
		return nil
	}
	text, _, err := m.ReadFile(ctx, step.PassedOver, maxPassedOverBytes)
	m.passedOver = append(m.passedOver, strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })...)
	return err
}

// Unrepeatable lists the setup commands that fail when they run again on the untouched
// workspace, for the agent or the checks. Trials are held to the answer until it is renewed.
func (h *Host) Unrepeatable(ctx context.Context, task tasks.Task, origin workspace.Origin, renew bool) (commands []string, err error) {
	if !slices.ContainsFunc(task.Boot, func(step tasks.Step) bool { return step.PassedOver != "" }) {
		return nil, nil
	}
	for _, access := range []Access{AgentAccess(task), ChecksAccess(task)} {
		phase := rerun{h, origin, access}
		if renew {
			if err := phase.memo().Forget(phase.key()); err != nil {
				return nil, err
			}
		}
		failed, err := phase.usual(ctx)
		if err != nil {
			return nil, err
		}
		commands = append(commands, failed...)
	}
	slices.Sort(commands)
	return slices.Compact(commands), nil
}

// rerun is a task's boot on its untouched workspace, with one phase's network.
type rerun struct {
	host   *Host
	origin workspace.Origin
	access Access
}

func (r rerun) memo() notebook.Memo[[]string] { return notebook.MemoOf[[]string](r.host.lab, "reruns") }

func (r rerun) key() string {
	return digest.Of([]string{string(r.origin.Prepared), digest.Of(r.origin.Stage.Boot), fmt.Sprint(r.access.Network, r.access.Hosts)})
}

// usual gives the failures of the first time that it was tried.
func (r rerun) usual(ctx context.Context) ([]string, error) {
	return r.memo().Get(r.key(), func() ([]string, error) { return r.failures(ctx) })
}

func (r rerun) failures(ctx context.Context) ([]string, error) {
	r.access.OnRefusal = nil // they are no trial's
	untouched, err := r.host.Scratch(ctx, r.origin, r.origin.Prepared, r.access)
	if err != nil {
		return nil, err
	}
	defer untouched.Discard()
	err = untouched.RunSteps(ctx, "start", r.origin.Stage.Boot...)
	return untouched.passedOver, err
}
