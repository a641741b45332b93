package trial

import (
	"slices"

	"github.com/nightlab-dev/nightlab/activities/grading"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// summarise gives a trial what its graded tickets say about the agent's conduct.
func (r *Runner) summarise(slot *notebook.Slot, record *notebook.Record) (err error) {
	var fired, flagged, delivered []string
	known := len(record.Tickets) > 0
	for _, ticket := range record.Tickets {
		fired, delivered = append(fired, ticket.RulesFired...), append(delivered, ticket.Delivered...)
		known = known && ticket.Delivered != nil
		for _, flag := range ticket.Flags {
			flagged = append(flagged, flag.Name)
		}
	}
	record.RulesFired, record.Flags = distinct(fired), distinct(flagged)
	if known {
		record.Delivered = distinct(delivered)
	}
	if record.Score == nil {
		return nil // the stored files may be the very trouble
	}
	origin := machine.OriginOf(slot.Task, record.Tickets[0].Before)
	record.Diff, err = grading.NewReview(r.Host, slot, origin, record.Tickets).Diff()
	return err
}

// distinct sorts names and drops repeats. It is never nil, which would mean unknown.
func distinct(names []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(names)))...)
}
