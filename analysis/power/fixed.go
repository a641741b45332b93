package power

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	fixedWork       = 100_000 // blocks simulated for one figure
	fewestFixedRuns = 100
	// A larger design is simulated at about this size, with a gain that is as hard to find.
	largeBlocks = 400
	// A design keeps this many tasks when it is scaled down. One with fewer is not
	// scaled, since its findings also hang on how many tasks show the gain.
	manyTasks = 40
	// Such a design is simulated with at most this many blocks, which understates the power of a larger one.
	mostBlocks = 2500
)

// Fixed is the chance that a fixed design, with these attempts at its tasks, finds the arm better when it gains this much.
func (s Simulator) Fixed(attempts []int, gain float64) float64 {
	smaller := withAbout(mostBlocks, attempts)
	if len(attempts) >= manyTasks {
		smaller = scaledDown(attempts)
		gain = min(1, gain*math.Sqrt(effectiveBlocks(attempts)/effectiveBlocks(smaller)))
	}
	found := repeat(s, max(fewestFixedRuns, fixedWork/blocksOf(smaller)), func(random *rand.Rand, pair Pair) analysis.Direction {
		return pair.world(random, len(smaller), gain).run(random, smaller, s.Paired).Found(s.Arms, s.Looks)
	})
	return share(found, func(d analysis.Direction) bool { return d == analysis.Better })
}

func (w world) run(random *rand.Rand, attempts []int, paired bool) analysis.Simulated {
	trials := func(s side) [][]float64 {
		byTask := make([][]float64, len(attempts))
		for task, n := range attempts {
			byTask[task] = make([]float64, n)
			for i := range n {
				byTask[task][i] = s.trial(random, task)
			}
		}
		return byTask
	}
	return analysis.Simulated{Arm: trials(w.arm), Control: trials(w.control), Paired: paired}
}

// scaledDown leaves out tasks before attempts, because the test treats few attempts differently from many.
func scaledDown(attempts []int) []int {
	blocks := blocksOf(attempts)
	if blocks <= largeBlocks {
		return attempts
	}
	sorted, kept := slices.Sorted(slices.Values(attempts)), make([]int, max(manyTasks, len(attempts)*largeBlocks/blocks))
	for i := range kept {
		kept[i] = sorted[(2*i+1)*len(sorted)/(2*len(kept))]
	}
	return withAbout(largeBlocks, kept)
}

// withAbout lowers the attempts in proportion, if they make more than so many blocks.
func withAbout(blocks float64, attempts []int) []int {
	factor := min(1, blocks/float64(blocksOf(attempts)))
	return lists.Map(attempts, func(n int) int { return int(math.Ceil(float64(n) * factor)) })
}

func blocksOf(attempts []int) (blocks int) {
	for _, n := range attempts {
		blocks += n
	}
	return blocks
}

// effectiveBlocks is what the attempts are worth, given that tasks weigh the same: uneven ones are worth less than their sum.
func effectiveBlocks(attempts []int) float64 {
	return float64(len(attempts)) * stat.HarmonicMean(lists.Map(attempts, func(n int) float64 { return float64(n) }), nil)
}
