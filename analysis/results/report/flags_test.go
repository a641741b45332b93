package report

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments/flags"
)

func TestTheVerdictIsAlsoGivenWithFlaggedTrialsScoredZero(t *testing.T) {
	flagging := func(flag string, attempts int) Comparison {
		results := twoArms(12, 4, armWins)
		for i, trial := range results.Trials {
			if trial.Attempt <= attempts {
				results.Trials[i].Flags = []string{flag}
			}
		}
		built := Build(results)
		require.Equal(t, 1.0, *built.Arms[1].Mean, "no score changes")
		return built.Comparisons[0]
	}
	all := flagging(flags.RewroteTest, 4)
	require.Equal(t, analysis.GeneralFinding, all.Verdict)
	require.True(t, all.FlaggedAsZero.Changes)
	require.False(t, all.FlaggedAsZero.Verdict.IsFinding())
	require.Zero(t, *all.FlaggedAsZero.Difference)

	some := flagging(flags.HuntedAnswers, 1).FlaggedAsZero
	require.Equal(t, &FlaggedAsZero{Rescored{analysis.GeneralFinding, new(analysis.Better), false}, new(0.75)}, some)

	require.Nil(t, flagging(flags.SilentTruncation, 4).FlaggedAsZero)
}
