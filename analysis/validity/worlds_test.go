package validity

import (
	"cmp"
	"crypto/sha256"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

var runs = flag.Int("validity.runs", 100, "simulated experiments in each setting")

// cell draws one arm's score on one task.
type cell struct {
	mean float64
	draw func(*rand.Rand) float64
}

// either scores high with a chance, and otherwise low.
func either(chance, high, low float64) cell {
	return cell{low + chance*(high-low), func(r *rand.Rand) float64 {
		if r.Float64() < chance {
			return high
		}
		return low
	}}
}

func passes(chance float64) cell { return either(chance, 1, 0) }

func steady(level float64) cell {
	spread := min(0.04, level, 1-level)
	return cell{level, func(r *rand.Rand) float64 { return level + spread*(2*r.Float64()-1) }}
}

// partly is a pass that earns from 0.4 to 1.
func partly(chance float64) cell {
	return cell{0.7 * chance, func(r *rand.Rand) float64 { return passes(chance).draw(r) * (0.4 + 0.6*r.Float64()) }}
}

// difficulty is a chance of passing. As in real benchmarks, most tasks are nearly always or nearly never passed.
func difficulty(r *rand.Rand) float64 {
	return min(0.9999, max(0.0001, distuv.Beta{Alpha: 0.3, Beta: 0.3, Src: r}.Rand()))
}

func helped(chance, logOdds float64) float64 {
	return chance / (chance + (1-chance)*math.Exp(-logOdds))
}

// shape gives both arms' cells on one task of several.
type shape struct {
	name  string
	cells func(r *rand.Rand, task, tasks int) (arm, control cell)
}

func everywhere(name string, arm, control cell) shape {
	return shape{name, func(*rand.Rand, int, int) (cell, cell) { return arm, control }}
}

func byDifficulty(name string, arm, control func(chance float64) cell) shape {
	return shape{name, func(r *rand.Rand, _, _ int) (cell, cell) {
		chance := difficulty(r)
		return arm(chance), control(chance)
	}}
}

var identical = byDifficulty("identical, 0 or 1", passes, passes)

// equalMeans are the shapes in which neither arm is better.
var equalMeans = []shape{
	identical,
	byDifficulty("identical, partial credit", partly, partly),
	byDifficulty("all or nothing against steady, by task", passes, steady),
	everywhere("coins", passes(0.5), passes(0.5)),
	everywhere("all or nothing against steady 0.6", passes(0.6), steady(0.6)),
	everywhere("all or nothing against steady 0.8", passes(0.8), steady(0.8)),
	everywhere("all or nothing against steady 0.9", passes(0.9), steady(0.9)),
	everywhere("all or nothing against steady 0.95", passes(0.95), steady(0.95)),
	everywhere("all or nothing against steady 0.98", passes(0.98), steady(0.98)),
	everywhere("steady 0.1 against rare passes", steady(0.1), passes(0.1)),
	everywhere("rare zeros against rare ones", either(10.0/11, 0.55, 0), either(1.0/11, 1, 0.45)),
	{"gains on a third of the tasks, and slips on the rest", func(_ *rand.Rand, task, tasks int) (cell, cell) {
		gaining := (tasks + 2) / 3
		if task < gaining {
			return passes(0.4), passes(0)
		}
		return passes(1 - 0.4*float64(gaining)/float64(tasks-gaining)), passes(1)
	}},
}

// size is a design. A negative number of attempts is the most, from which each cell draws its own.
type size struct{ tasks, arm, control int }

func (s size) String() string {
	return fmt.Sprintf("%d tasks, %d against %d", s.tasks, s.arm, s.control)
}

var (
	evenSizes   = []size{{3, 3, 3}, {5, 2, 2}, {3, 30, 30}, {10, 3, 3}, {20, 3, 3}, {46, 3, 3}, {12, 1, 1}, {80, 1, 1}}
	unevenSizes = []size{{10, 1, 10}, {10, 10, 1}, {10, 2, 10}, {30, 1, 5}, {20, -3, -8}}
)

// experiment draws a pair's trials, and gives the true difference on its tasks.
func experiment(r *rand.Rand, of shape, s size) (pair analysis.Pair, difference float64) {
	for task := range s.tasks {
		arm, control := of.cells(r, task, s.tasks)
		pair.Arm, pair.Control = append(pair.Arm, attempts(r, task, arm, s.arm)...), append(pair.Control, attempts(r, task, control, s.control)...)
		difference += (arm.mean - control.mean) / float64(s.tasks)
	}
	return pair, difference
}

func attempts(r *rand.Rand, task int, c cell, n int) []analysis.Trial {
	if n < 0 {
		n = 1 + r.IntN(-n)
	}
	trials, name := make([]analysis.Trial, n), strconv.Itoa(task)
	for i := range trials {
		trials[i] = analysis.Trial{Task: name, Attempt: i + 1, Score: new(c.draw(r))}
	}
	return trials
}

// rate is how often something happened in one setting.
type rate struct {
	setting string
	share   float64
}

// measure seeds each setting by its name, so that adding one changes no other.
func measure(setting string, happens func(*rand.Rand) bool) rate {
	r, times := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(setting)))), 0
	for range *runs {
		if happens(r) {
			times++
		}
	}
	return rate{setting, float64(times) / float64(*runs)}
}

func overGrid(shapes []shape, sizes []size, happens func(*rand.Rand, shape, size) bool) (rates []rate) {
	for _, of := range shapes {
		rates = append(rates, parallel.Map(sizes, func(s size) rate {
			return measure(fmt.Sprint(of.name, "; ", s), func(r *rand.Rand) bool { return happens(r, of, s) })
		})...)
	}
	return rates
}

// requireAtMost logs the worst rate. No rate may pass the limit by more than the luck of so few runs, and their mean not at all.
func requireAtMost(t *testing.T, limit float64, rates []rate) {
	t.Helper()
	worst := slices.MaxFunc(rates, func(a, b rate) int { return cmp.Compare(a.share, b.share) })
	mean := stat.Mean(lists.Map(rates, func(r rate) float64 { return r.share }), nil)
	t.Logf("worst of %d settings: %.1f%% (%s); mean %.1f%%; %d runs each", len(rates), 100*worst.share, worst.setting, 100*mean, *runs)
	luck := func(runs int) float64 { return 3 * math.Sqrt(limit*(1-limit)/float64(runs)) }
	require.LessOrEqual(t, worst.share, limit+luck(*runs), worst.setting)
	require.LessOrEqual(t, mean, limit+luck(*runs*len(rates)))
}
