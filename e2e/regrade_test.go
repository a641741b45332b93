package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/results/regrade"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

const steps = "tasks/steps/task.yaml"

// stairs has two tickets. Each arm passes both gates, and earns a different extra.
var stairs = files{
	"experiment.yaml": `
{{common}}
attempts: 1
concurrency: 1
arms:
  control: {}
  other: {prompt: {append: Differently.}}
`,
	steps: `
base: 0.5
tickets:
  - prompt: First step.
    checks:
      - {name: first, run: test -e first}
  - prompt: Second step.
    checks:
      - {name: second, run: test -e second}
      - {name: a, run: test -e a, weight: 3}
      - {name: b, run: test -e b, weight: 1}
`,
	"model.yaml": `
behaviours:
  - {when: {ticket: Second step}, steps: [bash: touch second]}
  - {when: {ticket: Differently}, steps: [bash: touch first b]}
  - steps: [bash: touch first a]
`,
}

func (p *project) regrade(flags ...string) regrade.Result {
	p.t.Helper()
	return ask[regrade.Result](p, append([]string{"regrade", "experiment", "--format", "json"}, flags...)...)
}

func requireSteps(p *project, control, other float64) {
	p.t.Helper()
	require.Equal(p.t, map[string]float64{"steps/control/1": control, "steps/other/1": other}, p.trials().scores())
	require.InDelta(p.t, p.model.paid(), *p.report().Spent, 1e-9)
}

func TestRegradeByNewWeightsNeedsNoSandbox(t *testing.T) {
	t.Parallel()
	p := newProject(t, stairs)
	p.run(0)
	requireSteps(p, 0.875, 0.625)
	p.golden("nothing changed", p.nightlab("regrade").exits(0).stdout)

	p.edit(steps, "weight: 3", "weight: 1")
	p.edit(steps, "test -e b, weight: 1", "test -e b, weight: 3")
	p.edit("experiment.yaml", "arms:", "flags: [{name: busy, when: calls > 0}]\narms:")
	p.golden("run", p.run(2).failure())
	p.remove(".nightlab/local")
	require.Len(t, p.regrade("--dry-run").Moved, 2)
	require.Empty(t, p.glob(".nightlab/experiments/*/work/*/grade-*"))
	requireSteps(p, 0.875, 0.625)

	arms := p.regrade().Arms
	require.Empty(t, p.glob(".nightlab/local/boots"))
	requireSteps(p, 0.625, 0.875)
	require.Equal(t, []int{1, 2, 2, 1}, []int{arms[0].Before.Rank, arms[0].After.Rank, arms[1].Before.Rank, arms[1].After.Rank})
	require.Equal(t, []float64{0.625, 1, 0}, []float64{*arms[0].After.Mean, *arms[2].After.Mean, *arms[4].After.Mean})
	require.Equal(t, []string{"busy"}, p.trials()[0].Flags)
	require.True(t, p.report().Finished)
	p.run(0)
	require.Equal(t, 8, p.model.count())
}

func TestRegradeKeepsEveryGradeAndCanGoBack(t *testing.T) {
	t.Parallel()
	p := newProject(t, stairs)
	p.run(0)
	first := p.trials()
	p.remove(".nightlab/local")
	p.edit("experiment.yaml", p.model.url, "http://"+refusingAddress(t)+"/v1")
	p.edit(steps, "test -e first", "test -e first -a -e a")
	require.Equal(t, []regrade.Move{{Trial: "experiment/steps/other/1", Before: new(0.625), After: new(0.0), FailedAfter: 1}}, p.regrade().Moved)
	requireSteps(p, 0.875, 0)
	shown := p.show("experiment/steps/other/1")
	require.Equal(t, first[1].Measures, shown.Result.Measures)
	require.False(t, shown.Tickets[0].Graded.Checks[0].Passed)
	require.Equal(t, []*float64{new(0.625), new(0.0)}, []*float64{shown.Grades[0].Score, shown.Grades[1].Score})
	require.NotEqual(t, shown.Grades[0].TaskDigest, shown.Grades[1].TaskDigest)

	p.write(stairs)
	require.NotContains(t, p.nightlab("regrade", "experiment.yaml").exits(0).stderr, "ran the checks")
	requireSteps(p, 0.875, 0.625)
	require.Contains(t, p.nightlab("regrade", "--rerun").exits(0).stderr, "ran the checks")
	require.Len(t, p.show("experiment/steps/other/1").Grades, 4)
	p.golden("show", p.nightlab("show", "experiment/steps/other/1").exits(0).stdout)
	require.Equal(t, 8, p.model.count())
}

