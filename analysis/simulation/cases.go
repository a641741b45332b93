package simulation

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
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

// Cancelling gives the arm the control's chances on other tasks: large gains and losses that sum to zero.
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

// Nudged models a rule that fires in the given share of trials, and rescues enough of them to
// gain effect, or all if that is too few. With no effect, the trial keeps looping after the nudge.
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

// Pairing is two arms of a table of results, with each cell's mean score taken as its chance of passing.
type Pairing struct {
	World
	ArmName, ControlName string
}

// Pairings lists every ordered pair of arms that share a task, on the tasks that they share.
func Pairings(entries []imports.Entry) []Pairing {
	scores := map[string]map[string][]float64{}
	for _, entry := range entries {
		if !analysis.ValidScore(entry.Score) {
			continue
		}
		if scores[entry.Arm] == nil {
			scores[entry.Arm] = map[string][]float64{}
		}
		scores[entry.Arm][entry.Task] = append(scores[entry.Arm][entry.Task], *entry.Score)
	}
	var pairings []Pairing
	arms := slices.Sorted(maps.Keys(scores))
	for _, arm := range arms {
		for _, control := range arms {
			if pairing := pair(scores[arm], scores[control]); len(pairing.Arm) > 0 {
				pairing.ArmName, pairing.ControlName = arm, control
				pairings = append(pairings, pairing)
			}
		}
	}
	return pairings
}

func pair(arm, control map[string][]float64) Pairing {
	var pairing Pairing
	for _, task := range slices.Sorted(maps.Keys(arm)) {
		if control[task] != nil {
			pairing.Arm = append(pairing.Arm, stat.Mean(arm[task], nil))
			pairing.Control = append(pairing.Control, stat.Mean(control[task], nil))
		}
	}
	return pairing
}
