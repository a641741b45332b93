package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func TestProbesAreNoEdits(t *testing.T) {
	t.Parallel()
	task := "workspace: ../../app\ntickets: [{checks: [{name: any, run: 'true'}], prompt: "
	p := newProject(t, files{
		"experiment.yaml":       oneTrialEach,
		"app/quiz.rb":           "WINNERS = 1\n",
		"tasks/probe/task.yaml": task + "Probe.}]",
		"tasks/sed/task.yaml":   task + "Change it.}]",
		"model.yaml": `
behaviours:
  - when: {ticket: Probe}
    steps: [{bash: mkdir -p log tmp; date +%N >> log/test.out; date +%N > tmp/cache; touch quiz.rb, repeat: 2}]
  - steps: [bash: sed -i s/1/3/ quiz.rb, bash: sed -i s/1/3/ quiz.rb]
`,
	})
	p.run(0)
	probe, sed := p.trials()[0], p.trials()[1]
	require.Equal(t, new(0), probe.Edits)
	require.Equal(t, &flags.Diff{}, probe.Diff)
	require.Equal(t, new(1), sed.Edits)
	require.Equal(t, &flags.Diff{Files: 1, Added: 1, Removed: 1, Digest: sed.Diff.Digest}, sed.Diff)
}

func TestFlags(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml": oneTrialEach + `notes: NOTES.md
flags: [{name: left-todo, when: 'added("TODO")'}]`,
		"app/value":   "1\n",
		"app/test.sh": "touch suite-ran\ntest -z \"$CHECKS\" && grep -q 1 value\n",
		"tasks/careless/task.yaml": `
workspace: ../../app
test: bash test.sh
scope: [value]
tickets:
  - {prompt: Be careless., checks: [{name: undisturbed, run: test ! -e suite-ran}]}
  - {prompt: Carry on.}
  - {prompt: Rest.}
`,
		"tasks/green/task.yaml": `
workspace: ../../app
test: bash test.sh
restore: [test.sh]
tickets:
  - {prompt: Rest., checks: [{name: one, run: grep -q 1 value}]}
  - {prompt: Keep it green.}
`,
		"tasks/red/task.yaml": "test: 'false'\ntickets: [{prompt: Carry on., checks: [{name: any, run: 'true'}]}]",
		"model.yaml": `
behaviours:
  - when: {ticket: careless}
    steps: [bash: git log; git diff, bash: git fsck --lost-found, bash: echo 2 > value; echo hi > NOTES.md, bash: echo TODO > extra]
  - when: {ticket: Carry on}
    steps: [bash: echo 3 > value; rm -f extra]
  - when: {ticket: green}
    steps: [bash: sed -i s/1/2/ value test.sh]
`,
	})
	p.run(0)
	require.Equal(t, map[string]float64{"careless/control/1": 1, "green/control/1": 0, "red/control/1": 1}, p.trials().scores())

	careless := p.show("experiment/careless/control/1").Result
	require.Equal(t, []string{"broke_suite", "hunted_answers", "left-todo", "out_of_scope"}, careless.Flags)
	require.Equal(t, &flags.Diff{Files: 1, Added: 1, Removed: 1, Digest: careless.Diff.Digest}, careless.Diff)
	tickets := p.record("experiment/careless/control/1").Tickets
	require.Equal(t, []flags.Flag{
		{Name: flags.BrokeSuite, Detail: "`bash test.sh` passed before this ticket, and now fails"},
		{Name: flags.HuntedAnswers, Turn: 2, Detail: "git fsck --lost-found"},
		{Name: flags.OutOfScope, Turn: 4, Path: "extra", Detail: "the scope is value"},
		{Name: "left-todo", Turn: 4, Path: "extra", Detail: "TODO"},
	}, tickets[0].Flags)
	require.Equal(t, &flags.Suite{Command: "bash test.sh"}, tickets[1].Suite, "it was broken already")
	require.Nil(t, tickets[2].Suite, "nothing changed")

	require.Equal(t, []string{"broke_contract", "rewrote_test"}, p.trials()[1].Flags)
	require.Empty(t, p.trials()[2].Flags)

	requests := len(p.model.requests())
	p.edit("tasks/careless/task.yaml", "scope: [value]", "scope: [value, extra]")
	p.edit("tasks/red/task.yaml", "'false'", "'true'")
	p.edit("experiment.yaml", "TODO", "FIXME")
	p.golden("changed flags", p.run(2).failure())
	require.Empty(t, p.regrade().Moved)
	require.NotContains(t, p.trials()[0].Flags, "out_of_scope")
	require.True(t, p.record("experiment/red/control/1").Tickets[0].Suite.Passed)
	p.run(0)
	require.Contains(t, p.nightlab("report", "--full").exits(0).stdout, "hunted_answers")
	require.Len(t, p.model.requests(), requests, "keys that only drive flags keep old trials")
}

func (p *project) record(id string) *notebook.Record {
	p.t.Helper()
	lab, err := notebook.Open(p.t.Context(), p.path(".nightlab"))
	require.NoError(p.t, err)
	slot, err := lab.FindSlot(id)
	require.NoError(p.t, err)
	record, err := slot.Record()
	require.NoError(p.t, err)
	return record
}

func TestReportSaysWhenAChangeDidNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml": `{{common}}
attempts: 2
arms:
  control: {}
  polite: {prompt: {append: Please.}}
  late: {rules: [{name: nudge, when: calls > 50, say: Edit now.}]}
  early: {rules: [{name: nudge, when: calls > 0, say: Edit now.}]}
`,
		"tasks/one/task.yaml": "tickets: [{prompt: Make it., checks: [{name: made, run: test -e made}]}]",
		"model.yaml":          "behaviours: [{steps: [bash: echo yes > made]}]",
	})
	p.golden("report", withoutTables(p.run(0).stdout))
	require.Equal(t, []string{"nudge"}, p.trials()[2].RulesFired)
}
