package armdocs

import (
	"context"
	"fmt"
	"slices"

	"github.com/nightlab-dev/nightlab/activities/retrieval"
	ranked "github.com/nightlab-dev/nightlab/analysis/results/retrieval"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/configfile"
)

// Choose finds the named arm, or else the first that searches its docs.
func Choose(experiment experiments.Experiment, name string) (experiments.Arm, error) {
	var searching []string
	for _, arm := range experiment.Settings() {
		if arm.Docs != nil && arm.Docs.Deliver != experiments.OracleDocs {
			searching = append(searching, arm.Name)
		}
	}
	switch {
	case len(searching) == 0:
		return experiments.Arm{}, badinput.Errorf(`no arm of %s searches any docs; give one "docs: FOLDER"`, experiment.Name)
	case name == "":
		name = searching[0]
	case !slices.Contains(searching, name):
		return experiments.Arm{}, badinput.Errorf("there is no arm %q that searches docs; %s", name, configfile.Suggest(name, searching))
	}
	arm, _ := experiment.Arm(name)
	return arm, nil
}

// Rank searches for each ticket that names relevant passages, in every mode that the docs offer.
func (c *Corpora) Rank(ctx context.Context, file *experiments.File, arm experiments.Arm) ([]ranked.Ticket, error) {
	if err := Probe(ctx, c.gateway, *arm.Docs); err != nil {
		return nil, file.DocsError(arm.Name, err)
	}
	var all []ranked.Ticket
	for _, task := range file.Tasks {
		if !task.HasRelevant() {
			continue
		}
		index, err := c.Index(ctx, *arm.Docs, task)
		if err != nil {
			return nil, file.DocsError(arm.Name, fmt.Errorf("task %s: %w", task.Name, err))
		}
		for i, ticket := range task.Tickets {
			if _, unmatched := index.Relevant(ticket.Relevant); len(unmatched) > 0 {
				return nil, file.RelevantError(task.Name, i+1, Unmatched(unmatched[0]))
			}
			if len(ticket.Relevant) == 0 {
				continue
			}
			ranks, err := ranksOf(ctx, index, ticket)
			if err != nil {
				return nil, err
			}
			all = append(all, ranked.Ticket{Task: task.Name, Ticket: i + 1, Ranks: ranks})
		}
	}
	if len(all) == 0 {
		return nil, badinput.Errorf(`no task names the passages that it needs; add "relevant: [FILE#HEADING]" to some`)
	}
	return all, nil
}

// Unmatched is the error for a reference that names no passage.
func Unmatched(reference string) error {
	return fmt.Errorf("relevant names %q, which matches no passage of the docs; write FILE or FILE#HEADING as the docs have them", reference)
}

func ranksOf(ctx context.Context, index *retrieval.Index, ticket tasks.Ticket) (map[string]int, error) {
	ranks := map[string]int{}
	for _, mode := range index.Modes() {
		found, err := index.Search(ctx, mode, ticket.Prompt, retrieval.MaxResults)
		if err != nil {
			return nil, err
		}
		ranks[string(mode)] = retrieval.Rank(found, ticket.Relevant)
	}
	return ranks, nil
}
