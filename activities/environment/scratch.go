package environment

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"

	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// ScratchName returns a new name for a throwaway environment, which is never reopened.
func (h *Host) ScratchName() string { return filepath.Join(h.scratch, rand.Text()[:10]) }

// InScratch calls use with a started throwaway environment. No exclusive check runs meanwhile.
func (h *Host) InScratch(ctx context.Context, origin workspace.Origin, at filetree.ID, access Access, use func(context.Context, *Environment) error) error {
	ctx, release := h.Share(ctx)
	defer release()
	env, err := h.Scratch(ctx, origin, at, access)
	if err != nil {
		return err
	}
	defer env.Discard()
	return use(ctx, env)
}

// Scratch starts a throwaway environment for the caller to discard. It takes no lock, so a worker uses InScratch.
func (h *Host) Scratch(ctx context.Context, origin workspace.Origin, at filetree.ID, access Access) (*Environment, error) {
	env, err := h.Create(h.ScratchName(), origin, at)
	if err != nil {
		return nil, err
	}
	if err := env.Start(ctx, access); err != nil {
		env.Discard()
		return nil, err
	}
	return env, nil
}

// OpenSnapshot starts a throwaway copy of a ticket's latest snapshot, and describes when that was
// taken. Ticket 0 means the last one begun. The trial may still be running.
func (h *Host) OpenSnapshot(ctx context.Context, slot *notebook.Slot, ticket int) (_ *Environment, moment string, err error) {
	// Read the journals first: once a ticket has one, the tickets before it are graded.
	begun, err := slot.Transcripts()
	if err != nil {
		return nil, "", err
	}
	graded, err := slot.Tickets()
	if err != nil {
		return nil, "", err
	}
	switch ticket = cmp.Or(ticket, len(begun)); {
	case len(begun) == 0:
		return nil, "", badinput.Errorf("%s has not begun; `nightlab status` and `nightlab trials` list those that have", slot.ID)
	case ticket < 1 || ticket > len(begun):
		return nil, "", badinput.Errorf("%s has no work on ticket %d; the last that it began is ticket %d", slot.ID, ticket, len(begun))
	}
	origin, err := h.OriginAfter(ctx, slot.Task, graded)
	if err != nil {
		return nil, "", err
	}
	var at filetree.ID
	switch stored := begun[ticket-1].Snapshot; {
	case ticket <= len(graded):
		at, moment = graded[ticket-1].After, "as ticket %d left it"
	case stored != "":
		at, moment = stored, "at the last snapshot of ticket %d, which is not graded yet"
	default:
		at, moment = origin.Prepared, "as ticket %d found it, since it has no snapshot yet"
		if ticket > 1 {
			at = begun[ticket-2].Snapshot
		}
	}
	copied, err := h.Scratch(ctx, origin, at, AgentAccess(slot.Task.At(ticket)))
	return copied, fmt.Sprintf(moment, ticket), err
}
