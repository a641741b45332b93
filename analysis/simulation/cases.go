package simulation

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Population draws the control's chance of passing each task from a beta distribution.
type Population struct {
	Tasks       int
	Alpha, Beta float64
	Fractional  bool
}

// Same is an arm that changes nothing.
func (p Population) Same(random *rand.Rand) World {
	chances := make([]float64, p.Tasks)
	for i := range chances {
		chances[i] = distuv.Beta{Alpha: p.Alpha, Beta: p.Beta, Src: random}.Rand()
	}
	return World{Control: chances, Arm: chances, Fractional: p.Fractional}
}

// Odds multiplies every task's odds alike, so that the mean score moves by effect.
func (p Population) Odds(effect float64) Case {
	return func(random *rand.Rand) World {
		world := p.Same(random)
		low, high := -30.0, 30.0
		for range 24 {
			middle := (low + high) / 2
			world.Arm = timesOdds(world.Control, math.Exp(middle))
			if world.Difference() < effect {
				low = middle
			} else {
				high = middle
			}
		}
		return world
	}
}

// Unlock turns the same share of every task's failures into passes.
func (p Population) Unlock(effect float64) Case {
	return func(random *rand.Rand) World {
		world := p.Same(random)
		share := min(1, effect/(1-stat.Mean(world.Control, nil)))
		world.Arm = lists.Map(world.Control, func(chance float64) float64 { return chance + share*(1-chance) })
		return world
	}
}

// Cancelling deals the control's chances out to other tasks: large gains and losses that sum to zero.
func (p Population) Cancelling(random *rand.Rand) World {
	world := p.Same(random)
	world.Arm = append([]float64{world.Control[p.Tasks-1]}, world.Control[:p.Tasks-1]...)
	return world
}

// TradeOff gains on hard tasks what it loses on the easiest, so that the mean stays.
func (p Population) TradeOff(random *rand.Rand) World {
	const easy = 0.9
	world := p.Same(random)
	world.Arm = timesOdds(world.Control, math.E)
	var gain, room float64
	for task, chance := range world.Control {
		if chance > easy {
			room += chance
		} else {
			gain += world.Arm[task] - chance
		}
	}
	if gain > room {
		return p.TradeOff(random)
	}
	for task, chance := range world.Control {
		if chance > easy {
			world.Arm[task] = chance * (1 - gain/room)
		}
	}
	return world
}

// Nudged is a rule that fires in the given share of trials and rescues enough of them to
// gain effect, or all of them. With no effect the nudged trial loops on.
func (p Population) Nudged(fires, effect float64, forked bool) Case {
	loop := &Loop{Chance: fires, NudgeCost: 0.8, Forked: forked}
	if effect == 0 {
		loop.NudgeCost = costOfLoop
	}
	kept := min(1, chanceLeftInLoop+effect/(fires*p.Alpha/(p.Alpha+p.Beta)))
	return func(random *rand.Rand) World {
		world := p.Same(random)
		world.Arm, world.Loop = lists.Map(world.Control, func(chance float64) float64 { return kept * chance }), loop
		return world
	}
}

// Screened drops the floor and ceiling tasks after so many earlier trials of the control.
func (c Case) Screened(effect float64, trials int) Case {
	return func(random *rand.Rand) World {
		world := c(random)
		screened := World{Fractional: world.Fractional}
		var kept, all []sequential.History
		for task, chance := range world.Control {
			history := sequential.History{Trials: trials}
			for range trials {
				history.Sum += world.score(random, chance)
			}
			all = append(all, history)
			if label := analysis.Screen(history.Sum, trials).Label; label != analysis.FloorTask && label != analysis.CeilingTask {
				kept = append(kept, history)
				screened.Control, screened.Arm = append(screened.Control, chance), append(screened.Arm, world.Arm[task])
			}
		}
		if len(kept) == 0 {
			return world
		}
		screened.Effect = sequential.ScreenedEffect(effect, kept, all)
		return screened
	}
}

// OneOf draws from given worlds.
func OneOf(worlds ...World) Case {
	return func(random *rand.Rand) World { return worlds[random.IntN(len(worlds))] }
}

func timesOdds(chances []float64, factor float64) []float64 {
	return lists.Map(chances, func(chance float64) float64 { return chance * factor / (chance*factor + 1 - chance) })
}
