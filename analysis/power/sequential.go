package power

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	// sequentialWork is the number of blocks simulated for one Outlook if no run stops early.
	sequentialWork = 400_000
	// mostRivals bounds the arms that are simulated beside the best one. Further ones are taken to fare alike.
	mostRivals = 4
)

// Outlook is the mean of a sequential design's runs.
type Outlook struct {
	ArmBlocks, ControlBlocks float64 // the control runs for as long as any arm does
	Better, HarmRuledOut     float64 // chances, for each arm; Better stands for whatever the goal is
}

// runResult is how one run ended.
type runResult struct {
	armBlocks            float64 // the mean over all arms
	longest              int
	better, harmRuledOut bool
}

// Sequential runs a design, one block at a time and up to a cap, with every arm gaining this much. For a goal of best,
// only one does. For a goal of cheaper, the arms are as good as the control, and save StatedSaving unless gain is 0.
func (s Simulator) Sequential(design sequential.Design, maxBlocks int, gain float64) Outlook {
	design.Tasks = min(design.Tasks, maxBlocks) // the test cannot reach more tasks than blocks
	design.CostLimit = cmp.Or(s.CostLimit, analysis.OutlierFactor)
	rivals, independent, saving := 0, s.Arms, 0.0
	switch {
	case s.Goal == experiments.Best:
		rivals, independent = min(mostRivals, s.Arms-1), 1
	case s.Goal == experiments.Cheaper && gain > 0:
		gain, saving = 0, StatedSaving
	}
	results := repeat(s, sequentialWork/maxBlocks/(1+rivals), func(random *rand.Rand, pair Pair) runResult {
		run := sequentialRun{world: pair.world(random, design.Tasks, gain), design: design, best: s.Goal == experiments.Best, rivals: rivals}
		if design.Cheaper {
			run.costs = newCosts(random, design.Tasks, saving, design.CostLimit)
		}
		return run.toStop(random, maxBlocks)
	})
	o := Outlook{
		Better:       share(results, func(e runResult) bool { return e.better }),
		HarmRuledOut: share(results, func(e runResult) bool { return e.harmRuledOut }),
	}
	runs := float64(len(results))
	slices.SortFunc(results, func(a, b runResult) int { return a.longest - b.longest })
	for rank, result := range results {
		isLongest := math.Pow(float64(rank+1)/runs, float64(independent)) - math.Pow(float64(rank)/runs, float64(independent))
		o.ArmBlocks += result.armBlocks / runs
		o.ControlBlocks += float64(result.longest) * isLongest
	}
	return o
}

// sequentialRun is one simulated experiment.
type sequentialRun struct {
	world
	costs  costs
	design sequential.Design
	best   bool
	rivals int // further arms, which are like the control
}

func (r sequentialRun) toStop(random *rand.Rand, maxBlocks int) runResult {
	const arm = stopping.Control + 1
	monitor := stopping.New(stopping.Scoreboard{Design: r.design, Blocks: maxBlocks, Scores: make([][]float64, arm+1+r.rivals), Best: r.best})
	trials := analysis.Simulated{Arm: make([][]float64, r.design.Tasks), Control: make([][]float64, r.design.Tasks)}
	var sweep []int
	for block := 0; !monitor.Done(); block++ {
		if block%r.design.Tasks == 0 {
			sweep = random.Perm(r.design.Tasks)
		}
		task := sweep[block%r.design.Tasks]
		add := func(arm int, score, cost float64) {
			monitor.Add(stopping.Position{Block: block, Task: task, Arm: arm}, stopping.Result{Score: &score, Cost: &cost})
		}
		own, control, spent := r.arm.trial(random, task), r.control.trial(random, task), sequential.Costs{}
		if r.design.Cheaper {
			spent = r.costs.block(random, task)
		}
		trials.Arm[task], trials.Control[task] = append(trials.Arm[task], own), append(trials.Control[task], control)
		add(stopping.Control, control, spent.Control)
		add(arm, own, spent.Arm)
		for rival := range r.rivals {
			add(arm+1+rival, r.control.trial(random, task), 0)
		}
	}
	bet, used := monitor.Tests[0], lists.Map(monitor.Tests, func(bet *stopping.ArmTest) int { return bet.Used })
	result := runResult{armBlocks: float64(bet.Used), longest: slices.Max(used), harmRuledOut: bet.HarmRuledOut()}
	if r.rivals > 0 {
		perRival := float64(blocksOf(used[1:])) / float64(r.rivals)
		result.armBlocks = perRival + (result.armBlocks-perRival)/float64(r.design.Arms)
	}
	won := !r.best || monitor.Race.Leader == bet
	result.better = bet.State() == sequential.Cheaper || bet.State() == sequential.Better && won && trials.Broad()
	return result
}
