package stopping

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

func racing(arms int) *Monitor {
	board := blank(arms).Scoreboard
	board.Best, board.Design.TestHarm = true, false
	return New(board)
}

func standings(m *Monitor) []sequential.State { return lists.Map(m.Tests, (*ArmTest).Standing) }

func TestOnlyTheWinnerRunsFreshBlocks(t *testing.T) {
	m := racing(4)
	blocks := play(m, func(_, arm int) *float64 { return &[]float64{0.1, 0.4, 1, 0}[arm] })
	require.Equal(t, []sequential.State{Beaten, sequential.Better, sequential.NotBetter}, standings(m))
	winner, fresh := m.Tests[1], FreshBlocks(m.Design.Effect, testBlocks)
	require.Same(t, winner, m.Race.Leader)
	require.Same(t, winner, m.Tests[0].BeatenBy)
	require.Equal(t, []int{winner.Reached, winner.Reached + fresh, winner.Reached + fresh}, []int{m.Race.Picked, winner.Used, blocks})
	require.Less(t, m.Tests[0].Used, winner.Reached, "a rival need not wait for the finding")
}

func TestAnArmThatStartsSlowlyCanStillWin(t *testing.T) {
	m := racing(3)
	play(m, func(block, arm int) *float64 {
		if block < 3 {
			return &[]float64{0, 0.6, 0.3}[arm]
		}
		return &[]float64{0, 0.6, 1}[arm]
	})
	require.Same(t, m.Tests[1], m.Race.Leader)
}

func TestALeaderThatIsNeverFoundBetterDoesNotWin(t *testing.T) {
	const arms = 11
	m, led := racing(arms), false
	play(m, func(_, arm int) *float64 {
		if led = led || m.Race.Leader != nil; !led && arm == 1 || led && arm == Control {
			return new(1.0)
		}
		return new(0.0)
	})
	require.True(t, led)
	require.Nil(t, m.Race.Leader)
	require.Zero(t, m.Race.Picked)
}

func TestTheOrderOfEndingDecidesNoRace(t *testing.T) {
	const arms = 5
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		scores := make([]*float64, testBlocks*arms)
		for i := range scores {
			if random.Float64() > 0.02 {
				scores[i] = new(float64(min(1, random.IntN(1+i%arms))))
			}
		}
		inOrder, shuffled := racing(arms), racing(arms)
		play(inOrder, func(block, arm int) *float64 { return scores[block*arms+arm] })
		for _, i := range random.Perm(len(scores)) {
			shuffled.Add(at(i/arms, i%arms), Result{Score: scores[i]})
		}
		require.Equal(t, inOrder.Tests, shuffled.Tests)
		require.Positive(t, inOrder.Race.Picked)
		require.Equal(t, inOrder.Race.Picked, shuffled.Race.Picked)
	}
}
