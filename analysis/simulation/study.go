package simulation

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
)

// Study repeats an experiment.
type Study struct {
	Design      sequential.Design // its Tasks comes from the world
	Repetitions int
	Seed        uint64
}

// Result holds means over the repetitions.
type Result struct {
	Blocks, Spend            float64
	Better, Worse, NotBetter float64 // shares
}

// Sequential runs the product's test to its stop, or to the default cap.
func (s Study) Sequential(draw Case) Result {
	var blocks, spend float64
	states := map[sequential.State]float64{}
	s.repeat(draw, func(world World, next func() block) {
		test, cost := s.run(world, next)
		blocks += float64(test.Blocks())
		spend += cost
		states[test.State()]++
	})
	n := float64(s.Repetitions)
	return Result{blocks / n, spend / n, states[sequential.Better] / n, states[sequential.Worse] / n, states[sequential.NotBetter] / n}
}

// Coverage is the share of final intervals that hold the true difference.
func (s Study) Coverage(draw Case) float64 {
	var covered float64
	s.repeat(draw, func(world World, next func() block) {
		test, _ := s.run(world, next)
		if interval := test.Interval(); interval[0] <= world.Difference() && world.Difference() <= interval[1] {
			covered++
		}
	})
	return covered / float64(s.Repetitions)
}

func (s Study) run(world World, next func() block) (test *sequential.Test, cost float64) {
	design, limit := s.Design, s.Design.MaxBlocks(sequential.CapVariance)
	design.Tasks, design.Effect = len(world.Control), cmp.Or(world.Effect, design.Effect)
	for test = sequential.New(design); test.State() == sequential.Continue && test.Blocks() < limit; {
		b := next()
		test.Add(b.task, b.arm-b.control)
		cost += b.cost
	}
	return test, cost
}

// repeat seeds each repetition anew, so that methods are compared on the same outcomes.
func (s Study) repeat(draw Case, experiment func(world World, next func() block)) {
	for repetition := range s.Repetitions {
		random := rand.New(rand.NewPCG(s.Seed, uint64(repetition)))
		world := draw(random)
		experiment(world, world.sweeps(random))
	}
}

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

// FixedBlocks is the fewest blocks that give that design analysis.TargetPower, or -1 if it takes more than most.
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
