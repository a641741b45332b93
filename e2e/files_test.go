package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// chore is the smallest experiment: two trials of two turns, which both pass.
var chore = files{
	"experiment.yaml": `
{{common}}
attempts: 1
arms:
  control: {}
  polite: {prompt: {append: Please.}}
`,
	"tasks/chore/task.yaml": `
tickets:
  - prompt: Do the chore.
    checks: [{name: done, run: test -e done}]
`,
	"model.yaml": "behaviours: [{steps: [bash: touch done]}]",
}

func TestInitThenRun(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.nightlab("init").exits(0)
	p.golden("second init", p.nightlab("init").exits(2).failure())
	ran := p.run(0)
	p.golden("report", withoutTables(ran.stdout))
	require.NotContains(t, ran.stderr, "\r", "piped progress is plain lines")
	require.Equal(t, ran.stdout, p.nightlab("report").exits(0).stdout)

	report := p.report()
	require.Equal(t, 30, report.Trials)
	require.Empty(t, report.Invalid)
	require.EqualValues(t, "adopt", report.Comparisons[0].Decision.Action)
	require.Contains(t, p.nightlab("show", "demo/todo/control/1").exits(0).stdout, "+  list)")
}

func TestBadFilesNameTheLineAndTheFix(t *testing.T) {
	t.Parallel()
	const experiment, task = "experiment.yaml", "tasks/chore/task.yaml"
	for name, bad := range map[string]struct{ file, old, replacement string }{
		"unknown key":      {experiment, "attempts:", "atempts:"},
		"wrong type":       {experiment, "attempts: 1", "attempts: many"},
		"missing task":     {experiment, "tasks/*", "tasks/gone"},
		"no arms":          {experiment, "  control: {}\n  polite: {prompt: {append: Please.}}", ""},
		"unset key":        {experiment, "E2E_KEY", "UNSET_KEY"},
		"rejected key":     {experiment, "E2E_KEY", "TMPDIR"},
		"unknown task key": {task, "checks:", "check:"},
		"missing program":  {task, "tickets:", "\n\nrequires: [no-such-program]\ntickets:"},
		"failing setup":    {task, "tickets:", "\n\nsetup: echo $((6*7)) is missing; exit 9\ntickets:"},
		"failing start":    {task, "tickets:", "\n\nstart: exit 9\ntickets:"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, chore)
			p.edit(bad.file, bad.old, bad.replacement)
			requireRefused(p, name)
		})
	}
	t.Run("unreachable server", func(t *testing.T) {
		t.Parallel()
		p := newProject(t, chore)
		p.edit(experiment, p.model.url, "http://"+refusingAddress(t)+"/v1")
		requireRefused(p, "unreachable server")
	})
}

func requireRefused(p *project, label string) {
	p.t.Helper()
	refused := p.run(2)
	p.golden(label, refused.failure())
	require.Empty(p.t, refused.stdout)
	require.Zero(p.t, p.model.count())
	require.Empty(p.t, p.glob(".nightlab/experiments/*"))
}

func TestChangesToAStartedExperiment(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore)
	p.run(0)
	first := p.trials()

	p.edit("experiment.yaml", "Please.", "Now!")
	p.edit("tasks/chore/task.yaml", "test -e done", "test -f done")
	p.golden("changed arm and task", p.run(2).failure())

	p.write(chore.with(files{"experiment.yaml": `
arms:
  polite: {prompt: {append: Please.}}
  control: {}
attempts: 1
{{common}}
`}))
	p.run(0)
	require.Equal(t, first, p.trials())
	require.Equal(t, 4, p.model.count())

	p.edit("experiment.yaml", "attempts: 1", "attempts: 3")
	p.edit("experiment.yaml", "arms:", "arms:\n  added: {extends: polite}")
	p.run(0)
	extended := p.trials()
	require.Len(t, extended, 9)
	require.Subset(t, extended, first)
	require.Equal(t, 18, p.model.count())
}
