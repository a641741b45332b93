package analysis

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// MirroredPair is a block whose two trials have opposite sets of changes.
type MirroredPair struct {
	Task string
	Mean float64               // of the two scores
	Has  func(change int) bool // for either trial
}

// Interaction says that two changes together gain more, or less, than the sum of their own gains.
type Interaction struct {
	First, Second int
	Difference    float64 // what they gain together, beyond that sum
	P, Adjusted   float64
}

// Interactions lists the pairs of changes that seem to interact, the clearest first. They are leads.
//
// Each change's own effect is in exactly one trial of a block, so it does not move the block's mean.
// An interaction does, but only in the blocks that put both changes in the same trial.
func Interactions(blocks []MirroredPair, changes int) []Interaction {
	byTask := lists.GroupBy(blocks, func(b MirroredPair) string { return b.Task })
	tasks := lists.Map(slices.Sorted(maps.Keys(byTask)), func(task string) []MirroredPair { return byTask[task] })
	var all []Interaction
	for second := range changes {
		for first := range second {
			all = append(all, testInteraction(tasks, first, second))
		}
	}
	for n, p := range Holm(lists.Map(all, func(i Interaction) float64 { return i.P })) {
		all[n].Adjusted = p
	}
	leads := lists.Filter(all, func(i Interaction) bool { return atMost(i.Adjusted, leadP) })
	slices.SortStableFunc(leads, func(a, b Interaction) int { return cmp.Compare(a.P, b.P) })
	return leads
}

// testInteraction regresses the blocks' means, within tasks, on whether the two changes are together.
// That is a fair coin, so the sum of products has a known variance if they do not interact.
func testInteraction(tasks [][]MirroredPair, first, second int) Interaction {
	together := func(b MirroredPair) float64 {
		if b.Has(first) == b.Has(second) {
			return 1
		}
		return -1
	}
	var products, scoreSquares, coinSquares float64
	for _, blocks := range tasks {
		score, coin := cell(lists.Map(blocks, func(b MirroredPair) float64 { return b.Mean })).mean(), cell(lists.Map(blocks, together)).mean()
		for _, b := range blocks {
			products += (b.Mean - score) * together(b)
			scoreSquares += square(b.Mean - score)
			coinSquares += square(together(b) - coin)
		}
	}
	if sign(products) == 0 {
		return Interaction{First: first, Second: second, P: 1}
	}
	// Being together spans two units of the coin, and adds half of the interaction to a block's mean.
	return Interaction{First: first, Second: second, Difference: 4 * products / coinSquares, P: 2 * distuv.UnitNormal.Survival(math.Abs(products)/math.Sqrt(scoreSquares))}
}

// Gains turns a comparison into one trial for each block, so that two comparisons can be compared.
// Its score is the block's difference, halved and centred on one half.
func (p Pair) Gains() []Trial {
	controls := lists.GroupBy(p.Control, blockOf)
	var gains []Trial
	for _, own := range p.Arm {
		for _, control := range controls[blockOf(own)] {
			gain := Trial{Task: own.Task, Suite: own.Suite, Attempt: own.Attempt}
			if ValidScore(own.Score) && ValidScore(control.Score) {
				gain.Score = new((1 + *own.Score - *control.Score) / 2)
			}
			gains = append(gains, gain)
		}
	}
	return gains
}
