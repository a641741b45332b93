package report

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func TestThereIsNoFindingWhenAnotherModelAnswered(t *testing.T) {
	served := func(asked, model, provider string) notebook.Served {
		return notebook.Served{Asked: asked, Server: transcript.Server{Model: model, Provider: provider}}
	}
	usual := served("m", "vendor/m-2026-05-01", "Fast")
	for other, want := range map[notebook.Served]analysis.Verdict{
		usual:                                      analysis.GeneralFinding,
		served("m", "m", ""):                       analysis.GeneralFinding,
		served("m", "M-20260501", "Fast"):          analysis.GeneralFinding,
		served("n", "n", "Slow"):                   analysis.GeneralFinding,
		served("m", "m-2026-09-01", "Fast"):        analysis.Lead,
		served("m", "standby", "Fast"):             analysis.Lead,
		served("m", "vendor/m-2026-05-01", "Slow"): analysis.Lead,
	} {
		results := twoArms(6, 4, armWins)
		for i := range results.Trials {
			results.Trials[i].Served = []notebook.Served{usual}
		}
		results.Trials[5].Served = []notebook.Served{other}
		built := Build(results)
		got := built.Comparisons[0]
		require.Equal(t, want, got.Verdict, other)
		if want == analysis.Lead {
			require.Equal(t, []analysis.Flag{analysis.ServedModel}, got.Flags)
			require.ElementsMatch(t, []notebook.Served{usual, other}, got.ServedApart)
			require.Contains(t, built.Verdicts()[0], other.Model+" at "+other.Provider)
		}
	}
}
