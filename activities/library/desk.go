package library

import (
	"context"
	"fmt"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/retrieval"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Desk serves one ticket from one arm's docs.
type Desk struct {
	index  *retrieval.Index
	docs   experiments.Docs
	ticket tasks.Ticket
}

// Desk opens the docs for one of a task's tickets.
func (l *Library) Desk(ctx context.Context, docs experiments.Docs, task tasks.Task, ticket tasks.Ticket) (Desk, error) {
	index, err := l.Index(ctx, docs, task)
	return Desk{index: index, docs: docs, ticket: ticket}, err
}

// ForTicket gives the passages that go with the ticket, or wait for a rule.
func (d Desk) ForTicket(ctx context.Context) (transcript.Handout, error) {
	if d.docs.Deliver != experiments.OracleDocs {
		return d.Search(ctx, d.ticket.Prompt)
	}
	passages, _ := d.index.Relevant(d.ticket.Relevant) // a run begins only if all match
	return d.handout(passages), nil
}

// Search gives the best passages for a query.
func (d Desk) Search(ctx context.Context, query string) (transcript.Handout, error) {
	passages, err := d.index.Search(ctx, retrieval.Mode(d.docs.Search), query, d.docs.K)
	return d.handout(passages), err
}

// handout words every delivery alike, so that arms differ in their passages alone.
func (d Desk) handout(passages []retrieval.Passage) transcript.Handout {
	if len(passages) == 0 {
		return transcript.Handout{}
	}
	var handout transcript.Handout
	parts := []string{"These passages of documentation may help."}
	for i, passage := range passages {
		parts = append(parts, fmt.Sprintf("[%d] %s\n%s", i+1, strings.Join(append([]string{passage.Path}, passage.Headings...), " > "), passage.Text))
		handout.Passages = append(handout.Passages, transcript.Passage{ID: passage.ID, Answers: lists.Filter(d.ticket.Relevant, passage.Matches)})
	}
	handout.Text = strings.ToValidUTF8(strings.Join(parts, "\n\n"), "\uFFFD")
	return handout
}
