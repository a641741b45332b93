package sequential

import (
	"math"

	"github.com/nightlab-dev/nightlab/analysis"
)

// MaxEffect is the largest effect that a design may name.
const MaxEffect = 0.5

// Design holds the settings that are fixed before the first block.
type Design struct {
	Effect float64 `json:"effect"` // the smallest gain worth acting on: above 0, and at most MaxEffect
	Arms   int     `json:"arms"`   // besides the control; never lowered when one is dropped
	Tasks  int     `json:"tasks"`
	Basic  bool    `json:"basic,omitempty"` // use only the basic strategy: simple to check by hand, but slower to stop

	TestHarm bool `json:"test_harm,omitempty"` // drop an arm only once a loss of Effect is ruled out too
	Looks    int  `json:"looks,omitempty"`     // earlier tries at the same comparison; each doubles the goal

	Cheaper    bool    `json:"cheaper,omitempty"`    // stop once a loss of Effect is ruled out and the arm is shown to be cheaper
	CostLimit  float64 `json:"cost_limit,omitempty"` // the most that a trial can cost; a test of cost needs it
	NeverStops bool    `json:"-"`                    // the caller decides
}

func (d Design) strategies() []strategy {
	basic := strategy{share: 1, maxStake: 0.8, priorBlocks: 8}
	if d.Basic {
		return []strategy{basic}
	}
	// The basic bet is the quickest to learn that the variance is low, as between forks.
	basic.share = 0.15
	centred := strategy{share: 0.75, maxStake: 0.7, priorBlocks: 32, centred: true}
	// The bold bet settles a lopsided comparison, whatever effect was planned for.
	bold := strategy{share: 0.10, minStake: maxLoss, maxStake: maxLoss, priorBlocks: 1}
	return []strategy{basic, centred, bold}
}

// futilityGoal is the evidence at which an arm is dropped. An arm that gains
// the effect on every task is wrongly dropped with a chance of at most 1 over this.
func (d Design) futilityGoal() float64 {
	if d.Basic {
		return 6
	}
	return 5
}

// Goal is the evidence at which an arm is called better or worse.
func (d Design) Goal() float64 { return math.Ldexp(d.goalAt(analysis.Alpha), d.Looks) }

// goalAt is the evidence that each arm needs at a two-sided level.
func (d Design) goalAt(level float64) float64 { return 2 * float64(d.Arms) / level }

// CapVariance is the variance of a block whose two trials are coin flips. A cap
// sized for that much noise keeps the test's power on any tasks.
const CapVariance = 0.5

// MaxBlocks is twice what a fixed design needs at this variance of a block.
func (d Design) MaxBlocks(variance float64) int {
	return 2 * int(analysis.Sizing{Variance: variance, Arms: d.Arms}.Blocks(d.Effect))
}

// History is a task's earlier trials, none of which may enter the test.
type History struct {
	Sum    float64 // of their scores
	Trials int
}

// ScreenedEffect is what an effect over all tasks amounts to on those that
// screening kept, if each task's share of it follows its variance.
func ScreenedEffect(effect float64, kept, all []History) float64 {
	if len(kept) == 0 {
		return effect
	}
	return min(MaxEffect, effect*meanVariance(kept)/meanVariance(all))
}

// meanVariance is the mean of p(1-p) over tasks, each under Jeffreys' prior.
func meanVariance(tasks []History) float64 {
	var sum float64
	for _, task := range tasks {
		n := float64(task.Trials)
		sum += (task.Sum + 0.5) * (n - task.Sum + 0.5) / ((n + 1) * (n + 2))
	}
	return sum / float64(len(tasks))
}