func TestARegradeThatChangesAScoreIsALook(t *testing.T) {
	t.Parallel()
	p := newProject(t, stairs)
	p.edit("experiment.yaml", "attempts: 1", "attempts: 2")
	p.run(0)
	looksAfter := func(from, to string) int {
		p.edit(steps, from, to)
		p.regrade()
		return p.report().Looks()
	}
	require.Equal(t, 0, looksAfter("test -e first}", "test -f first}"), "no score changed")
	require.Equal(t, 1, looksAfter("weight: 3", "weight: 0.25"))
	got := p.report().Comparisons[0]
	require.Equal(t, []analysis.Direction{analysis.Worse, analysis.Better}, []analysis.Direction{*got.AsPlanned.Direction, *got.Direction})
	require.Equal(t, 2, looksAfter("weight: 0.25", "weight: 0.5"))
	require.Equal(t, 2, looksAfter("weight: 0.5", "weight: 0.25"), "these grades were seen already")
	require.Equal(t, 0, looksAfter("weight: 0.25", "weight: 3"), "the planned grades stand again")
	require.Equal(t, 3, looksAfter("weight: 3", "weight: 2"))
}

func TestRunCarriesOnFromAGateThatNowPasses(t *testing.T) {
	t.Parallel()
	p := newProject(t, stairs)
	p.edit(steps, "test -e first", "test -e a")
	p.run(0)
	require.Equal(t, 6, p.model.count())

	p.write(stairs)
	require.Equal(t, []string{"experiment/steps/other/1"}, p.regrade().Reopened)
	require.Equal(t, map[string]float64{"steps/control/1": 0.875}, p.trials().scores())
	require.False(t, p.report().Finished)
	require.InDelta(t, p.model.paid(), *p.report().Spent, 1e-9)
	p.run(0)
	require.Equal(t, 8, p.model.count())
	requireSteps(p, 0.875, 0.625)

	p.edit(steps, "test -e first", "test -e a")
	p.regrade()
	requireSteps(p, 0.875, 0)
	require.True(t, p.report().Finished)
}

func TestRegradeUndoesARestoreThatFailedGoodWork(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore.with(files{
		"tasks/chore/task.yaml":               "workspace: workspace\nrestore: [test]\ntickets: [{prompt: Do it., checks: [{name: suite, run: cmp done test/expected}]}]",
		"tasks/chore/workspace/test/expected": "old",
		"model.yaml":                          "behaviours: [{steps: [bash: echo new | tee done test/expected]}]",
	}))
	p.run(0)
	require.Equal(t, map[string]float64{"chore/control/1": 0, "chore/polite/1": 0}, p.trials().scores())
	p.edit("tasks/chore/task.yaml", "restore: [test]\n", "")
	p.regrade()
	require.Equal(t, map[string]float64{"chore/control/1": 1, "chore/polite/1": 1}, p.trials().scores())
	require.Equal(t, new(0.0), p.show("experiment/chore/control/1").Grades[0].Score)
}

func TestAKilledRegradeChangesNothingUntilItIsFinished(t *testing.T) {
	t.Parallel()
	p := newProject(t, stairs)
	p.run(0)
	before := p.report()
	order := before.Arms[0].Name
	if all := p.trials(); all[0].Ended.After(all[1].Ended) {
		order = before.Arms[1].Name
	}
	late := map[string]string{"control": "b", "other": "a"}[order]
	held := p.shut("late")
	p.edit(steps, "run: test -e second", "run: 'if test -e "+late+"; then {{gate}} late; fi; test -e third'")
	regrading := p.nightlab("regrade", "--no-check")
	held.await(regrading)
	p.golden("resume", p.nightlab("resume").exits(2).failure())
	regrading.stop(syscall.SIGKILL)
	require.Len(t, p.glob(".nightlab/experiments/*/trials/*.grade-*"), 1)
	require.Equal(t, before, p.report())

	held.open()
	require.NotContains(t, p.nightlab("regrade", "--no-check").exits(0).stderr, "steps/"+order)
	requireSteps(p, 0, 0)
}

