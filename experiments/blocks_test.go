package experiments

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
)

func randomExperiment(random *rand.Rand) Experiment {
	e := Experiment{Name: "e", Seed: random.Int64()}
	for i := range 1 + random.IntN(4) {
		e.Arms = append(e.Arms, Arm{Name: fmt.Sprint("arm", i)})
	}
	for i := range 1 + random.IntN(8) {
		e.Tasks = append(e.Tasks, tasks.Task{Name: fmt.Sprint("task", i), Attempts: 1 + random.IntN(4)})
	}
	return e
}

func launchOrder(e Experiment) []TrialID {
	var order []TrialID
	for _, block := range e.Blocks() {
		order = append(order, e.TrialsOf(block)...)
	}
	return order
}

func TestBlocksAreBalanced(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		e := randomExperiment(random)
		var want []TrialID
		for _, task := range e.Tasks {
			for attempt := range task.Attempts {
				for _, arm := range e.Arms {
					want = append(want, TrialID{"e", task.Name, arm.Name, attempt + 1})
				}
			}
		}
		order := launchOrder(e)
		require.ElementsMatch(t, want, order)
		require.True(t, slices.IsSortedFunc(order, func(a, b TrialID) int { return a.Attempt - b.Attempt }))
		for block := range slices.Chunk(order, len(e.Arms)) {
			for _, trial := range block {
				require.Equal(t, Block{block[0].Task, block[0].Attempt}, Block{trial.Task, trial.Attempt})
			}
		}
	}
}

func TestOrderSurvivesReorderingAndExtension(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 200 {
		e := randomExperiment(random)
		want := launchOrder(e)

		slices.Reverse(e.Arms)
		slices.Reverse(e.Tasks)
		require.Equal(t, want, launchOrder(e))

		e.Arms = append(e.Arms, Arm{Name: "new"})
		e.Tasks = append(e.Tasks, tasks.Task{Name: "new", Attempts: 2})
		e.Tasks[0].Attempts += 2
		old := slices.DeleteFunc(launchOrder(e), func(id TrialID) bool { return !slices.Contains(want, id) })
		require.Equal(t, want, old)
	}
}

func TestNoArmOrTaskIsFavoured(t *testing.T) {
	e := Experiment{
		Arms:  []Arm{{Name: "a"}, {Name: "b"}},
		Tasks: []tasks.Task{{Name: "x", Attempts: 1}, {Name: "y", Attempts: 1}},
	}
	first := map[TrialID]int{}
	for e.Seed = range int64(2000) {
		first[launchOrder(e)[0]]++
	}
	require.Len(t, first, 4)
	for _, count := range first {
		require.InDelta(t, 500, count, 75)
	}
}
