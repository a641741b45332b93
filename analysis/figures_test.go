package analysis

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// The figures in this file come from SciPy, statsmodels and enumeration in exact fractions.
const figureTolerance = 1e-6

func TestMeanFigures(t *testing.T) {
	for _, c := range []struct {
		name        string
		scores      grid
		mean        float64
		these, like Interval
	}{
		{"one pass", grid{{1}},
			1, Interval{0.1705934, 1}, Interval{0.1705934, 1}},
		{"nine failures", grid{{0, 0, 0, 0, 0, 0, 0, 0, 0}},
			0, Interval{0, 0.3499763}, Interval{0, 0.8294066}},
		{"all pass", grid{{1, 1, 1}, {1, 1, 1}, {1, 1, 1}, {1, 1, 1}, {1, 1, 1}},
			1, Interval{0.7567438, 1}, Interval{0.5061662, 1}},
		{"single attempts", grid{{1}, {1}, {1}, {1}, {1}, {1}, {1}, {0}, {0}, {0}},
			0.7, Interval{0.3918637, 0.8938505}, Interval{0.3918637, 0.8938505}},
		{"uneven attempts", grid{{1, 1, 0}, {0}, {1, 1, 1, 1, 0}, {0, 0}},
			0.3666667, Interval{0.1693414, 0.653863}, Interval{0.1251623, 0.7415044}},
		{"fractional", grid{{0, 0.6, 0.85}, {0, 0, 0}, {1, 0.9, 0.4}},
			0.4166667, Interval{0.2343958, 0.6502195}, Interval{0.1435162, 0.7850553}},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, ok := Mean(c.scores.trials())
			require.True(t, ok)
			require.InDelta(t, c.mean, got.Mean, figureTolerance)
			require.InDeltaSlice(t, c.these[:], got.These[:], figureTolerance)
			require.InDeltaSlice(t, c.like[:], got.Like[:], figureTolerance)
		})
	}
}

