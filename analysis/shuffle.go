package analysis

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"
)

// listedValues is the largest urn whose every draw is listed, so that a shuffle
// of it costs one random number. Fourteen values have 3,432 draws at most.
const listedValues = 14

func drawsPerShuffle(urns []urn) int {
	draws := 0
	for _, u := range urns {
		if len(u.values) <= listedValues {
			draws++
		} else {
			draws += u.smallerSide()
		}
	}
	return draws
}

func (u urn) smallerSide() int { return min(u.drawn, len(u.values)-u.drawn) }

// shuffledTails samples relabellings. The observed one counts among them, which keeps the test valid.
func shuffledTails(urns []urn, observed float64, count int) tails {
	random := rand.NewPCG(1, 1) // fixed, so that the same trials always give the same report
	sums := make([]float64, count)
	for _, u := range urns {
		if len(u.values) <= listedValues {
			u.addListedDraws(sums, random)
		} else {
			u.addShuffledDraws(sums, random)
		}
	}
	var t tails
	for _, sum := range append(sums, observed) {
		t.add(sum, observed, 1/float64(count+1))
	}
	return t
}

func (u urn) addListedDraws(sums []float64, random *rand.PCG) {
	draws := make([]float64, 0, combin.Binomial(len(u.values), u.drawn))
	draws = appendDraws(draws, u.values, u.drawn, 0)
	for i := range sums {
		sums[i] += draws[pick(random, len(draws))]
	}
}

// appendDraws appends base plus the sum of each way to draw count of the values.
func appendDraws(draws, values []float64, count int, base float64) []float64 {
	if count == 0 {
		return append(draws, base)
	}
	for i := 0; i+count <= len(values); i++ {
		draws = appendDraws(draws, values[i+1:], count-1, base+values[i])
	}
	return draws
}

func (u urn) addShuffledDraws(sums []float64, random *rand.PCG) {
	values, total, side := slices.Clone(u.values), floats.Sum(u.values), u.smallerSide()
	for i := range sums {
		sum := 0.0
		for j := range side {
			k := j + pick(random, len(values)-j)
			values[j], values[k] = values[k], values[j]
			sum += values[j]
		}
		if side != u.drawn {
			sum = total - sum
		}
		sums[i] += sum
	}
}

// pick draws from 0 to n-1. It is rand.IntN without the interface call, in the package's hottest loop.
func pick(random *rand.PCG, n int) int {
	high, _ := bits.Mul64(random.Uint64(), uint64(n))
	return int(high)
}
