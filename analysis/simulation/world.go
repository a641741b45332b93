// Package simulation measures the sequential test on made-up and resampled
// outcomes. Everything in it is seeded.
package simulation

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"
)

// World is a list of tasks whose chances of passing are known.
type World struct {
	Control, Arm []float64
	Fractional   bool    // a pass scores between lowestPass and 1
	Loop         *Loop   // when set, Arm is the chance of passing after a nudge
	Effect       float64 // when set, replaces the planned effect, as screening does
}

// Loop models an agent stuck in a loop. A rule nudges the arm out of it, and the control stays in it.
type Loop struct {
	Chance    float64
	NudgeCost float64 // of the arm's trial from the nudge on
	Forked    bool    // the arms share a trial until it loops
}

const (
	lowestPass = 0.4
	// A trial that does not loop costs 1.
	costBeforeLoop = 0.3
	costOfLoop     = 1.7
	// chanceLeftInLoop is the share of its chance to pass that a looping trial keeps.
	chanceLeftInLoop = 0.05
)

// Case draws the world of one repetition.
type Case func(*rand.Rand) World

// Difference is the true mean of arm minus control, in a world without loops.
func (w World) Difference() float64 {
	difference := stat.Mean(w.Arm, nil) - stat.Mean(w.Control, nil)
	if w.Fractional {
		return difference * (1 + lowestPass) / 2
	}
	return difference
}

// block is one trial of each arm.
type block struct {
	task               int
	arm, control, cost float64
}

// sweeps yields blocks without end, visiting the tasks in one shuffle after another.
func (w World) sweeps(random *rand.Rand) func() block {
	var order []int
	return func() block {
		if len(order) == 0 {
			order = random.Perm(len(w.Control))
		}
		task := order[0]
		order = order[1:]
		if w.Loop != nil {
			return w.loopingBlock(random, task)
		}
		return block{task, w.score(random, w.Arm[task]), w.score(random, w.Control[task]), 2}
	}
}

func (w World) loopingBlock(random *rand.Rand, task int) block {
	trial := func(loops bool, chance, cost float64) (float64, float64) {
		if loops {
			return w.score(random, chance), costBeforeLoop + cost
		}
		return w.score(random, w.Control[task]), 1
	}
	loops := random.Float64() < w.Loop.Chance
	control, controlCost := trial(loops, chanceLeftInLoop*w.Control[task], costOfLoop)
	switch {
	case !w.Loop.Forked:
		loops = random.Float64() < w.Loop.Chance
	case loops:
		controlCost -= costBeforeLoop
	default:
		return block{task, control, control, controlCost}
	}
	arm, armCost := trial(loops, w.Arm[task], w.Loop.NudgeCost)
	return block{task, arm, control, armCost + controlCost}
}

func (w World) score(random *rand.Rand, chance float64) float64 {
	switch {
	case random.Float64() >= chance:
		return 0
	case w.Fractional:
		return lowestPass + (1-lowestPass)*random.Float64()
	default:
		return 1
	}
}
