package analysis

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyAReplicationThatDisagreesContradicts(t *testing.T) {
	first := ClaimEvidence{Judgement{Verdict: Finding, Direction: Better}, 0.065, Test{Interval: Interval{0.03, 0.1}, Adjusted: 0.001}, 40}
	for interval, want := range map[Interval]ClaimStatus{
		{-0.005, 0.075}: Established,
		{0.01, 0.04}:    Established,
		{-0.03, 0.03}:   Contradicted,
	} {
		second := ClaimEvidence{Judgement{Verdict: NoMeaningfulDifference}, (interval[0] + interval[1]) / 2, Test{Interval: interval}, 40}
		got, _ := JudgeClaim([]ClaimEvidence{first, second})
		require.Equal(t, want, got, interval)
	}
}
