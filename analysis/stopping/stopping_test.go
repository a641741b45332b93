package stopping

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
)

const testTasks, testBlocks = 5, 150

func blank(arms int) *Monitor {
	return New(Scoreboard{Design: sequential.Design{Effect: 0.2, Arms: arms - 1, Tasks: testTasks, TestHarm: true}, Blocks: testBlocks, Scores: make([][]float64, arms)})
}

func at(block, arm int) Position { return Position{Block: block, Task: block % testTasks, Arm: arm} }

// play ends whole blocks in order until the monitor is done, and counts them.
func play(m *Monitor, score func(block, arm int) *float64) (blocks int) {
	for ; !m.Done(); blocks++ {
		for arm := range m.Scores {
			m.Add(at(blocks, arm), Result{Score: score(blocks, arm)})
		}
	}
	return blocks
}

func armsWin(_, arm int) *float64 { return new(min(1, float64(arm))) }

func invalidAt(places ...Position) func(block, arm int) *float64 {
	return func(block, arm int) *float64 {
		for _, place := range places {
			if place == at(block, arm) {
				return nil
			}
		}
		return armsWin(block, arm)
	}
}

func TestTheOrderOfEndingDecidesNothing(t *testing.T) {
	const arms = 3
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		scores := make([]*float64, testBlocks*arms)
		for i := range scores {
			if random.Float64() > 0.02 {
				scores[i] = new(float64(random.IntN(2+i%arms)) / float64(1+i%arms))
			}
		}
		inOrder, shuffled := blank(arms), blank(arms)
		play(inOrder, func(block, arm int) *float64 { return scores[block*arms+arm] })
		for _, i := range random.Perm(len(scores)) {
			shuffled.Add(at(i/arms, i%arms), Result{Score: scores[i]})
		}
		require.Equal(t, inOrder.Tests, shuffled.Tests)

		text, err := json.Marshal(shuffled.Scoreboard)
		require.NoError(t, err)
		var board Scoreboard
		require.NoError(t, json.Unmarshal(text, &board))
		require.Equal(t, inOrder.Tests, New(board).Tests)
	}
}

func TestAGapHoldsOnlyTheArmsThatNeedIt(t *testing.T) {
	m := blank(3)
	for block := range 3 {
		for arm := range 3 {
			if at(block, arm) != at(1, 2) {
				m.Add(at(block, arm), Result{Score: armsWin(block, arm)})
			}
		}
	}
	require.Equal(t, []int{3, 1, 1}, []int{m.Tests[0].Reached, m.Tests[1].Reached, m.Front()})
}

func TestAWinRunsOnUntilItSurvivesItsInvalidTrials(t *testing.T) {
	m := blank(2)
	blocks := play(m, invalidAt(at(2, Control), at(2, 1)))
	bet := m.Tests[0]
	require.Equal(t, sequential.Better, bet.State())
	require.Equal(t, bet.Blocks()+1, bet.Reached, "the block is skipped")
	require.Greater(t, blocks, bet.Reached)
	worst, _ := m.Rescored(bet, againstArm)
	require.Equal(t, sequential.Better, worst.State())
	require.Empty(t, m.Retries())
	require.Equal(t, bet.Evidence(), m.Trace(bet)[bet.Reached-1])
}

func TestHarmIsShownOrRuledOutWhateverTheInvalidTrialsScored(t *testing.T) {
	for want, c := range map[sequential.State]struct {
		score float64 // of the arm, where the control scores 1
		fill  analysis.Imputation
	}{sequential.Worse: {0, forArm}, sequential.NotBetter: {1, againstArm}} {
		m := blank(2)
		blocks := play(m, func(block, arm int) *float64 {
			if block == 2 {
				return nil
			}
			return &[]float64{1, c.score}[arm]
		})
		confirming, _ := m.Rescored(m.Tests[0], c.fill)
		require.Equal(t, []sequential.State{want, want}, []sequential.State{m.Tests[0].State(), confirming.State()})
		require.Greater(t, blocks, m.Tests[0].Reached)
		require.Empty(t, m.Retries())
	}
}

func TestAnEarlierReleasesDesignKeepsItsCap(t *testing.T) {
	for harm, blocks := range map[experiments.Harm]int{"": 394, experiments.TestHarm: 786, experiments.IgnoreHarm: 786} {
		e := experiments.Experiment{Design: experiments.Design{Kind: experiments.Sequential, Effect: 0.1, Harm: harm}, Control: "a", Arms: []experiments.Arm{{Name: "a"}, {Name: "b"}}}
		require.Equal(t, blocks, MaxBlocks(e))
	}
}

func TestNoRetryTouchesADecision(t *testing.T) {
	m := blank(3)
	score := invalidAt(at(1, Control), at(2, 1), at(3, 2), at(100, Control))
	for block := range 101 {
		m.Add(at(block, Control), Result{Score: score(block, Control)})
		m.Add(at(block, 1), Result{Score: score(block, 1)})
		if block < 5 {
			m.Add(at(block, 2), Result{Score: score(block, 2)})
		}
	}
	require.Equal(t, []bool{false, true}, []bool{m.Wants(1), m.Wants(2)})
	require.Equal(t, []Position{at(3, 2), at(100, Control)}, m.Retries())

	decided := *m.Tests[0]
	for _, place := range m.Retries() {
		m.Add(place, Result{Score: new(1.0)})
	}
	require.Equal(t, decided, *m.Tests[0])
	require.Equal(t, 4, m.Tests[1].Blocks(), "the retried block is back")
}

func TestDesignFollowsScreeningButTheCapDoesNot(t *testing.T) {
	e := experiments.Experiment{
		Design: experiments.Design{Kind: experiments.Sequential, Effect: 0.1}, Concurrency: 11,
		Control: "a", Arms: []experiments.Arm{{Name: "a"}, {Name: "b"}}, Tasks: []tasks.Task{{Name: "mid", Attempts: 1000}},
		Screening: experiments.Screening{
			Seen:          map[string]experiments.TaskHistory{"mid": {Trials: 6, Sum: 3}, "hard": {Trials: 6}},
			Uninformative: []string{"hard"},
		},
	}
	require.InDelta(t, 0.1*12.25/((12.25+3.25)/2), DesignOf(e).Effect, 1e-9)
	require.Equal(t, 394, FixedTrials(e))
	require.Empty(t, Warnings(e))
	e.Concurrency = 32
	require.Contains(t, Warnings(e)[0], "11 or fewer")
	e.Tasks = append(e.Tasks, tasks.Task{Name: "brief", Attempts: 2})
	require.Contains(t, Warnings(e)[1], "different attempts")
}
