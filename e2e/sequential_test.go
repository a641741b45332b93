package e2e

import (
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/results/plan"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// contest has an arm that wins every block.
var contest = files{
	"experiment.yaml": `
name: e
{{common}}
concurrency: 2
seed: 1
design: {kind: sequential, effect: 0.3}
arms:
  control: {}
  told: {prompt: {append: Touch it.}}
`,
	"tasks/a/task.yaml": touchTask, "tasks/b/task.yaml": touchTask, "tasks/c/task.yaml": touchTask,
	"model.yaml": "behaviours: [{when: {ticket: Touch it}, steps: [bash: touch fixed]}, steps: [say: No.]]",
}

var figure = regexp.MustCompile(`\d+(?:\.\d+)?(?:( block| trial)s?)?`)

// withoutFigures hides counts and costs, which depend on how many trials had ended when a run stopped.
func withoutFigures(text string) string { return figure.ReplaceAllString(text, "N$1") }

func TestASequentialStopSurvivesKills(t *testing.T) {
	t.Parallel()
	p := newProject(t, contest)
	planned := ask[plan.Plan](p, "plan", "experiment.yaml", "--format", "json")
	require.Less(t, planned.Sequential.NoGain.Trials, planned.Trials)
	p.run(0, "--no-check", "--smoke")
	require.Equal(t, notebook.SmokeRun, p.status().State)

	for _, calls := range []int{6, 10} {
		held, run := p.model.hold(func(request) bool { return p.model.count() > calls }), p.start("--no-check")
		held.await(run)
		run.stop(syscall.SIGKILL)
		held.open()
	}
	p.golden("status", withoutFigures(p.nightlab("status").exits(0).stdout))
	p.remove(".nightlab/local")
	p.golden("report", withoutFigures(paragraphsWith(p.run(0, "--no-check", "--format", "markdown").stdout, "Total spend")))

	undisturbed := newProject(t, contest)
	undisturbed.run(0, "--no-check")
	got, want := p.report().Comparisons[0], undisturbed.report().Comparisons[0]
	require.Equal(t, analysis.Finding, got.Verdict)
	require.Equal(t, want.Sequential, got.Sequential)
	require.Equal(t, want.Test, got.Test)
	require.Equal(t, notebook.Finished, p.status().State)
	require.Less(t, len(p.trials()), planned.Trials)

	calls := p.model.count()
	p.edit("experiment.yaml", "concurrency: 2", "concurrency: 3")
	p.run(0, "--no-check")
	require.Equal(t, calls, p.model.count())

	for name, change := range map[string]struct{ old, edit string }{
		"seed":     {"seed: 1", "seed: 2"},
		"effect":   {"effect: 0.3", "effect: 0.25"},
		"kind":     {"kind: sequential", "kind: fixed"},
		"attempts": {"name: e", "name: e\nattempts: 99"},
		"arms":     {"  control: {}", "  control: {}\n  third: {}"},
	} {
		p.edit("experiment.yaml", change.old, change.edit)
		p.golden("changed "+name, p.run(2).failure())
		p.edit("experiment.yaml", change.edit, change.old)
	}
}

func TestARegradeCanReopenASequentialTest(t *testing.T) {
	t.Parallel()
	p := newProject(t, contest)
	p.run(0, "--no-check")
	p.edit("tasks/a/task.yaml", "test -e fixed", "test ! -e fixed")
	p.nightlab("regrade", "e", "--no-check").exits(0)
	require.Equal(t, notebook.Interrupted, p.status().State)
	require.Equal(t, sequential.Continue, p.report().Comparisons[0].Sequential.State)
}

func TestASequentialRunKeepsItsBudget(t *testing.T) {
	t.Parallel()
	p := newProject(t, contest)
	p.edit("experiment.yaml", "seed: 1", "budget: {experiment: {cost: 0.1}}")
	p.golden("report", withoutFigures(paragraphsWith(p.run(3, "--no-check", "--format", "markdown").stdout, "Total spend")))
	p.edit("experiment.yaml", "cost: 0.1", "cost: 100")
	p.run(0, "--no-check")
	require.InDelta(t, p.model.paid(), *p.report().Spent, 1e-9)
}

func TestTheRegressionGateFailsAndPassesOnASequentialDesign(t *testing.T) {
	t.Parallel()
	harmful := "behaviours: [{when: {ticket: Touch it}, steps: [say: No.]}, steps: [bash: touch fixed]]"
	for _, c := range []struct {
		model, design string
		exitCode      int
	}{
		{harmful, "effect: 0.3", 4},
		{harmful, "effect: 0.3, harm: ignore", 3},
		{"behaviours: [steps: [bash: touch fixed]]", "effect: 0.3", 0},
	} {
		p := newProject(t, contest.with(files{"model.yaml": c.model}))
		p.edit("experiment.yaml", "effect: 0.3", c.design)
		p.run(0, "--no-check")
		p.nightlab("report", "--no-regression").exits(c.exitCode)
	}
}

func TestScreeningNarrowsTheClaim(t *testing.T) {
	t.Parallel()
	p := newProject(t, contest.with(files{"tasks/hard/task.yaml": touchTask, "tasks/easy/task.yaml": touchTask}))
	importHistory(p, "past", map[string]string{"hard": "000000", "easy": "111111", "a": "010101"})
	p.edit("experiment.yaml", "effect: 0.3", "effect: 0.3, screen: true")
	p.golden("left out", paragraphsWith(p.run(0, "--no-check", "--format", "markdown").stdout, "left out"))
	importHistory(p, "later", map[string]string{"hard": "111111", "b": "000000"})
	p.golden("left out", paragraphsWith(p.run(0, "--no-check", "--format", "markdown").stdout, "left out"))
	p.golden("effect", paragraphsWith(p.nightlab("report", "e", "--format", "markdown").exits(0).stdout, "0.30 over"))
}

func TestASequentialDesignIsCheckedWhenLoaded(t *testing.T) {
	t.Parallel()
	for _, bad := range []struct{ name, old, edit string }{
		{"large effect", "effect: 0.3", "effect: 0.6"},
		{"one arm", "  told: {prompt: {append: Touch it.}}", ""},
	} {
		p := newProject(t, contest)
		p.edit("experiment.yaml", bad.old, bad.edit)
		p.golden(bad.name, p.run(2).failure())
	}
}
