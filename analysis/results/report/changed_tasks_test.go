package report

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func change(control, arm, attempts int) TaskChange {
	return TaskChange{Arm: PassCount{arm, attempts}, Control: PassCount{control, attempts}}
}

func TestATaskIsTestedByFishersExactTest(t *testing.T) {
	for task, want := range map[TaskChange]float64{
		change(5, 0, 5): 2.0 / 252, change(0, 4, 5): 10.0 / 210, change(3, 0, 3): 0.1, change(2, 2, 5): 1, change(5, 5, 5): 1,
	} {
		seen, _ := task.allocations()
		require.InDelta(t, want, seen.p, 1e-12, task)
	}
}

func TestOnlyClearChangesAreNamed(t *testing.T) {
	repeated := func(task TaskChange, n int) []TaskChange { return slices.Repeat([]TaskChange{task}, n) }
	for name, c := range map[string]struct {
		tasks        []TaskChange
		broke, fixed int
	}{
		"too few attempts":        {repeated(change(3, 0, 3), 10), 0, 0},
		"just enough attempts":    {repeated(change(fewestAttempts, 0, fewestAttempts), 1), 1, 0},
		"many at once":            {repeated(change(5, 0, 5), 50), 50, 0},
		"one among steady tasks":  {append(repeated(change(5, 5, 5), 80), change(0, 5, 5)), 0, 1},
		"one among erratic tasks": {append(repeated(change(2, 3, 5), 80), change(0, 5, 5)), 0, 0},
	} {
		broke, fixed := changedTasks(c.tasks)
		require.Equal(t, []int{c.broke, c.fixed}, []int{len(broke), len(fixed)}, name)
	}
}

func TestLuckSeldomNamesATask(t *testing.T) {
	const runs = 1000
	random := rand.New(rand.NewPCG(1, 1))
	for _, shape := range []struct{ tasks, attempts int }{{1, 4}, {3, 5}, {20, 5}, {80, 5}, {30, 10}, {5, 30}} {
		named := 0
		for range runs {
			tasks := make([]TaskChange, shape.tasks)
			for i := range tasks {
				tasks[i] = change(0, 0, shape.attempts)
				rate := 0.2 + 0.6*random.Float64()
				for range shape.attempts {
					tasks[i].Arm.Passed += oneIf(random.Float64() < rate)
					tasks[i].Control.Passed += oneIf(random.Float64() < rate)
				}
			}
			broke, fixed := changedTasks(tasks)
			named += oneIf(len(broke)+len(fixed) > 0)
		}
		t.Logf("%+v: %d of %d", shape, named, runs)
		require.LessOrEqual(t, named, runs/20, shape)
	}
}
