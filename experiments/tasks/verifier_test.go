package tasks

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABadRewardIsAnError(t *testing.T) {
	for _, text := range []string{"NaN", "inf", "-inf", "7", "-1", "", " \n", "1 1", "pass", "1e999"} {
		_, err := ReadVerifierResult("reward.txt", text)
		require.Error(t, err, text)
	}
	for _, text := range []string{"{}", "null", "1", `{"reward": null}`, `{"reward": "1"}`, `{"reward": 7}`, `{"reward": NaN}`, `{"a": 1, "b": 1}`} {
		_, err := ReadVerifierResult("reward.json", text)
		require.Error(t, err, text)
	}
}

func TestGatesReadRewardsByName(t *testing.T) {
	plain, err := ReadVerifierResult("reward.txt", "\uFEFF 0.5\r\n")
	require.NoError(t, err)
	named, err := ReadVerifierResult("reward.json", `{"reward": 0.25, "tests run": 12}`)
	require.NoError(t, err)
	require.Equal(t, 0.25, named.Score)

	half := TicketGate{AtLeast: map[string]float64{"reward": 0.5}}
	require.True(t, half.Passes(plain))
	require.False(t, half.Passes(named))
	counted := TicketGate{AtLeast: map[string]float64{"tests run": 12}}
	require.False(t, counted.Passes(plain))
	require.True(t, counted.Passes(named))
	require.False(t, TicketGate{AboveZero: true}.Passes(VerifierResult{}))
}

func TestCreditIsTheBaseAndAShareOfTheRest(t *testing.T) {
	const checks = `{"checks": {"a": "pass", "b": "pass", "c": "fail (allowed)"}, "grading": {"base_credit": 0.6, "points": {"b": 3, "c": 1}}}`
	for reward, score := range map[float64]float64{1: 0.9, 0.5: 0.9, 0: 0} {
		verdict := VerifierResult{Reward: reward, Score: reward}
		require.NoError(t, verdict.AddCredit(checks))
		require.Equal(t, score, verdict.Score)
		require.Equal(t, []Part{{"a", true, nil}, {"b", true, new(3.0)}, {"c", false, new(1.0)}}, verdict.Parts)
	}
	for _, text := range []string{"{", `{"grading": {"base_credit": 2}}`, `{"grading": {"points": {"a": -1}}}`} {
		require.Error(t, new(VerifierResult).AddCredit(text), text)
	}
}
