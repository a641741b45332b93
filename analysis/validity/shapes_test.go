package validity

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
)

// falseBetter is the most often that an arm may be found better when it is not.
const falseBetter = 0.03

func TestFixedDesignsFindFewFalseGains(t *testing.T) {
	requireAtMost(t, falseBetter, overGrid(equalMeans, slices.Concat(evenSizes, unevenSizes), func(r *rand.Rand, of shape, s size) bool {
		pair, _ := experiment(r, of, s)
		return analysis.Found(pair, 1) == analysis.Better
	}))
}

// In half of the blocks no rule fires, and the control's trial serves both arms.
func TestForkedDesignsFindFewFalseGains(t *testing.T) {
	requireAtMost(t, falseBetter, overGrid(equalMeans, evenSizes, func(r *rand.Rand, of shape, s size) bool {
		pair, _ := experiment(r, of, s)
		pair.Paired = true
		for i := range pair.Arm {
			if r.IntN(2) == 0 {
				pair.Arm[i] = pair.Control[i]
			}
		}
		return analysis.Found(pair, 1) == analysis.Better
	}))
}

func TestSequentialDesignsFindFewFalseGains(t *testing.T) {
	requireAtMost(t, falseBetter, overGrid(equalMeans, []size{{3, 130, 130}, {10, 40, 40}, {46, 9, 9}}, func(r *rand.Rand, of shape, s size) bool {
		pair, _ := experiment(r, of, s)
		test := sequential.New(sequential.Design{Effect: analysis.DefaultEffect, Arms: 1, Tasks: s.tasks})
		for attempt := range s.arm {
			for _, task := range r.Perm(s.tasks) {
				i := task*s.arm + attempt
				test.Add(task, *pair.Arm[i].Score-*pair.Control[i].Score)
			}
		}
		return test.State() == sequential.Better
	}))
}

func gains(logOdds float64) shape {
	return byDifficulty(fmt.Sprint("a gain of ", logOdds), func(chance float64) cell { return passes(helped(chance, logOdds)) }, passes)
}

func compare(pair analysis.Pair) analysis.Comparison {
	return analysis.Compare([]analysis.Pair{pair}, analysis.Design{Finished: true})[0]
}

func TestIntervalsOfDifferencesCover(t *testing.T) {
	shapes := []shape{
		identical, gains(1.5), everywhere("far apart", passes(0.85), passes(0.15)),
		everywhere("a worse arm that is often perfect", passes(0.85), either(0.5, 0.85, 0.95)), equalMeans[len(equalMeans)-2],
	}
	requireAtMost(t, analysis.Alpha, overGrid(shapes, []size{{3, 1, 1}, {3, 3, 3}, {10, 3, 3}, {46, 1, 1}, {10, 1, 10}}, func(r *rand.Rand, of shape, s size) bool {
		pair, truth := experiment(r, of, s)
		interval := compare(pair).These.Interval
		return truth < interval[0] || interval[1] < truth
	}))
}

// The rate is that of gains which the permutation test alone would find, and the product does not.
func TestLittlePowerIsLostOnPassOrFail(t *testing.T) {
	requireAtMost(t, 0.04, overGrid([]shape{gains(1), gains(1.5), gains(3)}, evenSizes, func(r *rand.Rand, of shape, s size) bool {
		pair, _ := experiment(r, of, s)
		return analysis.Permutation(pair) <= analysis.Alpha && !compare(pair).These.Significant()
	}))
}
