package report

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func TestAnExtendedDesignIsNoPlannedTest(t *testing.T) {
	for name, c := range map[string]struct {
		attempts int
		seen     notebook.Seen
	}{
		"more attempts": {1, notebook.Seen{State: notebook.Finished, Blocks: 4}},
		"more budget":   {3, notebook.Seen{State: notebook.OutOfBudget, Blocks: 4}},
	} {
		results, first := twoArms(4, 3, armWins), twoArms(4, c.attempts, armWins).Plan
		results.Protocol = notebook.Protocol{First: first, Amendments: []notebook.Amendment{{Look: true}}, AsPlanned: &first.Experiment, AtLook: c.seen}
		r := Build(results)
		got := r.Comparisons[0]
		require.Equal(t, &AsPlanned{analysis.Lead, new(analysis.Better), 8}, got.AsPlanned, name)
		require.Equal(t, analysis.Finding, got.Verdict, name)
		require.InDelta(t, 2*got.P, got.Adjusted, 1e-12, name)
		require.Regexp(t, `^Not a planned test: .* the verdict is lead \(better\)\. Finding: `, r.Verdicts()[0], name)
	}
}
