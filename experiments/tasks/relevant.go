package tasks

import (
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// readRelevant gives each ticket its own references, or else the task's.
func (f *File) readRelevant(spec taskSpec) error {
	for i, ticket := range spec.Tickets {
		written, at := ticket.Relevant, yamlfile.At("tickets").Index(i).Key("relevant")
		if written == nil {
			written, at = spec.Relevant, yamlfile.At("relevant")
		}
		for j, reference := range written {
			if reference = strings.TrimSpace(reference); reference == "" {
				return f.Doc.Errorf(at.Index(j), "this reference is empty; write a file of the docs, or FILE#HEADING")
			}
			f.Task.Tickets[i].Relevant = append(f.Task.Tickets[i].Relevant, reference)
		}
		f.Task.Tickets[i].Relevant = slices.Compact(slices.Sorted(slices.Values(f.Task.Tickets[i].Relevant)))
	}
	return nil
}

// Unlabelled is the task as it was before any passage was named relevant to it.
func (t Task) Unlabelled() Task {
	t.Tickets = slices.Clone(t.Tickets)
	for i := range t.Tickets {
		t.Tickets[i].Relevant = nil
	}
	return t
}

// NamesRelevant reports whether any ticket names relevant passages.
func (t Task) NamesRelevant() bool {
	return slices.ContainsFunc(t.Tickets, func(ticket Ticket) bool { return len(ticket.Relevant) > 0 })
}
