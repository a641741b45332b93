package power

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// Simulator simulates one arm's comparison with the control.
type Simulator struct {
	Pairs  []Pair // at least one; runs use them in rotation
	Arms   int    // besides the control
	Looks  int    // further looks that a fixed design's finding must allow for
	Paired bool   // the trials are analysed as pairs, as forked and mirrored ones are

	Goal      experiments.Goal
	CostLimit float64 // for a goal of cheaper, the most that a trial can cost over the control's mean; 0 if there is no limit
}

// The number of runs falls as they grow longer, to keep planning quick.
const mostRuns, fewestRuns = 600, 40

// repeat gives each run its own seed, so that two designs are tried on the same simulated tasks.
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
	return float64(len(lists.Filter(items, holds))) / float64(len(items))
}

const (
	fixedWork       = 100_000 // blocks simulated for one figure
	fewestFixedRuns = 100
	// A larger design is simulated at about this size, with a gain that is as hard to find.
	largeBlocks = 400
	// Scaling down keeps at least this many tasks. A design with fewer is not scaled
	// down, since its findings also depend on how many tasks show the gain.
	manyTasks = 40
	// A design that is not scaled down is simulated with at most this many blocks, which understates the power of a larger one.
	mostBlocks = 2500
)

// Fixed is the chance that a fixed design, with these attempts at its tasks, finds the arm better when it gains this much.
// For a goal of cheaper, gain is the loss to rule out, and the arm is as good and saves StatedSaving.
func (s Simulator) Fixed(attempts []int, gain float64) float64 {
	smaller := cappedAt(mostBlocks, attempts)
	if len(attempts) >= manyTasks {
		smaller = scaledDown(attempts)
		gain = min(1, gain*math.Sqrt(effectiveBlocks(attempts)/effectiveBlocks(smaller)))
	}
	found := repeat(s, max(fewestFixedRuns, fixedWork/blocksOf(smaller)), func(random *rand.Rand, pair Pair) bool {
		if s.Goal == experiments.Cheaper {
			return pair.world(random, len(smaller), 0).run(random, smaller, s.Paired).NoWorse(gain, s.Arms, s.Looks) && s.findsSaving(random, cappedAt(mostBlocks, attempts))
		}
		return pair.world(random, len(smaller), gain).run(random, smaller, s.Paired).Found(s.Arms, s.Looks) == analysis.Better
	})
	return share(found, func(found bool) bool { return found })
}

func (s Simulator) findsSaving(random *rand.Rand, attempts []int) bool {
	spent := newCosts(random, len(attempts), StatedSaving, s.CostLimit).run(random, attempts[:min(len(attempts), mostBlocks)])
	spent.Looks = s.Looks
	return spent.Cheaper(s.Arms)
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
	return cappedAt(largeBlocks, kept)
}

// cappedAt lowers the attempts in proportion, if their sum is over blocks.
func cappedAt(blocks float64, attempts []int) []int {
	factor := min(1, blocks/float64(blocksOf(attempts)))
	return lists.Map(attempts, func(n int) int { return int(math.Ceil(float64(n) * factor)) })
}

func blocksOf(attempts []int) (blocks int) {
	for _, n := range attempts {
		blocks += n
	}
	return blocks
}

// effectiveBlocks is the effective sample size. Tasks weigh the same, so uneven attempts count for less than their sum.
func effectiveBlocks(attempts []int) float64 {
	return float64(len(attempts)) * stat.HarmonicMean(lists.Map(attempts, func(n int) float64 { return float64(n) }), nil)
}
