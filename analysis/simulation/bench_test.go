package simulation

import (
	"flag"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/experiments/notebook/importers"
)

var (
	outcomes    = flag.String("outcomes", "", "a table of real results, in any form that `nightlab import` reads")
	repetitions = flag.Int("repetitions", 4000, "experiments per figure")
	seed        = flag.Uint64("seed", 2, "seed 1 was used for tuning")
)

// polarised is like real suites: most tasks are nearly always passed or nearly always failed.
var polarised = Population{Tasks: 46, Alpha: 0.3, Beta: 0.3}

func planned(effect float64) Study {
	return Study{Design: sequential.Design{Effect: effect, Arms: 1, TestHarm: true}, Repetitions: *repetitions, Seed: *seed}
}

// fixedBlocks sizes the fixed design by simulation.
func fixedBlocks(b *testing.B, study Study, draw Case) float64 {
	blocks := study.FixedBlocks(draw, 2*study.Design.MaxBlocks(analysis.AssumedVariance))
	require.Positive(b, blocks, "no fixed design reaches the target power")
	return float64(blocks)
}

// compare reports the test, with and without its test of harm, against a fixed design of so many blocks.
func compare(b *testing.B, name string, study Study, draw Case, fixed, blockCost float64) {
	b.Run(name, func(b *testing.B) {
		var result Result
		for b.Loop() {
			result = study.Sequential(draw)
		}
		quicker := study
		quicker.Design.TestHarm = false
		ignoring := quicker.Sequential(draw)
		b.ReportMetric(fixed, "fixed-blocks")
		b.ReportMetric(result.Blocks, "blocks")
		b.ReportMetric(result.Spend/(fixed*blockCost), "spend")
		b.ReportMetric(100*result.Better, "%better")
		b.ReportMetric(100*result.Worse, "%worse")
		b.ReportMetric(100*(result.Better+result.NotBetter), "%harm-ruled-out")
		b.ReportMetric(ignoring.Spend/(fixed*blockCost), "ignoring-spend")
		b.ReportMetric(100*ignoring.Better, "ignoring-%better")
	})
}

func BenchmarkEffects(b *testing.B) {
	for _, effect := range []float64{0.05, 0.10, 0.20} {
		study := planned(effect)
		fixed := fixedBlocks(b, study, polarised.Odds(effect))
		row := func(name string, draw Case) { compare(b, fmt.Sprint(effect, "/", name), study, draw, fixed, 2) }
		row("none", polarised.Same)
		row("planned", polarised.Odds(effect))
		row("twice", polarised.Odds(2*effect))
		row("loss", polarised.Odds(-effect))
		row("large-loss", polarised.Odds(-3*effect))
		row("trade-off", polarised.TradeOff)
		row("cancelling", polarised.Cancelling)
		row("screened-none", Case(polarised.Same).Screened(effect, 6))
		row("screened-planned", polarised.Odds(effect).Screened(effect, 6))
		row("screened-trade-off", Case(polarised.TradeOff).Screened(effect, 6))
		row("wins-every-block", OneOf(World{Control: []float64{0}, Arm: []float64{1}}))
	}
}

// BenchmarkPopulations covers cases that played no part in tuning.
func BenchmarkPopulations(b *testing.B) {
	study := planned(analysis.DefaultEffect)
	for _, c := range []struct {
		name string
		Population
		effect func(Population, float64) Case
	}{
		{"middling", Population{Tasks: 46, Alpha: 2, Beta: 2}, Population.Odds},
		{"hard", Population{Tasks: 46, Alpha: 0.2, Beta: 1.8}, Population.Odds},
		{"fractional", fractional, Population.Odds},
		{"10-tasks", Population{Tasks: 10, Alpha: 0.3, Beta: 0.3}, Population.Odds},
		{"200-tasks", Population{Tasks: 200, Alpha: 0.3, Beta: 0.3}, Population.Odds},
		{"unlock", polarised, Population.Unlock},
	} {
		draw := c.effect(c.Population, study.Design.Effect)
		fixed := fixedBlocks(b, study, draw)
		compare(b, c.name+"/none", study, c.Same, fixed, 2)
		compare(b, c.name+"/planned", study, draw, fixed, 2)
	}
}

func BenchmarkForks(b *testing.B) {
	study := planned(analysis.DefaultEffect)
	effect := study.Design.Effect
	for _, fires := range []float64{0.2, 0.4, 0.7, 1} {
		whole := polarised.Nudged(fires, effect, false)
		fixed, cost := fixedBlocks(b, study, whole), study.BlockCost(whole)
		compare(b, fmt.Sprint(fires, "/whole"), study, whole, fixed, cost)
		compare(b, fmt.Sprint(fires, "/forked"), study, polarised.Nudged(fires, effect, true), fixed, cost)
		compare(b, fmt.Sprint(fires, "/forked-none"), study, polarised.Nudged(fires, 0, true), fixed, study.BlockCost(polarised.Nudged(fires, 0, false)))
	}
}

func BenchmarkRealOutcomes(b *testing.B) {
	if *outcomes == "" {
		b.Skip("name a table of results with -outcomes FILE")
	}
	source, err := importers.Read(*outcomes)
	require.NoError(b, err)
	pairings, study := Pairings(source.Entries), planned(analysis.DefaultEffect)
	between := func(low, high float64) (worlds []World) {
		const rounding = 1e-9
		for _, p := range pairings {
			if d := p.Difference(); p.ArmName != p.ControlName && d >= low-rounding && d <= high+rounding {
				worlds = append(worlds, p.World)
			}
		}
		return worlds
	}
	var itself []World
	for _, p := range pairings {
		if p.ArmName == p.ControlName {
			itself = append(itself, p.World)
		}
	}
	near := between(0.08, 0.12)
	require.NotEmpty(b, near, "sizing the fixed design takes two arms that differ by 0.08 to 0.12")
	fixed := fixedBlocks(b, study, OneOf(near...))
	for _, row := range []struct {
		name   string
		worlds []World
	}{{"itself", itself}, {"no-better", between(-1, 0)}, {"near", near}, {"far", between(0.2, 1)}, {"all", between(-1, 1)}} {
		if len(row.worlds) > 0 {
			compare(b, fmt.Sprintf("%s-%d-pairs", row.name, len(row.worlds)), study, OneOf(row.worlds...), fixed, 2)
		}
	}
}
