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

// strategy says how a bet picks its stakes. The best stake is the effect over the variance,
// which is estimated from past blocks and from priorBlocks blocks of an assumed variance.
type strategy struct {
	share              float64 // of the starting wealth, which is 1
	minStake, maxStake float64
	priorBlocks        float64
	centred            bool // bet on the difference from what earlier sweeps predict for the task
}

// bet plays one strategy on both sides at once. Wealth is kept as logarithms.
type bet struct {
	strategy
	stakes    []float64
	squares   float64 // of the differences from their centres
	up, down  float64
	atEffect  float64 // the expected winnings of a side if the other were ahead by exactly the effect
	orderBias float64 // the arm's winnings in this sweep that the order of its tasks predicts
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
	b.atEffect += b.logGrowth(-stake * effect)
	b.orderBias += stake * predicted
}

// wealth leaves out winnings that only come from a side's better tasks having gone first.
func (b *bet) wealth(s side) float64 {
	if s == forArm {
		return b.up - max(0, b.orderBias)
	}
	return b.down - max(0, -b.orderBias)
}

// expected bounds what a side would have won by now if every block had this mean.
func (b *bet) expected(s side, mean float64) float64 {
	var sum float64
	for _, stake := range b.stakes {
		sum += b.logGrowth(float64(s) * stake * mean)
	}
	return sum
}

// logGrowth bounds the logarithm of a block's expected multiplier, given its stake times its mean.
func (b *bet) logGrowth(gain float64) float64 {
	if b.centred {
		return gain
	}
	return math.Log1p(gain)
}

func clamp(value, low, high float64) float64 { return max(low, min(high, value)) }

// forecast predicts how far a task's difference lies from the mean over tasks. Real arms win on
// some tasks and lose on others, and a sweep cancels that part of the variance.
type forecast struct {
	tasks []taskRecord
	// The regression of differences on offsets, which learns whether tasks differ at all.
	products, squares float64
}

type taskRecord struct {
	sum, blocks float64
	offset      float64 // from earlier sweeps; the offsets sum to zero
	visited     bool    // in this sweep
}

// startSweep reports whether this task opens a new sweep, and if so renews the offsets.
// Going by repeats rather than by counting allows for blocks that were left out.
func (f *forecast) startSweep(task int) bool {
	if !f.tasks[task].visited {
		return false
	}
	var total float64
	for _, t := range f.tasks {
		total += t.shrunkMean()
	}
	for i := range f.tasks {
		t := &f.tasks[i]
		t.offset, t.visited = t.shrunkMean()-total/float64(len(f.tasks)), false
	}
	return true
}

func (f *forecast) predict(task int) float64 {
	return f.tasks[task].offset * clamp(f.products/(1+f.squares), 0, 1)
}

func (f *forecast) learn(task int, difference float64) {
	t := &f.tasks[task]
	f.products += t.offset * difference
	f.squares += t.offset * t.offset
	t.sum += difference
	t.blocks++
	t.visited = true
}

// shrunkMean adds one tie as a prior.
func (t taskRecord) shrunkMean() float64 { return t.sum / (t.blocks + 1) }
