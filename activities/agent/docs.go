package agent

import (
	"cmp"
	"context"

	"github.com/tidwall/gjson"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Search finds passages in an arm's documentation.
type Search func(ctx context.Context, query string) (transcript.Handout, error)

var searchTool = gateway.Tool{
	Name:        "search_docs",
	Description: "Search the documentation, and show the passages that fit best.",
	Parameters:  []gateway.Parameter{{Name: "query", Description: "A question, some words or an identifier"}},
}

// searchDocs searches before the call begins, so that an outage of the embeddings
// server costs no agent time, and leaves the call to be made again.
func (b builtin) searchDocs(ctx context.Context, call transcript.Call) error {
	found, err := b.Search(ctx, gjson.Get(call.Arguments, "query").Str)
	if err != nil {
		return err
	}
	if allowed, err := b.session.BeginCall(); !allowed {
		return err
	}
	return b.session.FinishCall(transcript.Result{Output: cmp.Or(found.Text, "[no passage matches]"), Passages: found.Passages}, 0)
}

// openingDocs is the text of the passages that go with the ticket's prompt.
func openingDocs(job Job) string {
	handout := job.Config.Journal.Transcript().Docs
	if handout == nil || job.Arm.Docs.Deliver == experiments.OnRule {
		return ""
	}
	return handout.Text
}
