package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// grid holds values by task. NaN marks an invalid trial.
type grid [][]float64

const noCap = math.MaxFloat64

var finished = Design{Finished: true}

func (g grid) trials() []Trial {
	var trials []Trial
	for task, values := range g {
		name := fmt.Sprint("task-", task)
		for _, value := range values {
			trials = append(trials, Trial{Task: name, Score: &value})
		}
	}
	return trials
}

func (g grid) uses(limit float64) []Use {
	return lists.Map(g.trials(), func(t Trial) Use { return Use{Task: t.Task, Amount: t.Score, Capped: *t.Score >= limit} })
}

func pairOf(arm, control grid) Pair { return Pair{Arm: arm.trials(), Control: control.trials()} }

func strataOf(arm, control grid) []stratum {
	strata, _ := stratify(scores(arm.trials()), scores(control.trials()))
	return strata
}

func compareOne(arm, control grid) Comparison {
	return Compare([]Pair{pairOf(arm, control)}, finished)[0]
}

func repeated(tasks int, values ...float64) grid { return slices.Repeat(grid{values}, tasks) }

// world draws scores for tasks of differing difficulty.
type world struct {
	random     *rand.Rand
	chances    []float64
	fractional bool
}

func newWorld(random *rand.Rand, tasks int, fractional bool) world {
	chances := lists.Map(make([]float64, tasks), func(float64) float64 { return square(math.Sin(random.Float64() * math.Pi)) })
	return world{random, chances, fractional}
}

func (w world) run(attempts int) grid {
	return lists.Map(w.chances, func(chance float64) []float64 {
		return lists.Map(make([]float64, attempts), func(float64) float64 {
			switch {
			case w.random.Float64() >= chance:
				return 0
			case w.fractional:
				return 0.4 + 0.6*w.random.Float64()
			}
			return 1
		})
	})
}

func TestBadScoresAreInNoMean(t *testing.T) {
	got, ok := Mean(append(grid{{1, 0, math.NaN(), math.Inf(1), 7, -1}}.trials(), Trial{Task: "task-0"}))
	require.True(t, ok)
	require.Equal(t, 0.5, got.Mean)
	_, ok = Mean(grid{{7}}.trials())
	require.False(t, ok)
}

func TestUnevenAttemptsLeaveTasksEqual(t *testing.T) {
	got, _ := Mean(grid{slices.Repeat([]float64{1}, 99), {0}}.trials())
	require.Equal(t, 0.5, got.Mean)
}

func TestPairingFindsASmallGainAmongVariedTasks(t *testing.T) {
	var arm, control grid
	for task := range 60 {
		level := float64(task) / 70
		arm, control = append(arm, []float64{level + 0.08}), append(control, []float64{level})
	}
	require.Equal(t, Judgement{Verdict: GeneralFinding, Direction: Better}, compareOne(arm, control).Judgement)
}

func TestJudgements(t *testing.T) {
	invalid := math.NaN()
	often := func(tasks int, score float64) grid { return repeated(tasks, slices.Repeat([]float64{score}, 12)...) }
	for name, c := range map[string]struct {
		arm, control grid
		want         Judgement
	}{
		"no trials":          {nil, nil, Judgement{NoEvidence, "", Uncontrolled}},
		"uncontrolled pass":  {grid{{0.3}, {}}, grid{{}, {1}}, Judgement{NoEvidence, "", Uncontrolled}},
		"uncontrolled zeros": {grid{{0}}, nil, Judgement{NoEvidence, "", Uncontrolled}},
		"ceiling":            {repeated(50, 1, 1), repeated(50, 1, 1), Judgement{NoEvidence, "", Ceiling}},
		"one task decides the sign": {
			slices.Concat(often(3, 0.6), often(1, 1), often(1, 0)),
			slices.Concat(often(3, 0.5), often(1, 0), often(1, 0.35)),
			Judgement{Lead, Better, Narrow},
		},
		"invalid trial could undo it": {
			append(repeated(6, 1), []float64{invalid}), append(repeated(6, 0), []float64{1}),
			Judgement{Lead, Better, DependsOnInvalid},
		},
		"invalid control could undo it": {
			append(repeated(6, 0), []float64{1}), append(repeated(6, 1), []float64{invalid}),
			Judgement{Lead, Worse, DependsOnInvalid},
		},
		"invalid trials could undo its generality": {
			append(repeated(6, 1, 1, 1), []float64{invalid}), append(repeated(6, 0, 0, 0), []float64{1}),
			Judgement{Finding, Better, ""},
		},
		"invalid trials could hide a difference": {
			repeated(30, 1, 1, 0, 0, 0.5, 0.5, invalid), repeated(30, 1, 1, 0, 0, 0.5, 0.5, 0.5),
			Judgement{NoEvidence, "", DependsOnInvalid},
		},
		"one invalid trial could not hide it": {
			append(repeated(100, 0.5, 0.5), []float64{invalid, 0.5}), repeated(101, 0.5, 0.5),
			Judgement{Verdict: NoMeaningfulDifference},
		},
		"invalid trial could not undo it": {
			append(repeated(12, 1), []float64{invalid}), append(repeated(12, 0), []float64{1}),
			Judgement{GeneralFinding, Better, ""},
		},
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, c.want, compareOne(c.arm, c.control).Judgement) })
	}
}

