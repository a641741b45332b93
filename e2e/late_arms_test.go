package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// newDriftingProject runs a first night on which the model fails every task. From then on it passes them all, whatever the prompt.
func newDriftingProject(t *testing.T) *project {
	t.Helper()
	content := files{
		"experiment.yaml": "name: e\n{{common}}\nattempts: 2\narms:\n  control: {}\n",
		"model.yaml":      "behaviours: [{steps: [bash: ls]}]",
	}
	for i := range 4 {
		content[fmt.Sprintf("tasks/t%d/task.yaml", i)] = chore["tasks/chore/task.yaml"]
	}
	p := newProject(t, content)
	p.run(0)
	p.write(files{"model.yaml": chore["model.yaml"]})
	p.edit("experiment.yaml", "arms:", "arms:\n  kind: {prompt: {append: Be kind.}}")
	return p
}

func (p *project) requireNoDifferenceBetween(arm, control string) {
	p.t.Helper()
	comparisons := p.report().Comparisons
	require.Len(p.t, comparisons, 1)
	c := comparisons[0]
	require.Equal(p.t, []string{arm, control}, []string{c.Arm, c.Control})
	require.Equal(p.t, new(0.0), c.Difference)
	require.NotContains(p.t, c.Flags, report.RanApart)
}

func TestALateArmMeetsAControlThatRanBesideIt(t *testing.T) {
	t.Parallel()
	p := newDriftingProject(t)
	planned := ask[struct {
		Left int `json:"trials_left"`
	}](p, "plan", "experiment.yaml", "--format", "json")
	require.Equal(t, 16, planned.Left)

	p.run(0, "--smoke")
	p.nightlab("resume").exits(0)
	p.requireNoDifferenceBetween("kind", "control@2")
	require.Equal(t, 24, p.status().Planned)

	p.run(0)
	require.Equal(t, 2*24, p.model.count())
	require.Len(t, p.glob(".nightlab/experiments/e/plan-*"), 2)
	require.Equal(t, p.show("e/t0/control/1").Result.ArmDigest, p.show("e/t0/control@2/1").Result.ArmDigest)

	p.edit("tasks/t0/task.yaml", "test -e done", "test -e never")
	p.nightlab("regrade", "--no-check").exits(0)
	require.Zero(t, p.trials().scores()["t0/control@2/1"])
	p.run(0)
	require.Equal(t, 2*24, p.model.count())
	p.requireNoDifferenceBetween("kind", "control@2")

	p.nightlab("export", "e", "--to", "out").exits(0)
	require.Len(t, p.glob("out/trials/*"), 24)
}

func TestALateArmThatAnEarlierReleaseRanAloneIsRunAgain(t *testing.T) {
	t.Parallel()
	p := newDriftingProject(t)
	p.run(0)
	p.forgetRepeats()

	held := p.report().Comparisons[0]
	require.Equal(t, new(1.0), held.Difference)
	require.Equal(t, analysis.Lead, held.Verdict)
	require.Equal(t, []analysis.Flag{report.RanApart}, held.Flags)
	require.Equal(t, report.Repeats, held.Settle.Needs)

	p.run(0)
	p.requireNoDifferenceBetween("kind@2", "control@2")
	require.Len(t, p.trials(), 32)
}

// forgetRepeats leaves the lab as a release that knew no repeats would have.
func (p *project) forgetRepeats() {
	path := p.path(".nightlab/experiments/e/plan-2.json")
	var plan notebook.Plan
	require.NoError(p.t, json.Unmarshal([]byte(p.read(path)), &plan))
	plan.Experiment = plan.Experiment.WithoutRepeats()
	text, err := json.Marshal(plan)
	require.NoError(p.t, err)
	require.NoError(p.t, os.Remove(path))
	require.NoError(p.t, os.WriteFile(path, text, 0o600))
	p.remove(".nightlab/experiments/e/*/*control@2*")
	p.remove(".nightlab/local")
}

func TestLateArmsForkFromTheRepeatOfTheControl(t *testing.T) {
	t.Parallel()
	p := newForkProject(t, "")
	p.edit("experiment.yaml", "attempts: 1", "attempts: 2")
	p.run(0)
	before := p.model.count()
	p.edit("experiment.yaml", "arms:", "arms:\n  added: {extends: nudged}\n  added-late: {from_ticket: 2, prompt: {append: Careful.}}")
	p.run(0)
	require.Equal(t, before+2*(7+2+2), p.model.count())
	for _, trial := range lists.Filter(p.trials(), func(trial notebook.Trial) bool { return trial.Fork != nil }) {
		control := map[string]string{"nudged": "control", "added": "control@2", "added-late": "control@2"}[trial.Arm]
		require.Equal(t, fmt.Sprintf("f/fix/%s/%d", control, trial.Attempt), trial.Fork.From)
	}
	require.Nil(t, p.show("f/fix/control@2/1").Result.Fork)
	p.requireRealSpend()

	for _, attempts := range []string{"1", "2"} {
		p.nightlab("fork", "f/fix/control@2/1", "--at-ticket", "2", "--arm", "control@2", "--attempts", attempts).exits(0)
	}
}
