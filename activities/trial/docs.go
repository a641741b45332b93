package trial

import (
	"context"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// openDocs gives the search behind the arm's tool, if it has that. For any other
// delivery it journals the ticket's passages, once, so that a resume sends the same.
func (t *ticket) openDocs(ctx context.Context, docs *experiments.Docs) (agent.Search, error) {
	if docs == nil || t.journal.Transcript().Docs != nil {
		return nil, nil
	}
	searcher, err := t.Docs.Searcher(ctx, *docs, t.slot.Task, t.planned())
	if err != nil {
		return nil, err
	}
	if docs.Deliver == experiments.AsTool {
		return searcher.Search, nil
	}
	handout, err := searcher.ForTicket(ctx)
	if err != nil {
		return nil, err
	}
	return nil, t.journal.StoreDocs(handout)
}

// docsDelivered is the ticket's record of passages; nil if its arm has no docs.
func (t *ticket) docsDelivered() *notebook.Docs {
	if t.arm().Docs == nil {
		return nil
	}
	return &notebook.Docs{Passages: t.journal.Transcript().PassagesDelivered(), Relevant: t.planned().Relevant}
}
