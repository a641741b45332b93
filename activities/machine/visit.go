package machine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Visit starts a throwaway copy of a ticket's latest snapshot, and says which
// moment that is. Ticket 0 is the last one begun. The trial may be running.
func (h *Host) Visit(ctx context.Context, slot *notebook.Slot, ticket int) (_ *Machine, moment string, err error) {
	// Journals first: by the time a ticket has one, those before it are graded.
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

// Attach runs a program for a person in the started sandbox, which ends with it.
func (m *Machine) Attach(ctx context.Context, argv []string, console sandbox.Console) (exitCode int, err error) {
	return m.box.Attach(ctx, slices.Concat([]string{"env"}, m.outlet.env, m.env, argv), console)
}