var comparisonFigures = []struct {
	name                 string
	unfinished           bool
	arm, control         grid
	tasks                int
	difference, p, likeP float64 // both of the permutation test
	want                 Judgement
}{
	{
		name:    "one pass against nine failures",
		arm:     grid{{1}},
		control: grid{{0, 0, 0, 0, 0, 0, 0, 0, 0}},
		tasks:   1, difference: 1, want: Judgement{Lead, Better, ""},
		p: 0.2, likeP: 1,
	},
	{
		name:    "significant on one task",
		arm:     grid{{1, 1, 1}},
		control: grid{{0, 0, 0, 0, 0, 0}},
		tasks:   1, difference: 1, want: Judgement{Lead, Better, Narrow},
		p: 0.0238095, likeP: 1,
	},
	{
		name:    "floor",
		arm:     grid{{0, 0, 0}},
		control: grid{{0, 0, 0}},
		tasks:   1, difference: 0, want: Judgement{NoEvidence, "", Floor},
		p: 1, likeP: 1,
	},
	{
		name:    "one trial each",
		arm:     grid{{1}},
		control: grid{{0}},
		tasks:   1, difference: 1, want: Judgement{Lead, Better, ""},
		p: 1, likeP: 1,
	},
	{
		name:    "mixed results on one task",
		arm:     grid{{1, 1, 0}},
		control: grid{{1, 0, 0}},
		tasks:   1, difference: 0.3333333, want: Judgement{NoEvidence, "", ""},
		p: 1, likeP: 1,
	},
	{
		name:    "three tasks",
		arm:     grid{{1, 1, 1}, {1, 1, 0}, {1, 1, 1}},
		control: grid{{0, 0, 0}, {0, 0, 0}, {1, 0, 0}},
		tasks:   3, difference: 0.7777778, want: Judgement{Finding, Better, ""},
		p: 0.004, likeP: 0.25,
	},
	{
		name: "three tasks, unfinished", unfinished: true,
		arm:     grid{{1, 1, 1}, {1, 1, 0}, {1, 1, 1}},
		control: grid{{0, 0, 0}, {0, 0, 0}, {1, 0, 0}},
		tasks:   3, difference: 0.7777778, want: Judgement{Lead, Better, Unfinished},
		p: 0.004, likeP: 0.25,
	},
	{
		name:    "six tasks agree",
		arm:     grid{{1}, {1}, {1}, {1}, {1}, {1}},
		control: grid{{0}, {0}, {0}, {0}, {0}, {0}},
		tasks:   6, difference: 1, want: Judgement{GeneralFinding, Better, ""},
		p: 0.03125, likeP: 0.03125,
	},
	{
		name:    "five tasks agree",
		arm:     grid{{1}, {1}, {1}, {1}, {1}},
		control: grid{{0}, {0}, {0}, {0}, {0}},
		tasks:   5, difference: 1, want: Judgement{Lead, Better, ""},
		p: 0.0625, likeP: 0.0625,
	},
	{
		name:    "ragged",
		arm:     grid{{1, 1}, {1}, {}, {0, 1, 1}, {1}},
		control: grid{{0, 0, 1}, {0, 0}, {1, 1}, {0}, {}},
		tasks:   3, difference: 0.7777778, want: Judgement{Lead, Better, ""},
		p: 0.1, likeP: 0.25,
	},
	{
		name:    "fractional and worse",
		arm:     grid{{0, 0, 0.4}, {0.5, 0, 0.4}, {0, 0.1, 0}},
		control: grid{{0.6, 0.9, 0.4}, {1, 0.8, 0.7}, {0.5, 0, 0.7}},
		tasks:   3, difference: -0.4666667, want: Judgement{Finding, Worse, ""},
		p: 0.002, likeP: 0.25,
	},
	{
		name:    "five tasks of twenty differ",
		arm:     grid{{1}, {1}, {1}, {1}, {1}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}},
		control: grid{{0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}},
		tasks:   20, difference: 0.25, want: Judgement{Lead, Better, ""},
		p: 0.0625, likeP: 0.0625,
	},
	{
		name:    "steady, but too few to rule out a rare zero",
		arm:     grid{{0.55, 0.6, 0.6}, {0.55, 0.6, 0.6}, {0.55, 0.6, 0.6}},
		control: grid{{0.5, 0.45, 0.5}, {0.5, 0.45, 0.5}, {0.5, 0.45, 0.5}},
		tasks:   3, difference: 0.1, want: Judgement{Lead, Better, ""},
		p: 0.00025, likeP: 0.25,
	},
	{
		name:    "equal arms",
		arm:     grid{{1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {0, 0, 0, 0, 0}, {0, 0, 0, 0, 0}, {0, 0, 0, 0, 0}, {0, 0, 0, 0, 0}, {1, 1, 1, 0, 0}},
		control: grid{{1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {0, 0, 0, 0, 0}, {0, 0, 0, 0, 0}, {0, 0, 0, 0, 0}, {0, 0, 0, 0, 0}, {1, 1, 1, 0, 0}},
		tasks:   10, difference: 0, want: Judgement{NoMeaningfulDifference, "", ""},
		p: 1, likeP: 1,
	},
}

func TestHolmFigures(t *testing.T) {
	require.InDeltaSlice(t, []float64{0.04, 0.09, 0.09, 0.2}, Holm([]float64{0.01, 0.04, 0.03, 0.2}), figureTolerance)
}

func TestComparisonFigures(t *testing.T) {
	for _, c := range comparisonFigures {
		t.Run(c.name, func(t *testing.T) {
			got := compareScored([]Pair{pairOf(c.arm, c.control)}, Design{Effect: DefaultEffect, Finished: !c.unfinished})[0]
			clusters, _ := clustersOf(got.strata)
			likeP, _ := permutationTest(swapped(clusters))
			require.Equal(t, c.want, got.Judgement)
			require.Equal(t, c.tasks, got.Tasks)
			require.InDeltaSlice(t, []float64{c.difference, c.p, c.likeP}, []float64{got.Difference, got.permutationP, likeP}, figureTolerance)
		})
	}
}

func TestRatioFigures(t *testing.T) {
	for _, c := range []struct {
		name         string
		arm, control grid
		limit, ratio float64
		capped       []float64
	}{
		{"one task", grid{{2, 3, 4}}, grid{{10, 14}}, noCap, 0.25, []float64{0, 0}},
		{"some capped", grid{{21, 33, 90}, {18, 25, 41}}, grid{{90, 67, 90}, {55, 90, 64}}, 90, 0.5, []float64{1.0 / 6, 0.5}},
		{"a zero, and uneven attempts", grid{{0, 0, 0, 4}, {5}}, grid{{1}, {2}}, noCap, 2, []float64{0, 0}},
		{"a runaway counts in full", grid{{1, 1, 1, 1, 16}}, grid{{2, 2, 2, 2, 2}}, noCap, 2, []float64{0, 0}},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, ok := CompareUse(UsePair{Arm: c.arm.uses(c.limit), Control: c.control.uses(c.limit)})
			require.True(t, ok)
			require.InDeltaSlice(t, append(c.capped, c.ratio), []float64{got.ArmCapped, got.ControlCapped, got.Ratio}, figureTolerance)
		})
	}
}