func TestMoreArmsNeedMoreEvidence(t *testing.T) {
	got := Compare([]Pair{pairOf(repeated(6, 1), repeated(6, 0)), {}}, finished)[0]
	require.InDelta(t, 0.0625, got.These.Adjusted, tolerance)
	require.Equal(t, Judgement{Lead, Better, ManyArms}, got.Judgement)
}

func TestUnsharedTasksAreNamed(t *testing.T) {
	require.Equal(t, []string{"task-1", "task-2"}, compareOne(grid{{1}, {1}, {}}, grid{{0}, {}, {0}}).Unshared)
}

func TestRatiosThatCannotBeGiven(t *testing.T) {
	paid := grid{{1, 2}}.uses(noCap)
	for name, uses := range map[string][]Use{
		"free": grid{{0, 0}}.uses(noCap), "unknown": {{Task: "task-0"}}, "unshared": grid{{}, {1}}.uses(noCap),
	} {
		_, ok := CompareUse(UsePair{Arm: uses, Control: paid})
		require.False(t, ok, name)
	}
	_, ok := MeanUse(append(paid, Use{Task: "task-0"}))
	require.False(t, ok)
	for _, same := range []grid{{{3}}, {{3}, {3}}, {{3, 3, 3}}} {
		got, ok := CompareUse(UsePair{Arm: same.uses(noCap), Control: same.uses(noCap)})
		require.True(t, ok)
		require.Equal(t, []float64{1, 1}, []float64{got.Ratio, got.P})
		require.True(t, got.Interval == nil || got.Interval[0] < 0.5 && got.Interval[1] > 2, got.Interval)
	}
}

func TestComparisonProperties(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for i := range 100 {
		w := newWorld(random, 1+random.IntN(8), i%2 == 0)
		pair := pairOf(w.run(1+random.IntN(4)), w.run(1+random.IntN(4)))
		got := Compare([]Pair{pair}, finished)[0]
		for _, test := range []Test{got.These, got.Like} {
			require.True(t, test.P > 0 && test.P <= 1)
			require.True(t, -1 <= test.Interval[0] && test.Interval[0] < test.Interval[1] && test.Interval[1] <= 1)
			if test.Significant() {
				require.Positive(t, test.Interval[0]*test.Interval[1])
			} else {
				require.LessOrEqual(t, test.Interval[0]*test.Interval[1], 0.0)
			}
		}

		require.Equal(t, got.Verdict.IsFinding(), Found(pair, 1) != "")

		for _, side := range [][]Trial{pair.Arm, pair.Control} {
			random.Shuffle(len(side), func(i, j int) { side[i], side[j] = side[j], side[i] })
		}
		require.Equal(t, got, Compare([]Pair{pair}, finished)[0], "row order")

		mirrored := Compare([]Pair{{Arm: pair.Control, Control: pair.Arm}}, finished)[0]
		require.InDelta(t, -got.Difference, mirrored.Difference, tolerance)
		if got.These.Method == Exact && mirrored.These.Method == Exact {
			require.InDelta(t, -got.These.Interval[0], mirrored.These.Interval[1], figureTolerance)
			require.InDelta(t, got.These.P, mirrored.These.P, figureTolerance)
		}
	}
}

func TestIntervalsCoverTheTrueMean(t *testing.T) {
	const experiments = 2000
	random, covered := rand.New(rand.NewPCG(4, 4)), 0
	for range experiments {
		w := newWorld(random, 10, false)
		got, _ := Mean(w.run(3).trials())
		if truth := cell(w.chances).mean(); got.These[0] <= truth && truth <= got.These[1] {
			covered++
		}
	}
	require.InDelta(t, 0.96, float64(covered)/experiments, 0.02)
}
