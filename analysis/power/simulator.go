package power

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// Simulator simulates one arm's comparison with the control.
type Simulator struct {
	Pairs  []Pair // at least one; runs use them in rotation
	Arms   int    // besides the control
	Looks  int    // further looks that a fixed design's finding must allow for
	Paired bool   // the trials are analysed as pairs, as forked ones are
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
func (s Simulator) Fixed(attempts []int, gain float64) float64 {
	smaller := cappedAt(mostBlocks, attempts)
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

// sequentialWork is the number of blocks simulated for one Outlook if no run stops early.
const sequentialWork = 400_000

// Outlook is the mean of a sequential design's runs.
type Outlook struct {
	ArmBlocks, ControlBlocks float64 // the control runs for as long as any arm does
	Better, HarmRuledOut     float64 // chances, for each arm
}

// runResult is how one run ended.
type runResult struct {
	blocks               int
	better, harmRuledOut bool
}

// Sequential runs a design, one block at a time and up to a cap, with every arm gaining this much.
func (s Simulator) Sequential(design sequential.Design, maxBlocks int, gain float64) Outlook {
	results := repeat(s, sequentialWork/maxBlocks, func(random *rand.Rand, pair Pair) runResult {
		design := design
		design.Tasks = min(design.Tasks, maxBlocks) // the test cannot reach more tasks than blocks
		return pair.world(random, design.Tasks, gain).runSequentially(random, design, maxBlocks)
	})
	o := Outlook{
		Better:       share(results, func(e runResult) bool { return e.better }),
		HarmRuledOut: share(results, func(e runResult) bool { return e.harmRuledOut }),
	}
	runs := float64(len(results))
	for rank, blocks := range slices.Sorted(slices.Values(lists.Map(results, func(e runResult) int { return e.blocks }))) {
		longest := math.Pow(float64(rank+1)/runs, float64(s.Arms)) - math.Pow(float64(rank)/runs, float64(s.Arms))
		o.ArmBlocks += float64(blocks) / runs
		o.ControlBlocks += float64(blocks) * longest
	}
	return o
}

func (w world) runSequentially(random *rand.Rand, design sequential.Design, maxBlocks int) runResult {
	const arm = stopping.Control + 1
	monitor := stopping.New(stopping.Scoreboard{Design: design, Blocks: maxBlocks, Scores: make([][]float64, arm+1)})
	trials := analysis.Simulated{Arm: make([][]float64, design.Tasks), Control: make([][]float64, design.Tasks)}
	var sweep []int
	for block := 0; !monitor.Done(); block++ {
		if block%design.Tasks == 0 {
			sweep = random.Perm(design.Tasks)
		}
		task := sweep[block%design.Tasks]
		own, control := w.arm.trial(random, task), w.control.trial(random, task)
		trials.Arm[task], trials.Control[task] = append(trials.Arm[task], own), append(trials.Control[task], control)
		monitor.Add(stopping.Position{Block: block, Task: task, Arm: stopping.Control}, &control)
		monitor.Add(stopping.Position{Block: block, Task: task, Arm: arm}, &own)
	}
	bet := monitor.Tests[0]
	return runResult{bet.Reached, bet.State() == sequential.Better && trials.Broad(), bet.HarmRuledOut()}
}
