package machine

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"time"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

const setupTimeout = time.Hour

// recipe is everything that decides a prepared workspace.
type recipe struct {
	Source   filetree.ID `json:"source,omitempty"`
	Setup    []string    `json:"setup,omitempty"`
	Sandbox  string      `json:"sandbox"`
	ReadOnly []string    `json:"read_only,omitempty"`
}

type prepared struct {
	Snapshot filetree.ID `json:"snapshot"`
}

// Prepare gives the workspace that a task's trials start from. Setup runs the
// first time only: a second run could install something else.
func (h *Host) Prepare(ctx context.Context, task tasks.Task) (workspace.Origin, error) {
	key := digest.Of(recipe{Source: task.Workspace, Setup: task.Setup, Sandbox: h.Kind(), ReadOnly: h.settings.ReadOnly})
	made, err, _ := h.preparing.Do(key, func() (any, error) {
		return notebook.MemoOf[prepared](h.lab, "prepared").Get(key, func() (prepared, error) {
			snapshot, err := h.setUp(ctx, task)
			return prepared{Snapshot: snapshot}, err
		})
	})
	return OriginOf(task, made.(prepared).Snapshot), err
}

// OriginAfter gives the workspace that a trial with these graded tickets started from.
func (h *Host) OriginAfter(ctx context.Context, task tasks.Task, graded []notebook.Ticket) (workspace.Origin, error) {
	if len(graded) == 0 {
		return h.Prepare(ctx, task)
	}
	return OriginOf(task, graded[0].Before), nil
}

// OriginOf describes a task's prepared workspace.
func OriginOf(task tasks.Task, prepared filetree.ID) workspace.Origin {
	return workspace.Origin{Source: task.Workspace, Prepared: prepared, Ignore: task.Ignore}
}

func (h *Host) setUp(ctx context.Context, task tasks.Task) (filetree.ID, error) {
	seed, err := workspace.Seed(ctx, h.lab.Files, task.Workspace)
	if err != nil || len(task.Setup) == 0 {
		return seed, err
	}
	h.OnSetup(task.Name)
	machine, err := h.Scratch(ctx, OriginOf(task, seed), seed, Access{Network: true})
	if err != nil {
		return "", err
	}
	defer machine.Discard()
	if err := machine.RunAll(ctx, "setup", task.Setup, setupTimeout); err != nil {
		return "", err
	}
	return machine.Seal()
}

// ScratchName gives a name for a machine that no restart will look for.
func (h *Host) ScratchName() string { return filepath.Join(h.scratch, rand.Text()[:10]) }

// Scratch creates and starts a throwaway machine.
func (h *Host) Scratch(ctx context.Context, origin workspace.Origin, at filetree.ID, access Access) (*Machine, error) {
	machine, err := h.Create(h.ScratchName(), origin, at)
	if err != nil {
		return nil, err
	}
	if err := machine.Start(ctx, access); err != nil {
		machine.Discard()
		return nil, err
	}
	return machine, nil
}

// TryServices starts a task's services on its untouched workspace.
func (h *Host) TryServices(ctx context.Context, task tasks.Task, origin workspace.Origin) error {
	if len(task.Start) == 0 {
		return nil
	}
	machine, err := h.Scratch(ctx, origin, origin.Prepared, Access{})
	if err != nil {
		return err
	}
	defer machine.Discard()
	return machine.StartServices(ctx, task.Start)
}

// Missing lists the programs that commands in a sandbox cannot find.
func (h *Host) Missing(ctx context.Context, programs []string) ([]string, error) {
	if len(programs) == 0 {
		return nil, nil
	}
	origin, err := h.Prepare(ctx, tasks.Task{})
	if err != nil {
		return nil, err
	}
	machine, err := h.Scratch(ctx, origin, origin.Prepared, Access{})
	if err != nil {
		return nil, err
	}
	defer machine.Discard()
	var missing []string
	for _, program := range programs {
		found, err := machine.Run(ctx, sandbox.Command{Script: `command -v -- "$1"`, Args: []string{program}})
		if err != nil {
			return nil, err
		}
		if found.ExitCode != 0 {
			missing = append(missing, program)
		}
	}
	return missing, nil
}
