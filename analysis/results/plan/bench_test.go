package plan

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/power"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/analysis/simulation"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/importers"
	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
	"github.com/nightlab-dev/nightlab/experiments/notebook/pooling"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

var outcomes = flag.String("outcomes", "", "a table of real results, in any form that `nightlab import` reads")

// BenchmarkPromisedPower sets the power that a plan promises against the truth, on each pair of a table's arms that differ enough.
func BenchmarkPromisedPower(b *testing.B) {
	const leastGain, repetitions = 0.05, 500
	if *outcomes == "" {
		b.Skip("name a table of results with -outcomes FILE")
	}
	source, err := importers.Read(*outcomes)
	require.NoError(b, err)
	table := asImported(source.Entries)
	planned := table.Plan.Experiment.Tasks
	pairings := lists.Filter(simulation.Pairings(source.Entries), func(p simulation.Pairing) bool { return p.Difference() >= leastGain })
	for _, design := range []struct {
		name     string
		attempts int // zero for a sequential design
	}{{"fixed-1", 1}, {"fixed-3", 3}, {"sequential", 0}} {
		b.Run(design.name, func(b *testing.B) {
			gaps := map[string][]float64{}
			for _, p := range pairings {
				gain := p.Difference()
				test := sequential.Design{Effect: min(gain, sequential.MaxEffect), Arms: 1, Tasks: len(planned), TestHarm: true}
				study := simulation.Study{Design: test, Repetitions: repetitions, Seed: 2}
				var truth float64
				if design.attempts > 0 {
					truth = study.ExactPower(simulation.OneOf(p.World), design.attempts)
				} else {
					truth = study.Sequential(simulation.OneOf(p.World)).Better
				}
				for history, simulator := range map[string]power.Simulator{
					"none":  simulatorFor(planned, nil, gain, "control", "new"),
					"table": simulatorFor(planned, []notebook.Results{table}, gain, "control", "new"),
					"pair":  simulatorFor(planned, []notebook.Results{table}, gain, p.ControlName, p.ArmName),
				} {
					var promised float64
					if design.attempts > 0 {
						promised = simulator.Fixed(slices.Repeat([]int{design.attempts}, len(planned)), gain)
					} else {
						promised = simulator.Sequential(test, test.MaxBlocks(sequential.CapVariance), gain).Better
					}
					gaps[history] = append(gaps[history], 100*(promised-truth))
				}
			}
			b.ReportMetric(float64(len(pairings)), "pairs")
			for history, all := range gaps {
				b.ReportMetric(slices.Max(all), history+"-most-over")
				b.ReportMetric(-slices.Min(all), history+"-most-under")
				b.ReportMetric(float64(len(lists.Filter(all, func(gap float64) bool { return math.Abs(gap) > 10 }))), history+"-beyond-10")
			}
		})
	}
}

func simulatorFor(planned []tasks.Task, lab []notebook.Results, effect float64, arms ...string) power.Simulator {
	history, all := pooling.HistoryOf(lab), pooling.Past(lab)
	pairs, _ := similarPairs(planned, lists.Map(arms, func(name string) armHistory {
		return armHistoryOf(experiments.Arm{Name: name, Model: experiments.Model{API: experiments.OpenAIChat, ID: "new"}}, history, all)
	}), effect)
	return power.Simulator{Pairs: pairs, Arms: 1}
}

func asImported(entries []imports.Entry) notebook.Results {
	var results notebook.Results
	e := &results.Plan.Experiment
	for _, entry := range entries {
		results.Trials = append(results.Trials, entry.Trial)
		if !slices.Contains(e.ArmNames(), entry.Arm) {
			e.Arms = append(e.Arms, experiments.Arm{Name: entry.Arm})
		}
		if !slices.Contains(e.TaskNames(), entry.Task) {
			e.Tasks = append(e.Tasks, tasks.Task{Name: entry.Task})
		}
	}
	return results
}

func BenchmarkBuild(b *testing.B) {
	for _, kind := range []experiments.DesignKind{experiments.Fixed, experiments.Sequential} {
		for _, size := range [][2]int{{5, 3}, {20, 40}, {80, 3}, {5000, 1}} {
			own := fresh("new", "m", size[0], size[1])
			own.Plan.Experiment.Design = experiments.Design{Kind: kind, Effect: 0.1, Harm: experiments.TestHarm}
			b.Run(fmt.Sprintf("%s-%dx%d", kind, size[0], size[1]), func(b *testing.B) {
				for b.Loop() {
					Build(Request{Own: own})
				}
			})
		}
	}
}
