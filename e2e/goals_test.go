package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/results/plan"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

func states(r report.Report) []sequential.State {
	return lists.Map(r.Comparisons, func(c report.Comparison) sequential.State { return c.Sequential.State })
}

func TestASequentialDesignFindsTheCheaperArm(t *testing.T) {
	t.Parallel()
	p := newProject(t, contest.with(files{"experiment.yaml": `
name: e
{{common}}
concurrency: 2
design: {goal: cheaper, kind: sequential, effect: 0.4}
budget: {trial: {cost: 0.25}}
arms:
  control: {}
  brief: {prompt: {append: Be brief.}}
  lazy: {prompt: {append: Give up.}}
`, "model.yaml": `
behaviours:
  - {when: {ticket: Be brief}, steps: [bash: touch fixed]}
  - {when: {ticket: Give up}, steps: [say: No.]}
  - steps: [{bash: ls, repeat: 4}, bash: touch fixed]
`}))
	planned := ask[plan.Plan](p, "plan", "experiment.yaml", "--format", "json")
	p.golden("report", withoutFigures(paragraphsWith(p.run(0, "--no-check", "--format", "markdown").stdout, "heaper: ")))
	require.Equal(t, []sequential.State{sequential.Cheaper, sequential.Worse}, states(p.report()))
	require.Less(t, len(p.trials()), planned.Trials)
	p.nightlab("report", "--require", "cheaper", "--arm", "brief").exits(0)
	p.nightlab("report", "--require", "cheaper", "--arm", "lazy").exits(4)
}

func TestTheGateOnCostWorksOnAnImportedTable(t *testing.T) {
	t.Parallel()
	table := "task,arm,attempt,score,cost_usd\n"
	for row := range 200 {
		cost := 1 + float64(row%7)/10
		for arm, figures := range map[string][2]float64{"control": {1, cost}, "brief": {1, cost / 2}, "lazy": {float64(row / 10 % 2), cost / 2}} {
			table += fmt.Sprintf("t%d,%s,%d,%g,%g\n", row%10, arm, row/10+1, figures[0], figures[1])
		}
	}
	p := newProject(t, files{"results.csv": table})
	p.nightlab("import", "results.csv", "--as", "past").exits(0)
	p.golden("passed", p.nightlab("report", "--require", "cheaper", "--arm", "brief").exits(0).stderr)
	p.golden("gives up", p.nightlab("report", "--require", "cheaper", "--arm", "lazy").exits(4).failure())
	p.golden("runaways", p.nightlab("report", "--require", "cheaper", "--arm", "brief", "--cost-limit", "1000").exits(4).failure())
}

func TestTheBestArmIsMeasuredOnFreshBlocks(t *testing.T) {
	t.Parallel()
	p := newProject(t, contest)
	p.edit("model.yaml", "behaviours: [", "behaviours: [{when: {ticket: Please}, chance: 0.5, steps: [bash: touch fixed]}, ")
	p.edit("experiment.yaml", "kind: sequential", "goal: best")
	p.edit("experiment.yaml", "  control: {}", "  control: {}\n  polite: {prompt: {append: Please.}}")
	p.golden("report", paragraphsWith(p.run(0, "--no-check", "--format", "markdown").stdout, "Best: ", "Beaten: "))
	got := p.report()
	require.Equal(t, []sequential.State{stopping.Beaten, sequential.Better}, states(got))
	require.Equal(t, "told", got.Winner.Arm)
	require.Equal(t, 1.0, *got.Winner.Gain)
	require.Equal(t, got.Comparisons[1].Sequential.Blocks+got.Winner.Blocks, got.Stopping.Blocks)
}

func TestAcrossTellsWhichModelAnArmHelps(t *testing.T) {
	t.Parallel()
	p := newProject(t, contest.with(files{"experiment.yaml": `
name: e
tasks: [tasks/*]
attempts: 5
across:
  large: {model: {api: scripted, script: large.yaml}}
  small: {model: {api: scripted, script: model.yaml}}
arms:
  control: {}
  told: {prompt: {append: Touch it.}}
`, "large.yaml": "behaviours: [steps: [bash: touch fixed]]"}))
	p.golden("report", paragraphsWith(p.run(0, "--no-check", "--format", "markdown").stdout, "told@small.", "gains more"))
	got := p.report().Across
	require.Len(t, got, 1)
	require.Equal(t, analysis.Finding, got[0].Verdict)
	require.Equal(t, [2]float64{1, 0}, got[0].Gains)
}
