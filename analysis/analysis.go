// Package analysis turns scores into means, comparisons and verdicts. Its
// functions are pure, and the order of their input rows never matters.
package analysis

import (
	"maps"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	// Alpha is the accepted chance of a false finding, over all arms together.
	Alpha = 0.05
	// DefaultEffect is the smallest difference worth acting on, unless a design names another.
	DefaultEffect = 0.10

	tolerance = 1e-9 // numbers closer than this are equal
)

// Trial is one score on one task.
type Trial struct {
	Task    string
	Suite   string   // of the task, if it has one
	Attempt int      // with Task, its block; read only for a Paired comparison
	Score   *float64 // the trial is invalid unless this is a ValidScore
	LeftOut bool     // its block holds an invalid trial
}

// ValidScore reports whether there is a score, and it lies between 0 and 1.
func ValidScore(score *float64) bool {
	return score != nil && *score >= 0 && *score <= 1
}

func (t Trial) counts() bool { return !t.LeftOut && ValidScore(t.Score) }

// cell holds one arm's values on one task, sorted.
type cell []float64

func (c cell) size() float64 { return float64(len(c)) }
func (c cell) mean() float64 { return stat.Mean(c, nil) }

// meanVariance is the squared standard error of the mean. It needs two values.
func (c cell) meanVariance() float64 { return stat.Variance(c, nil) / c.size() }

// sample holds one arm's cells by task. No cell is empty.
type sample map[string]cell

// collect groups the rows that read accepts.
func collect[Row any](rows []Row, read func(Row) (task string, value float64, ok bool)) sample {
	s, values := sample{}, make(cell, 0, len(rows))
	// Rows mostly come in order of task, so a run of them takes one look-up and no copy.
	var current string
	endRun := func() {
		if len(values) > 0 && s[current] == nil {
			s[current] = slices.Clip(values)
		} else if len(values) > 0 {
			s[current] = append(s[current], values...)
		}
		values = values[len(values):]
	}
	for _, row := range rows {
		if task, value, ok := read(row); ok {
			if task != current {
				endRun()
			}
			current, values = task, append(values, value)
		}
	}
	endRun()
	for _, c := range s {
		slices.Sort(c)
	}
	return s
}

// scores gathers the trials that count.
func scores(trials []Trial) sample {
	return collect(trials, func(t Trial) (string, float64, bool) {
		if !t.counts() {
			return "", 0, false
		}
		return t.Task, *t.Score, true
	})
}

func (s sample) tasks() []string { return slices.Sorted(maps.Keys(s)) }

func (s sample) cells() []cell {
	return lists.Map(s.tasks(), func(task string) cell { return s[task] })
}

// stratum holds both arms' cells on one task.
type stratum struct {
	task, suite  string
	arm, control cell
	pairs        cell // each block's difference; nil unless the trials are paired
}

func (s stratum) difference() float64 { return s.arm.mean() - s.control.mean() }
func (s stratum) replicated() bool    { return len(s.arm) > 1 && len(s.control) > 1 }

// weight is how much the difference changes when one unit of score moves from the control to the arm.
func (s stratum) weight() float64 { return 1/s.arm.size() + 1/s.control.size() }

// stratify matches cells by task, and names the tasks that only one side has.
func stratify(arm, control sample) (strata []stratum, unshared []string) {
	strata = make([]stratum, 0, len(arm))
	for _, task := range arm.tasks() {
		if control[task] == nil {
			unshared = append(unshared, task)
		} else {
			strata = append(strata, stratum{task: task, arm: arm[task], control: control[task]})
		}
	}
	for task := range control {
		if arm[task] == nil {
			unshared = append(unshared, task)
		}
	}
	slices.Sort(unshared)
	return strata, unshared
}

func square(x float64) float64 { return x * x }

func atMost(x, limit float64) bool { return x <= limit+tolerance }

func sign(x float64) int {
	switch {
	case x > tolerance:
		return 1
	case x < -tolerance:
		return -1
	}
	return 0
}
