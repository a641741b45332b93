package experiments

import (
	"slices"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// readFromTickets needs the arms and the tasks.
func (f *File) readFromTickets(experimentSpec) error {
	for _, arm := range f.Arms {
		at := yamlfile.At("arms", arm.Name, "from_ticket")
		switch {
		case arm.FromTicket == 0:
		case arm.Name == f.Control:
			return f.doc.Errorf(at, "arm %q is the control, which from_ticket makes other arms follow; move the key to the arm that differs", arm.Name)
		case !slices.ContainsFunc(f.Tasks, func(task tasks.Task) bool { return len(task.Tickets) >= arm.FromTicket }):
			return f.doc.Errorf(at, "no task has a ticket %d, so arm %q would never differ from the control; lower from_ticket", arm.FromTicket, arm.Name)
		case arm.Label != "" && f.Arms[0].Label != "" && arm.Label != f.Arms[0].Label:
			return f.doc.Errorf(at, "arm %q works its first tickets as the control does, on one worker, but their labels differ; give both one label", arm.Name)
		}
	}
	f.LinkToControl()
	return nil
}
