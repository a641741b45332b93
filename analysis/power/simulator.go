package power

import (
	"math/rand/v2"

	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// Simulator simulates one arm's comparison with the control.
type Simulator struct {
	Pairs  []Pair // at least one; they take turns
	Arms   int    // besides the control
	Looks  int    // further ones that a fixed design's finding must allow for
	Paired bool   // the trials are analysed as pairs, as forked ones are
}

// The number of runs falls as they grow longer, to keep planning quick.
const mostRuns, fewestRuns = 600, 40

// repeat gives each run its own seed, so that two designs are tried on the same worlds.
func repeat[Result any](s Simulator, runs int, run func(*rand.Rand, Pair) Result) []Result {
	numbers := make([]int, max(fewestRuns, min(mostRuns, runs)))
	for i := range numbers {
		numbers[i] = i
	}
	return parallel.Map(numbers, func(i int) Result {
		return run(rand.New(rand.NewPCG(1, uint64(i))), s.Pairs[i%len(s.Pairs)])
	})
}

func share[Item any](items []Item, holds func(Item) bool) float64 {
	count := 0
	for _, item := range items {
		if holds(item) {
			count++
		}
	}
	return float64(count) / float64(len(items))
}
