package preflight

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nightlab-dev/nightlab/activities/armdocs"
	"github.com/nightlab-dev/nightlab/activities/retrieval"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

func docsKey(arm experiments.Arm) string {
	if arm.Docs == nil {
		return ""
	}
	return digest.Of(arm.Docs)
}

// embeddings finds the embeddings models that do not answer.
func (i Inspection) embeddings(ctx context.Context) (findings []Finding) {
	for _, group := range groupArms(i.Experiment.Settings(), docsKey) {
		if err := armdocs.Probe(ctx, i.Gateway, *group.Docs); err != nil {
			findings = append(findings, Finding{Status: Fail, Kind: Docs, Arms: group.names, Message: "embeddings: " + err.Error()})
		}
	}
	return findings
}

// docs indexes each arm's corpus for the task, and looks the task's references up in them.
func (e *taskInspection) docs(ctx context.Context) (findings []Finding, err error) {
	if e.corpora == nil {
		return nil, nil
	}
	var all, oracles []*retrieval.Index
	for _, group := range groupArms(e.Experiment.Settings(), docsKey) {
		index, err := e.corpora.Index(ctx, *group.Docs, e.task)
		if errors.Is(err, bucket.ErrUnreachable) {
			return nil, err
		}
		if err != nil {
			return append(findings, Finding{Status: Fail, Kind: Docs, Arms: group.names, Message: err.Error()}), ctx.Err()
		}
		all = append(all, index)
		if group.Docs.Deliver == experiments.OracleDocs {
			oracles = append(oracles, index)
		}
		findings = append(findings, Finding{Status: OK, Kind: Docs, Arms: group.names, Message: fmt.Sprintf("the docs hold %d passages", index.Len())})
	}
	if len(oracles) > 0 && !e.task.HasRelevant() {
		findings = append(findings, Finding{
			Status: Fail, Kind: Relevant, Message: "oracle docs are the passages that a task names, and this one names none",
			Fix: `add "relevant: [FILE#HEADING]"`, ticket: 1,
		})
	}
	for n, ticket := range e.task.Tickets {
		for _, problem := range referenceProblems(ticket.Relevant, all, oracles) {
			findings = append(findings, Finding{Status: Fail, Kind: Relevant, Message: problem, ticket: n + 1})
		}
	}
	return findings, nil
}

// referenceProblems requires each reference to be in every oracle's corpus, and in at least
// one corpus overall. Other arms may test a corpus that lacks it.
func referenceProblems(references []string, all, oracles []*retrieval.Index) (problems []string) {
	for _, reference := range references {
		lacks := func(index *retrieval.Index) bool {
			_, unmatched := index.Relevant([]string{reference})
			return len(unmatched) > 0
		}
		if slices.ContainsFunc(oracles, lacks) || len(all) > 0 && len(lists.Filter(all, lacks)) == len(all) {
			problems = append(problems, armdocs.Unmatched(reference).Error())
		}
	}
	for _, index := range oracles {
		if passages, _ := index.Relevant(references); len(passages) > retrieval.MaxResults {
			problems = append(problems, fmt.Sprintf("relevant names %d passages, and oracle docs can be %d; name headings, not whole files", len(passages), retrieval.MaxResults))
		}
	}
	return problems
}
