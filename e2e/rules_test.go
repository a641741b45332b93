package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func TestRulesSteerALoopingAgent(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml": `
name: ruled
{{common}}
attempts: 1
budget: {ticket: {turns: 12}}
arms:
  control: {}
  denied:
    rules: [{name: guard, when: call.command contains "sed", deny: Not with sed.}, loop-breaker]
  nudged:
    prompt: {append: Take care.}
    rules: [loop-breaker, verify-before-finishing]
  stopped:
    rules: [{preset: loop-breaker, when: ticket == 1 && idle_repeats >= 2, stop: true}]
`,
		"tasks/fix/task.yaml":            "workspace: workspace\nignore: [tmp/]\ntickets: [{prompt: Fix it., checks: [{name: fixed, run: grep -q good state}]}]",
		"tasks/fix/workspace/state":      "bad\n",
		"tasks/fix/workspace/test.sh":    "grep good state\n",
		"tasks/fix/workspace/.gitignore": "log/\n",
		"model.yaml": `
behaviours:
  - {when: {message: not run the tests}, steps: [bash: sh test.sh]}
  - {when: {message: repeated earlier ones}, steps: [bash: sed -i s/bad/good/ state]}
  - {repeat: forever, steps: [bash: mkdir -p log tmp; cat state | tee -a log/probe tmp/probe]}
`,
	})
	p.run(0)
	all := p.trials()
	require.Equal(t, map[string]float64{"fix/control/1": 0, "fix/denied/1": 0, "fix/nudged/1": 1, "fix/stopped/1": 0}, all.scores())
	control, nudged, stopped := all[0], all[2], all[3]
	require.Equal(t, []int{0, 12, 11, 1}, []int{*control.Edits, *control.MaxRepeat, *control.IdleRepeats, *control.FilesReadBeforeEdit})
	require.Equal(t, []int{1, 5}, []int{*nudged.Edits, *nudged.FirstEditCall})
	require.Equal(t, transcript.Stopped, stopped.Outcome)
	require.Equal(t, 3, *stopped.Turns)
	require.Equal(t, []string{"prompt.append", "rule:loop-breaker", "rule:verify-before-finishing"}, p.show(nudged.ID).Tickets[0].Transcript.Delivered())

	require.Contains(t, p.nightlab("rules").exits(0).stdout, p.nightlab("rules", "loop-breaker").exits(0).stdout)
	p.golden("unknown preset", p.nightlab("rules", "loop").exits(2).failure())
}

func TestRuleThatFailsMakesTheTrialInvalid(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml":     "{{common}}\nattempts: 1\narms: {control: {rules: [{name: odd, when: calls % edits == 0, stop: true}]}}",
		"tasks/fix/task.yaml": "tickets: [{prompt: Fix it., checks: [{name: fixed, run: test -e fixed}]}]",
		"model.yaml":          "behaviours: [steps: [bash: ls]]",
	})
	p.run(3)
	trial := p.trials()[0]
	require.Nil(t, trial.Score)
	p.golden("cause", trial.Cause)
	require.Equal(t, 1, p.model.count())
}
