package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/results/plan"
)

func TestPlanStoresNothingAndLearnsFromASmokeRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml":     "{{common}}\nattempts: 3\ndesign: {pass: 0.5}\narms: {control: {}, polite: {prompt: {append: Please.}}}",
		"tasks/one/task.yaml": "tickets: [{prompt: Make it., checks: [{name: made, run: test -f made}]}]",
		"model.yaml":          "behaviours: [{steps: [bash: touch made]}]",
	})
	before := ask[plan.Plan](p, "plan", "experiment.yaml", "--format", "json")
	require.Equal(t, 6, before.Left)
	require.Nil(t, before.Hours)
	p.golden("report", p.nightlab("report").exits(2).failure())
	for _, flag := range []string{"--budget=-1", "--hours=NaN", "--effect=10"} {
		p.nightlab("plan", "experiment.yaml", flag).exits(2)
	}

	p.run(0, "--smoke")
	after := ask[plan.Plan](p, "plan", "experiment.yaml", "--format", "json")
	require.Equal(t, 4, after.Left)
	require.Equal(t, plan.SameArm, after.Arms[1].Seconds.Basis[0].Source)
	require.Equal(t, 0.5, *p.report().Pass)
}
