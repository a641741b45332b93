package validity

import (
	"flag"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/importers"
	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

var outcomes = flag.String("outcomes", "", "a table of real results, in any form that `nightlab import` reads")

// designed is an experiment with a control, so many further arms, and tasks that are named by their numbers.
func designed(r *rand.Rand, design experiments.Design, arms, taskCount, attempts int) experiments.Experiment {
	e := experiments.Experiment{Name: "simulated", Control: "control", Seed: r.Int64(), Design: design, Arms: []experiments.Arm{{Name: "control"}}}
	for arm := range arms {
		e.Arms = append(e.Arms, experiments.Arm{Name: strconv.Itoa(arm)})
	}
	for task := range taskCount {
		e.Tasks = append(e.Tasks, tasks.Task{Name: strconv.Itoa(task)})
	}
	if attempts == 0 {
		attempts = (stopping.MaxBlocks(e) + taskCount - 1) / taskCount
	}
	for task := range e.Tasks {
		e.Tasks[task].Attempts = attempts
	}
	return e
}

// mirrored turns an experiment's further arms into changes.
func mirrored(e experiments.Experiment) experiments.Experiment {
	e.Changes = &experiments.Changes{Base: e.Arms[0], Each: e.Arms[1:]}
	e.Arms, e.Design.Cost = []experiments.Arm{{Name: experiments.Drawn}, {Name: experiments.Mirror}}, experiments.Dollars
	return e
}

func number(name string) int {
	n, err := strconv.Atoi(name)
	if err != nil {
		return -1 // the control
	}
	return n
}

// carryOut runs the blocks one at a time. A sequential design runs only the trials that its monitor wants.
func carryOut(e experiments.Experiment, trial func(experiments.TrialID) (score, cost float64)) notebook.Results {
	results := notebook.Results{State: notebook.Finished, Plan: notebook.Plan{Experiment: e}}
	wants, add := func(int) bool { return true }, func(*notebook.Trial) {}
	if e.Design.IsSequential() {
		monitor, order := stopping.Replay(results), stopping.OrderOf(e)
		wants, add = monitor.Wants, func(t *notebook.Trial) {
			monitor.Add(order.Position(t.Task, t.Arm, t.Attempt), stopping.ResultOf(e.Design, t))
		}
	}
	for _, block := range e.Blocks() {
		for arm, name := range e.ArmNames() {
			if id := (experiments.TrialID{Experiment: e.Name, Task: block.Task, Arm: name, Attempt: block.Attempt}); wants(arm) {
				score, cost := trial(id)
				t := notebook.Trial{ID: id.String(), Task: id.Task, Arm: name, Attempt: id.Attempt, Outcome: transcript.Finished, Score: &score}
				t.Cost = &cost
				results.Trials = append(results.Trials, t)
				add(&t)
			}
		}
	}
	return results
}

// population draws the control's chance of passing each task.
type population struct {
	name    string
	chances func(*rand.Rand) []float64
}

func beta(name string, taskCount int, alpha, beta float64) population {
	return population{name, func(r *rand.Rand) []float64 {
		return lists.Map(make([]float64, taskCount), func(float64) float64 { return 0.0001 + 0.9998*distuv.Beta{Alpha: alpha, Beta: beta, Src: r}.Rand() })
	}}
}

var polarised = beta("polarised", 46, 0.3, 0.3)

// populations has, if a table is given, the pass rates of one of its arms at random. Jeffreys' prior keeps them from 0 and 1.
func populations(b *testing.B) []population {
	all := []population{polarised, beta("middling", 30, 2, 2), beta("hard", 120, 0.4, 1.6)}
	if *outcomes == "" {
		return all
	}
	source, err := importers.Read(*outcomes)
	require.NoError(b, err)
	byArm := lists.GroupBy(lists.Filter(source.Entries, func(e imports.Entry) bool { return e.Score != nil }), func(e imports.Entry) string { return e.Arm })
	rates := lists.Map(slices.Sorted(maps.Keys(byArm)), func(arm string) []float64 {
		byTask := lists.GroupBy(byArm[arm], func(e imports.Entry) string { return e.Task })
		return lists.Map(slices.Sorted(maps.Keys(byTask)), func(task string) float64 {
			n := float64(len(byTask[task]))
			return (n*stat.Mean(lists.Map(byTask[task], func(e imports.Entry) float64 { return *e.Score }), nil) + 0.5) / (n + 1)
		})
	})
	return append(all, population{"table", func(r *rand.Rand) []float64 { return rates[r.IntN(len(rates))] }})
}

// logOddsFor finds the shift that moves the mean chance by gain.
func logOddsFor(chances []float64, gain float64) float64 {
	if gain == 0 {
		return 0
	}
	low, high := -20.0, 20.0
	for math.Abs(high-low) > 1e-3 {
		middle := (low + high) / 2
		if stat.Mean(lists.Map(chances, func(chance float64) float64 { return helped(chance, middle) - chance }), nil) < gain {
			low = middle
		} else {
			high = middle
		}
	}
	return high
}

// shiftsFor gives each of so many arms or changes its shift. Those after the given gains do nothing.
func shiftsFor(chances []float64, count int, gains ...float64) []float64 {
	return append(lists.Map(gains, func(gain float64) float64 { return logOddsFor(chances, gain) }), make([]float64, count-len(gains))...)
}

// meanOver is the mean of each figure over the runs of a setting.
func meanOver(setting string, figures func(*rand.Rand) []float64) (means []float64) {
	measure(setting, func(r *rand.Rand) bool {
		one := figures(r)
		means = append(means, make([]float64, len(one)-len(means))...)
		for i, figure := range one {
			means[i] += figure / float64(*runs)
		}
		return true
	})
	return means
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
