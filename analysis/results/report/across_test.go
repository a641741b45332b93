package report

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

func TestAcrossComparesWithinEachModelAndThenTheGains(t *testing.T) {
	for want, scores := range map[analysis.Verdict][]float64{
		analysis.Finding:                {0.8, 0.8, 0.2, 0.7},
		analysis.NoMeaningfulDifference: {0.5, 0.8, 0.2, 0.5},
	} {
		results := night(names("task-", 10), []string{"control@large", "skill@large", "control@small", "skill@small"}, 10, func(_, arm, _ int) float64 { return scores[arm] })
		e := &results.Plan.Experiment
		for i := range e.Arms {
			_, e.Arms[i].Under, _ = strings.Cut(e.Arms[i].Name, "@")
		}
		r := Build(results)
		require.Equal(t, []string{"control@large", "control@small"}, lists.Map(r.Comparisons, func(c Comparison) string { return c.Control }))
		require.Len(t, r.Across, 1)
		require.Equal(t, want, r.Across[0].Verdict)
		require.InDelta(t, scores[3]-scores[2]-(scores[1]-scores[0]), r.Across[0].Difference, 1e-9)
	}
}
