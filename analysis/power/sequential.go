package power

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// sequentialWork is the blocks simulated for one outlook, were no run to stop early.
const sequentialWork = 400_000

// Outlook is the mean of a sequential design's runs.
type Outlook struct {
	ArmBlocks, ControlBlocks float64 // the control runs for as long as any arm does
	Better, HarmRuledOut     float64 // chances, for each arm
}

// ending is how one run ended.
type ending struct {
	blocks               int
	better, harmRuledOut bool
}

// Sequential runs a design, one block at a time and up to a cap, with every arm gaining this much.
func (s Simulator) Sequential(design sequential.Design, maxBlocks int, gain float64) Outlook {
	endings := repeat(s, sequentialWork/maxBlocks, func(random *rand.Rand, pair Pair) ending {
		design := design
		design.Tasks = min(design.Tasks, maxBlocks) // the cap reaches no more
		return pair.world(random, design.Tasks, gain).runSequentially(random, design, maxBlocks)
	})
	o := Outlook{
		Better:       share(endings, func(e ending) bool { return e.better }),
		HarmRuledOut: share(endings, func(e ending) bool { return e.harmRuledOut }),
	}
	runs := float64(len(endings))
	for rank, blocks := range slices.Sorted(slices.Values(lists.Map(endings, func(e ending) int { return e.blocks }))) {
		longest := math.Pow(float64(rank+1)/runs, float64(s.Arms)) - math.Pow(float64(rank)/runs, float64(s.Arms))
		o.ArmBlocks += float64(blocks) / runs
		o.ControlBlocks += float64(blocks) * longest
	}
	return o
}

func (w world) runSequentially(random *rand.Rand, design sequential.Design, maxBlocks int) ending {
	const arm = stopping.Control + 1
	monitor := stopping.New(stopping.Sheet{Design: design, Blocks: maxBlocks, Scores: make([][]float64, arm+1)})
	trials := analysis.Simulated{Arm: make([][]float64, design.Tasks), Control: make([][]float64, design.Tasks)}
	var sweep []int
	for block := 0; !monitor.Done(); block++ {
		if block%design.Tasks == 0 {
			sweep = random.Perm(design.Tasks)
		}
		task := sweep[block%design.Tasks]
		own, control := w.arm.trial(random, task), w.control.trial(random, task)
		trials.Arm[task], trials.Control[task] = append(trials.Arm[task], own), append(trials.Control[task], control)
		monitor.Add(stopping.Place{Block: block, Task: task, Arm: stopping.Control}, &control)
		monitor.Add(stopping.Place{Block: block, Task: task, Arm: arm}, &own)
	}
	bet := monitor.Bets[0]
	return ending{bet.Reached, bet.State() == sequential.Better && trials.Broad(), bet.HarmRuledOut()}
}
