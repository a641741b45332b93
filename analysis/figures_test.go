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
	difference, p, likeP float64
	raw, these, like     Interval // raw is these, before it is made to agree with p
	want                 Judgement
}{
	{
		name:    "one pass against nine failures",
		arm:     grid{{1}},
		control: grid{{0, 0, 0, 0, 0, 0, 0, 0, 0}},
		tasks:   1, difference: 1, want: Judgement{Lead, Better, ""},
		raw: Interval{-0.4118018, 1}, these: Interval{-0.4118018, 1}, p: 0.2,
		like: Interval{-0.7335359, 1}, likeP: 1,
	},
	{
		name:    "significant on one task",
		arm:     grid{{1, 1, 1}},
		control: grid{{0, 0, 0, 0, 0, 0}},
		tasks:   1, difference: 1, want: Judgement{Lead, Better, Narrow},
		raw: Interval{0.0702686, 1}, these: Interval{0.0702686, 1}, p: 0.0238095,
		like: Interval{-0.7335359, 1}, likeP: 1,
	},
	{
		name:    "floor",
		arm:     grid{{0, 0, 0}},
		control: grid{{0, 0, 0}},
		tasks:   1, difference: 0, want: Judgement{NoEvidence, "", Floor},
		raw: Interval{-0.5543615, 0.5543615}, these: Interval{-0.5543615, 0.5543615}, p: 1,
		like: Interval{-0.9239359, 0.9239359}, likeP: 1,
	},
	{
		name:    "one trial each",
		arm:     grid{{1}},
		control: grid{{0}},
		tasks:   1, difference: 1, want: Judgement{Lead, Better, ""},
		raw: Interval{-0.7335359, 1}, these: Interval{-0.7335359, 1}, p: 1,
		like: Interval{-0.7335359, 1}, likeP: 1,
	},
	{
		name:    "mixed results on one task",
		arm:     grid{{1, 1, 0}},
		control: grid{{1, 0, 0}},
		tasks:   1, difference: 0.3333333, want: Judgement{NoEvidence, "", ""},
		raw: Interval{-0.5969449, 0.9969449}, these: Interval{-0.5969449, 0.9969449}, p: 1,
		like: Interval{-0.8297791, 1}, likeP: 1,
	},
	{
		name:    "three tasks",
		arm:     grid{{1, 1, 1}, {1, 1, 0}, {1, 1, 1}},
		control: grid{{0, 0, 0}, {0, 0, 0}, {1, 0, 0}},
		tasks:   3, difference: 0.7777778, want: Judgement{Finding, Better, ""},
		raw: Interval{0.2383469, 1}, these: Interval{0.2383469, 1}, p: 0.004,
		like: Interval{-0.1892627, 1}, likeP: 0.25,
	},
	{
		name: "three tasks, unfinished", unfinished: true,
		arm:     grid{{1, 1, 1}, {1, 1, 0}, {1, 1, 1}},
		control: grid{{0, 0, 0}, {0, 0, 0}, {1, 0, 0}},
		tasks:   3, difference: 0.7777778, want: Judgement{Lead, Better, Unfinished},
		raw: Interval{0.2383469, 1}, these: Interval{0.2383469, 1}, p: 0.004,
		like: Interval{-0.1892627, 1}, likeP: 0.25,
	},
	{
		name:    "six tasks agree",
		arm:     grid{{1}, {1}, {1}, {1}, {1}, {1}},
		control: grid{{0}, {0}, {0}, {0}, {0}, {0}},
		tasks:   6, difference: 1, want: Judgement{GeneralFinding, Better, ""},
		raw: Interval{0.2916554, 1}, these: Interval{0.2916554, 1}, p: 0.03125,
		like: Interval{0.2916554, 1}, likeP: 0.03125,
	},
	{
		name:    "five tasks agree",
		arm:     grid{{1}, {1}, {1}, {1}, {1}},
		control: grid{{0}, {0}, {0}, {0}, {0}},
		tasks:   5, difference: 1, want: Judgement{Lead, Better, ""},
		raw: Interval{0.195836, 1}, these: Interval{0, 1}, p: 0.0625,
		like: Interval{0, 1}, likeP: 0.0625,
	},
	{
		name:    "ragged",
		arm:     grid{{1, 1}, {1}, {}, {0, 1, 1}, {1}},
		control: grid{{0, 0, 1}, {0, 0}, {1, 1}, {0}, {}},
		tasks:   3, difference: 0.7777778, want: Judgement{Lead, Better, ""},
		raw: Interval{0.0355525, 1}, these: Interval{0, 1}, p: 0.1,
		like: Interval{-0.1892627, 1}, likeP: 0.25,
	},
	{
		name:    "fractional and worse",
		arm:     grid{{0, 0, 0.4}, {0.5, 0, 0.4}, {0, 0.1, 0}},
		control: grid{{0.6, 0.9, 0.4}, {1, 0.8, 0.7}, {0.5, 0, 0.7}},
		tasks:   3, difference: -0.4666667, want: Judgement{Finding, Worse, ""},
		raw: Interval{-0.7097037, -0.0539327}, these: Interval{-0.7097037, -0.0539327}, p: 0.002,
		like: Interval{-0.8714922, 0.3114922}, likeP: 0.25,
	},
	{
		name:    "interval widened to zero",
		arm:     grid{{1}, {1}, {1}, {1}, {1}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}},
		control: grid{{0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}, {0}},
		tasks:   20, difference: 0.25, want: Judgement{Lead, Better, ""},
		raw: Interval{0.0115435, 0.4430019}, these: Interval{0, 0.4430019}, p: 0.0625,
		like: Interval{0, 0.4430019}, likeP: 0.0625,
	},
	{
		name:    "interval cut at zero",
		arm:     grid{{0.55, 0.6, 0.6}, {0.55, 0.6, 0.6}, {0.55, 0.6, 0.6}},
		control: grid{{0.5, 0.45, 0.5}, {0.5, 0.45, 0.5}, {0.5, 0.45, 0.5}},
		tasks:   3, difference: 0.1, want: Judgement{Finding, Better, ""},
		raw: Interval{-0.1721324, 0.3357688}, these: Interval{0, 0.3357688}, p: 0.00025,
		like: Interval{-0.4960221, 0.6160221}, likeP: 0.25,
	},
	{
		name:    "equal arms",
		arm:     grid{{1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {0, 0, 0, 0, 0}, {0, 0, 0, 0, 0}, {0, 0, 0, 0, 0}, {0, 0, 0, 0, 0}, {1, 1, 1, 0, 0}},
		control: grid{{1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {0, 0, 0, 0, 0}, {0, 0, 0, 0, 0}, {0, 0, 0, 0, 0}, {0, 0, 0, 0, 0}, {1, 1, 1, 0, 0}},
		tasks:   10, difference: 0, want: Judgement{NoMeaningfulDifference, "", ""},
		raw: Interval{-0.084281, 0.084281}, these: Interval{-0.084281, 0.084281}, p: 1,
		like: Interval{-0.230984, 0.230984}, likeP: 1,
	},
}

func TestComparisonFigures(t *testing.T) {
	for _, c := range comparisonFigures {
		t.Run(c.name, func(t *testing.T) {
			got := Compare([]Pair{pairOf(c.arm, c.control)}, Design{Finished: !c.unfinished})[0]
			raw := differenceInterval(strataOf(c.arm, c.control), got.Difference)
			require.Equal(t, c.want, got.Judgement)
			require.Equal(t, c.tasks, got.Tasks)
			require.InDeltaSlice(t, []float64{c.difference, c.p, c.likeP}, []float64{got.Difference, got.These.P, got.Like.P}, figureTolerance)
			require.InDeltaSlice(t, c.raw[:], raw[:], figureTolerance)
			require.InDeltaSlice(t, c.these[:], got.These.Interval[:], figureTolerance)
			require.InDeltaSlice(t, c.like[:], got.Like.Interval[:], figureTolerance)
		})
	}
}

func TestHolmFigures(t *testing.T) {
	require.InDeltaSlice(t, []float64{0.04, 0.09, 0.09, 0.2}, Holm([]float64{0.01, 0.04, 0.03, 0.2}), figureTolerance)
}

func TestRatioFigures(t *testing.T) {
	for _, c := range []struct {
		name            string
		arm, control    grid
		unit            Unit
		limit, ratio, p float64
		interval        *Interval
		capped          []float64
	}{
		{"one task", grid{{2.1, 3.4, 2.8, 1.9}}, grid{{9.5, 17.3, 6.2, 12.7}}, Quantity, noCap,
			0.2327615, 0.0285714, &Interval{0.1204212, 0.4499036}, []float64{0, 0}},
		{"some capped", grid{{21, 34, 90}, {18, 25, 41}}, grid{{90, 67, 90}, {55, 90, 38}}, Quantity, 90,
			0.4758807, 0.045, &Interval{0.2297093, 0.9858653}, []float64{0.1666667, 0.5}},
		{"control mostly capped", grid{{21, 34, 29}}, grid{{90, 90, 90, 90, 71}}, Quantity, 90,
			0.3199286, 0.0357143, nil, []float64{0, 0.8}},
		{"counts with a zero", grid{{28}, {40}, {0}, {33}}, grid{{87}, {61}, {12}, {30}}, Count, noCap,
			0.368231, 0.25, &Interval{0.0586566, 2.3116575}, []float64{0, 0}},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, ok := CompareUse(c.arm.uses(c.limit), c.control.uses(c.limit), c.unit)
			require.True(t, ok)
			require.InDeltaSlice(t, []float64{c.ratio, c.p}, []float64{got.Ratio, got.P}, figureTolerance)
			require.InDeltaSlice(t, c.capped, []float64{got.ArmCapped, got.ControlCapped}, figureTolerance)
			if c.interval == nil {
				require.Nil(t, got.Interval)
				return
			}
			require.InDeltaSlice(t, c.interval[:], got.Interval[:], figureTolerance)
		})
	}
}
