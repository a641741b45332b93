package sequential

import (
	"math"

	"github.com/nightlab-dev/nightlab/analysis"
)

// costBets are constant stakes, as shares of the limit on a trial's cost. Most costs lie far below
// the limit, which suits a high stake; the lower ones survive frequent runaways.
var costBets = [...]struct{ stake, share float64 }{{maxLoss, 0.5}, {0.5, 0.25}, {0.25, 0.15}, {0.1, 0.1}}

// logWealth is that of each of costBets.
type logWealth [len(costBets)]float64

// play settles a block. A trial can overshoot its limit by a reply, and a bet that cannot cover the loss is lost for good.
func (w *logWealth) play(gain float64) {
	for i, bet := range costBets {
		w[i] += math.Log1p(max(-1, bet.stake*gain))
	}
}

func (w *logWealth) total() (sum float64) {
	for i, bet := range costBets {
		sum += bet.share * math.Exp(w[i])
	}
	return sum
}

// Costs is what a block's two trials cost.
type Costs struct{ Arm, Control float64 }

// CostTest bets on the difference in cost, so it is about what is paid in all, runaways included.
type CostTest struct {
	design          Design
	blocks          []Costs
	cheaper, dearer logWealth
	sum, squares    float64 // of the arm's cost beyond a worthwhile saving
}

// NewCostTest starts a test. The design needs a CostLimit.
func NewCostTest(design Design) *CostTest { return &CostTest{design: design} }

// Add takes the next block in launch order.
func (t *CostTest) Add(block Costs) {
	t.blocks = append(t.blocks, block)
	t.cheaper.play(t.below(1, block))
	t.dearer.play(t.above(1, block))
	excess := block.Arm - (1-analysis.CostEffect)*block.Control
	t.sum, t.squares = t.sum+excess, t.squares+excess*excess
}

// below and above are a block's gain for a bet that the ratio of costs is below a value, or above it. Neither is under -1.
func (t *CostTest) below(ratio float64, block Costs) float64 {
	return (ratio*block.Control - block.Arm) / t.design.CostLimit
}

func (t *CostTest) above(ratio float64, block Costs) float64 { return -t.below(ratio, block) / ratio }

// Evidence is the wealth of the bets that the arm is cheaper.
func (t *CostTest) Evidence() float64 { return t.cheaper.total() }

// Futile reports whether a worthwhile saving is unlikely. Giving up needs no guarantee, so a plain test of the mean will do.
func (t *CostTest) Futile() bool {
	const fewestBlocks, standardErrors = 20, 2.5
	n := float64(len(t.blocks))
	return n >= fewestBlocks && t.sum > standardErrors*math.Sqrt(max(0, t.squares-t.sum*t.sum/n))
}

// P is two-sided, and already adjusted for the number of arms but not for looks.
func (t *CostTest) P() float64 {
	return min(1, analysis.Alpha*t.design.goalAt(analysis.Alpha)/max(t.cheaper.total(), t.dearer.total()))
}

// Interval covers the ratio of mean costs, for all arms at once. It is nil while the blocks cannot bound it.
func (t *CostTest) Interval() *analysis.Interval {
	const widest = 100.0
	high := t.bound(t.below, widest)
	if high == widest {
		return nil
	}
	return &analysis.Interval{t.bound(t.above, 1/widest), high}
}

// bound finds, by bisection, the nearest ratio on the side of furthest that the bets rule out.
func (t *CostTest) bound(gain func(ratio float64, block Costs) float64, furthest float64) float64 {
	ruledOut, open := furthest, 1/furthest
	for range 40 {
		var wealth logWealth
		ratio := math.Sqrt(ruledOut * open)
		for _, block := range t.blocks {
			wealth.play(gain(ratio, block))
		}
		if wealth.total() >= t.design.goalAt(analysis.Alpha) {
			ruledOut = ratio
		} else {
			open = ratio
		}
	}
	return ruledOut
}
