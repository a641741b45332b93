package notebook

import (
	"slices"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Retrieved says how much of the documentation that a task names as relevant reached the model.
type Retrieved string

// The amounts. It is empty if the arm has no docs, or the task names none.
const (
	RetrievedAll  Retrieved = "all"
	RetrievedSome Retrieved = "some"
	RetrievedNone Retrieved = "none"
)

// Docs is the documentation that reached the model in one ticket.
type Docs struct {
	Passages []transcript.Passage `json:"passages,omitempty"`
	Relevant []string             `json:"relevant,omitempty"` // the ticket's references
}

// Missed lists the relevant references that no passage matched.
func (d Docs) Missed() []string {
	return slices.DeleteFunc(slices.Clone(d.Relevant), func(reference string) bool {
		return slices.ContainsFunc(d.Passages, func(p transcript.Passage) bool { return slices.Contains(p.Answers, reference) })
	})
}

// RetrievedIn judges a trial by the ticket that it failed, or else by all of them.
func RetrievedIn(tickets []Ticket, failed int) Retrieved {
	relevant, missed := 0, 0
	for _, ticket := range tickets {
		if ticket.Docs != nil && (failed == 0 || ticket.Number == failed) {
			relevant, missed = relevant+len(ticket.Docs.Relevant), missed+len(ticket.Docs.Missed())
		}
	}
	switch {
	case relevant == 0:
		return ""
	case missed == 0:
		return RetrievedAll
	case missed < relevant:
		return RetrievedSome
	}
	return RetrievedNone
}
