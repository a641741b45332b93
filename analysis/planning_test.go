package analysis

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSizingFigures(t *testing.T) {
	one := Sizing{Variance: 0.1875, Arms: 1}
	require.Equal(t, []float64{148, 40, 279}, []float64{one.Blocks(0.1), one.Blocks(0.2), Sizing{0.25, 4}.Blocks(0.1)})
}

func TestPassKFigures(t *testing.T) {
	for _, c := range []struct {
		Passes
		k        int
		any, all float64
	}{{Passes{10, 3}, 1, 0.3, 0.3}, {Passes{10, 3}, 3, 0.7083333, 0.0083333}, {Passes{5, 0}, 2, 0, 0}, {Passes{5, 4}, 2, 1, 0.6}} {
		got := PassKs([]Passes{c.Passes})[c.k-1]
		require.InDeltaSlice(t, []float64{c.any, c.all}, []float64{got.Any, got.All}, figureTolerance)
	}
	require.Len(t, PassKs([]Passes{{3, 1}}), 3, "no figure for five attempts from three")
	require.Equal(t, []PassK{{1, 2, 0.25, 0.25}, {2, 1, 1, 0}}, PassKs([]Passes{{2, 1}, {1, 0}, {}}))
}

func TestDiscriminatorFigures(t *testing.T) {
	oneTask := Measure{Splits: []Split{{[]float64{0.2, 0.35, 0.5, 0.61, 0.74, 0.82}, []float64{0, 0, 0}}}}
	confounded := Measure{Splits: []Split{{nil, []float64{0, 0, 0}}, {[]float64{0.2, 0.5, 0.82}, nil}, {[]float64{0.4, 0.7}, nil}}}
	ties := Measure{Splits: []Split{
		{[]float64{0.3, 0.1}, []float64{0, 0.1, 0.2}}, {[]float64{0.5, 0.6, 0.2}, []float64{0.2}}, {[]float64{0.9}, nil},
	}}
	for verdict, c := range map[Verdict]struct {
		measure Measure
		want    []float64
	}{Lead: {oneTask, []float64{1, 1, 0.0238095}}, NoEvidence: {ties, []float64{2, 0.78125, 0.3}}} {
		got := Discriminate([]Measure{c.measure})[0]
		require.Equal(t, verdict, got.Verdict)
		require.InDeltaSlice(t, c.want, []float64{float64(got.Cells), got.AUC, got.P}, figureTolerance)
	}
	require.Empty(t, Discriminate([]Measure{confounded}))
	require.Equal(t, NoEvidence, Discriminate(slices.Repeat([]Measure{oneTask}, 11))[0].Verdict, "Holm")
}

func TestRemedies(t *testing.T) {
	for name, c := range map[string]struct {
		arm, control grid
		want         Need
	}{
		"finding":           {repeated(6, 1), repeated(6, 0), Nothing},
		"one task":          {grid{{1}}, repeated(1, 0, 0, 0), MoreTasks},
		"floor":             {repeated(9, 0, 0), repeated(9, 0, 0), MoreTasks},
		"one of six varies": {append(repeated(5, 0, 0, 0), []float64{1, 1, 1}), repeated(6, 0, 0, 0), MoreTasks},
		"five agree":        {repeated(5, 1), repeated(5, 0), MoreTrials},
		"no control":        {repeated(5, 1), nil, SharedTrials},
		"invalid":           {append(repeated(6, 1), []float64{math.NaN()}), append(repeated(6, 0), []float64{1}), ValidTrials},
	} {
		require.Equal(t, c.want, compareOne(c.arm, c.control).Remedy.Needs, name)
	}
}
