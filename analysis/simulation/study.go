package simulation

import (
	"cmp"
	"math/rand/v2"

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
