package sequential

import (
	"math"

	"github.com/nightlab-dev/nightlab/analysis"
)

// side is the direction of a bet: the sign that it puts on each difference.
type side float64

const (
	forArm     side = 1
	againstArm side = -1
)

// maxLoss is the most of its wealth that a bet may lose on one block.
const maxLoss = 0.9

// strategy says how a bet picks its stakes. The best stake for an effect is the effect over
// the variance, which is estimated from past blocks and some imaginary ones.
type strategy struct {
	share              float64 // of the starting unit
	minStake, maxStake float64
	priorBlocks        float64
	centred            bool // on what earlier sweeps predict for the task
}

// bet plays one strategy on both sides at once. Wealth is kept as logarithms.
type bet struct {
	strategy
	stakes   []float64
	squares  float64 // of the differences from their centres
	up, down float64
	fair     float64 // what a side would win if the other were ahead by exactly the effect
	luck     float64 // what this sweep's order of tasks has been predicted to give the arm so far
}

// play settles one block. The stake and the centre depend on earlier blocks only.
//
// With stake s and centre c, wealth is multiplied by (1+s(d-c))·exp(sc). Whatever c is, the mean
// of that is at most exp(s·E[d]); the nearer c is to d, the less is lost to variance.
func (b *bet) play(difference, predicted, effect float64) {
	if !b.centred {
		predicted = 0
	}
	variance := (b.priorBlocks*analysis.AssumedVariance + b.squares) / (b.priorBlocks + float64(len(b.stakes)))
	stake := clamp(effect/variance, b.minStake, b.maxStake)
	reach := maxLoss/stake - 1
	centre := clamp(predicted, -reach, reach)

	b.stakes = append(b.stakes, stake)
	b.squares += (difference - predicted) * (difference - predicted)
	b.up += math.Log1p(stake*(difference-centre)) + stake*centre
	b.down += math.Log1p(-stake*(difference-centre)) - stake*centre
	b.fair += b.price(-stake * effect)
	b.luck += stake * predicted
}

// wealth leaves out winnings that only come from a side's better tasks having gone first.
func (b *bet) wealth(s side) float64 {
	if s == forArm {
		return b.up - max(0, b.luck)
	}
	return b.down - max(0, -b.luck)
}

// expected bounds what a side would have won by now if every block had this mean.
func (b *bet) expected(s side, mean float64) float64 {
	var sum float64
	for _, stake := range b.stakes {
		sum += b.price(float64(s) * stake * mean)
	}
	return sum
}

// price bounds the logarithm of a block's mean multiplier, given its stake times its mean.
func (b *bet) price(gain float64) float64 {
	if b.centred {
		return gain
	}
	return math.Log1p(gain)
}

func clamp(value, low, high float64) float64 { return max(low, min(high, value)) }