func TestAFaultInRegradingIsNeverAZero(t *testing.T) {
	t.Parallel()
	p := newProject(t, stairs)
	p.run(0)
	lost := string(p.show("experiment/steps/other/1").Tickets[1].Graded.After)
	p.remove(filepath.Join(".nightlab/objects", "*", "*"+lost[len(lost)-20:]))
	p.remove(".nightlab/local")
	p.edit(steps, "test -e second", "test -e third")
	p.golden("regrade", p.nightlab("regrade").exits(1).failure())
	requireSteps(p, 0.875, 0.625)
}

func TestRegradeReachesUnfinishedTrials(t *testing.T) {
	t.Parallel()
	p := newProject(t, stairs)
	held := p.model.hold(func(request) bool { return p.model.count() == 4 })
	p.stopAt(held, syscall.SIGINT)
	p.edit(steps, "test -e first", "test -e nothing")
	moved := p.regrade().Moved
	require.Len(t, moved, 1)
	require.Equal(t, regrade.Move{Trial: moved[0].Trial, After: new(0.0), FailedAfter: 1}, moved[0])
	require.Equal(t, new(3), p.trials()[0].Turns, "the ticket under way counts")

	p.write(stairs)
	require.Len(t, p.regrade().Reopened, 1)
	p.run(0)
	requireSteps(p, 0.875, 0.625)
	require.Equal(t, 9, p.model.count(), "only the call in flight is repeated")
}

func TestRegradeKeepsAnInvalidTrialInvalidUnlessItsGradesDecide(t *testing.T) {
	t.Parallel()
	p := newProject(t, stairs)
	p.model.reject(func(call request) bool { return strings.Contains(call.prompt, "Second") }, http.StatusBadRequest, "the template is broken")
	p.run(3)
	p.edit(steps, "test -e first", "test -e a")
	p.regrade()
	requireSteps(p, noScore, 0)
	require.Contains(t, p.trials()[0].Cause, "the template is broken")
	p.model.intercept(nil)
	p.run(0)
	requireSteps(p, 0.875, 0)
}

func TestRegradeFollowsAMovedProject(t *testing.T) {
	t.Parallel()
	p := newProject(t, stairs)
	p.run(0)
	moved := filepath.Join(t.TempDir(), "moved")
	require.NoError(t, os.Rename(p.dir, moved))
	p.dir = moved
	p.run(0)
	require.Len(t, p.glob(".nightlab/experiments/*/plan-*"), 1)
	p.edit(steps, "base: 0.5", "base: 0")
	p.regrade()
	requireSteps(p, 0.75, 0.25)
	require.Equal(t, notebook.Finished, p.report().State)
}

func TestRegradeRefusals(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore)
	p.run(0)
	const task = "tasks/chore/task.yaml"
	p.write(files{"tasks/chore/1.patch": "--- /dev/null\n+++ b/done\n@@ -0,0 +1 @@\n+yes\n"})
	p.edit(task, "    checks:", "    solution: 1.patch\n    checks:")
	p.edit(task, "test -e done", "test -e dnoe")
	p.golden("the solution fails the new check", p.nightlab("regrade").exits(2).failure())
	p.edit(task, "Do the chore.", "Do more.")
	p.golden("changed prompt", p.nightlab("regrade").exits(2).failure())
	require.Len(t, p.glob(".nightlab/experiments/*/plan-*"), 1)

	p.write(files{"table.csv": "task,arm,score\nt,a,1\nt,b,0\n"})
	p.nightlab("import", "table.csv", "--as", "table").exits(0)
	p.golden("imported table", p.nightlab("regrade", "table").exits(2).failure())
}
