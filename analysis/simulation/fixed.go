package simulation

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nightlab-dev/nightlab/analysis"
)

// FixedPower is the power of a fixed design at each number of blocks from 0 to most. Its test
// is the z form of shuffling within tasks, which needs fewer blocks than the exact one.
func (s Study) FixedPower(draw Case, most int) []float64 {
	critical := distuv.UnitNormal.Quantile(1 - 1/s.Design.Goal())
	power := make([]float64, most+1)
	s.repeat(draw, func(world World, next func() block) {
		cells := make([]pooled, len(world.Control))
		var sum, variance float64
		for blocks := 1; blocks <= most; blocks++ {
			b := next()
			sum += b.arm - b.control
			variance += cells[b.task].add(b)
			if sum > critical*math.Sqrt(variance) {
				power[blocks] += 1 / float64(s.Repetitions)
			}
		}
	})
	return power
}

// FixedBlocks is the fewest blocks that give that design analysis.TargetPower, or -1 if most do not.
func (s Study) FixedBlocks(draw Case, most int) int {
	return slices.IndexFunc(s.FixedPower(draw, most), func(power float64) bool { return power >= analysis.TargetPower })
}

// ExactPower is the power of the product's own fixed test with so many attempts at each task.
func (s Study) ExactPower(draw Case, attempts int) float64 {
	var found float64
	s.repeat(draw, func(world World, next func() block) {
		var pair analysis.Pair
		for range attempts * len(world.Control) {
			b := next()
			pair.Arm = append(pair.Arm, analysis.Trial{Task: strconv.Itoa(b.task), Score: &b.arm})
			pair.Control = append(pair.Control, analysis.Trial{Task: strconv.Itoa(b.task), Score: &b.control})
		}
		if analysis.Found(pair, s.Design.Arms) == analysis.Better {
			found++
		}
	})
	return found / float64(s.Repetitions)
}

// BlockCost is the mean cost of a block.
func (s Study) BlockCost(draw Case) float64 {
	var cost float64
	s.repeat(draw, func(world World, next func() block) {
		for range world.Control {
			cost += next().cost / float64(len(world.Control))
		}
	})
	return cost / float64(s.Repetitions)
}

// pooled sums up both arms' scores on one task.
type pooled struct{ trials, sum, squares, variance float64 }

// add returns how much the block changes the variance of the summed differences under shuffling.
func (p *pooled) add(b block) float64 {
	before := p.variance
	p.trials += 2
	p.sum += b.arm + b.control
	p.squares += b.arm*b.arm + b.control*b.control
	p.variance = (p.trials*p.squares - p.sum*p.sum) / (p.trials - 1)
	return p.variance - before
}
