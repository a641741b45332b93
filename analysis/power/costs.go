package power

import (
	"cmp"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
)

// StatedSaving is the share of the control's cost that a cheaper arm is taken to save.
const StatedSaving = 0.3

// Costs are log-normal. These are the standard deviations of the logarithm of input tokens on the Terminal-Bench leaderboard.
const betweenTasks, withinTask = 0.8, 0.55

// costs holds a simulated experiment's true costs, in units of the control's mean.
type costs struct {
	byTask        []float64
	saving, limit float64 // a limit of 0 is none
}

func newCosts(random *rand.Rand, tasks int, saving, limit float64) costs {
	c := costs{make([]float64, tasks), saving, limit}
	for task := range c.byTask {
		c.byTask[task] = logNormal(random, betweenTasks)
	}
	return c
}

// logNormal has a mean of 1.
func logNormal(random *rand.Rand, spread float64) float64 {
	return math.Exp(spread*random.NormFloat64() - spread*spread/2)
}

func (c costs) block(random *rand.Rand, task int) sequential.Costs {
	trial := func(factor float64) float64 {
		return min(cmp.Or(c.limit, math.Inf(1)), factor*c.byTask[task]*logNormal(random, withinTask))
	}
	return sequential.Costs{Arm: trial(1 - c.saving), Control: trial(1)}
}

func (c costs) run(random *rand.Rand, attempts []int) (pair analysis.UsePair) {
	for task, n := range attempts {
		name := strconv.Itoa(task)
		for range n {
			block := c.block(random, task)
			pair.Arm, pair.Control = append(pair.Arm, analysis.Use{Task: name, Amount: &block.Arm}), append(pair.Control, analysis.Use{Task: name, Amount: &block.Control})
		}
	}
	pair.Limit = cmp.Or(c.limit, pair.AssumedLimit())
	return pair
}
