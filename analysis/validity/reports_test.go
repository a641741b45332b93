package validity

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/results/gate"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/parallel"
)

// resultsOf makes a finished experiment of a pair's trials.
func resultsOf(pair analysis.Pair) notebook.Results {
	results := notebook.Results{State: notebook.Finished}
	e := &results.Plan.Experiment
	e.Name, e.Control, e.Arms, e.Imported = "simulated", "control", []experiments.Arm{{Name: "control"}, {Name: "arm"}}, true
	for i, side := range [][]analysis.Trial{pair.Control, pair.Arm} {
		for _, t := range side {
			results.Trials = append(results.Trials, notebook.Trial{Task: t.Task, Arm: e.Arms[i].Name, Attempt: t.Attempt, Score: t.Score, Outcome: transcript.Finished})
			if i == 0 && t.Attempt == 1 {
				e.Tasks = append(e.Tasks, tasks.Task{Name: t.Task, Suite: t.Suite})
			}
		}
	}
	return results
}

func verdictOf(results notebook.Results) report.Comparison {
	return report.Build(results).Comparisons[0]
}

func foundBetter(c report.Comparison) bool {
	return c.Verdict.IsFinding() && *c.Direction == analysis.Better
}

// The arm helps in some suites and harms in others, by nothing on average.
func TestSuitesMakeFewFalseGeneralFindings(t *testing.T) {
	requireAtMost(t, falseBetter, parallel.Map([]int{3, 6, 10, 20}, func(suites int) rate {
		return measure(fmt.Sprint(suites, " suites"), func(r *rand.Rand) bool {
			const each = 5
			gains := lists.Map(make([]float64, suites), func(float64) float64 { return 0.8*r.Float64() - 0.4 })
			pair, _ := experiment(r, shape{cells: func(_ *rand.Rand, task, _ int) (cell, cell) {
				return passes(0.5 + gains[task/each]), passes(0.5)
			}}, size{suites * each, 2, 2})
			for i := range pair.Control {
				pair.Control[i].Suite = strconv.Itoa(i / 2 / each)
			}
			c := verdictOf(resultsOf(pair))
			return c.Verdict == analysis.GeneralFinding && foundBetter(c)
		})
	}))
}

// losing has a share of the arm's failures go invalid, or else leave no row at all.
func losing(t *testing.T, of shape, s size, wrong func(report.Report) bool) {
	var rates []rate
	for _, noRow := range []bool{false, true} {
		rates = append(rates, parallel.Map([]float64{0.05, 0.2, 0.7}, func(share float64) rate {
			return measure(fmt.Sprintf("%s; %.0f%% of failures lost, no row: %t", of.name, 100*share, noRow), func(r *rand.Rand) bool {
				pair, _ := experiment(r, of, s)
				for i, trial := range pair.Arm {
					if *trial.Score == 0 && r.Float64() < share {
						pair.Arm[i].Score = nil
					}
				}
				pair.Arm = slices.DeleteFunc(pair.Arm, func(trial analysis.Trial) bool { return noRow && trial.Score == nil })
				return wrong(report.Build(resultsOf(pair)))
			})
		})...)
	}
	requireAtMost(t, falseBetter, rates)
}

func TestLostFailuresMakeFewFalseGains(t *testing.T) {
	losing(t, everywhere("coins", passes(0.5), passes(0.5)), size{20, 3, 3}, func(r report.Report) bool { return foundBetter(r.Comparisons[0]) })
}

func TestLostFailuresSeldomHideALoss(t *testing.T) {
	losing(t, everywhere("a loss of 0.1", passes(0.85), passes(0.95)), size{20, 8, 8}, func(r report.Report) bool {
		result, err := gate.Gate{NoRegression: true}.Check(r)
		return err != nil || result.Answer == gate.Passed || r.Comparisons[0].Verdict == analysis.NoMeaningfulDifference
	})
}

// Each way tries up to six times, and stops at the first finding. The planned test has its own 2.5%, and all later ones share as much.
func TestTryingAgainMakesFewFalseGains(t *testing.T) {
	const tries = 6
	coins := everywhere("coins", passes(0.5), passes(0.5))
	untilFound := func(try func(n int) notebook.Results) bool {
		for n := range tries {
			if foundBetter(verdictOf(try(n))) {
				return true
			}
		}
		return false
	}
	ways := map[string]func(*rand.Rand) bool{
		"more attempts": func(r *rand.Rand) bool {
			pair, _ := experiment(r, coins, size{20, tries, tries})
			return untilFound(func(n int) notebook.Results {
				results := resultsOf(pair)
				results.Trials = slices.DeleteFunc(results.Trials, func(t notebook.Trial) bool { return t.Attempt > n+1 })
				results.Protocol.Amendments = slices.Repeat([]notebook.Amendment{{Look: true}}, n)
				return results
			})
		},
		"a new name": func(r *rand.Rand) bool {
			return untilFound(func(n int) notebook.Results {
				pair, _ := experiment(r, coins, size{20, 3, 3})
				results := resultsOf(pair)
				results.Earlier = map[string][]string{"arm": slices.Repeat([]string{"earlier"}, n)}
				return results
			})
		},
	}
	requireAtMost(t, analysis.Alpha, parallel.Map(slices.Sorted(maps.Keys(ways)), func(way string) rate { return measure(way, ways[way]) }))
}
