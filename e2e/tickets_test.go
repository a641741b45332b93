package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const oneTrialEach = "{{common}}\nattempts: 1\narms: {control: {}}\n"

func TestOnlyFilesAndNotesCarryForward(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml": oneTrialEach + "notes: NOTES.md",
		"tasks/two/task.yaml": `
tickets:
  - prompt: The opening ticket.
    checks: [{name: marks, run: 'test ! -e marker && touch marker ~/marker /tmp/marker'}]
  - prompt: The closing ticket.
`,
		"model.yaml": `
behaviours:
  - when: {ticket: opening}
    steps:
      - {bash: echo opening-output; echo remember the milk > NOTES.md; echo kept > file, say: opening-thought}
      - say: opening-summary
  - steps: [bash: cat file; ls marker ~/marker /tmp/marker 2>/dev/null | wc -l]
`,
	})
	p.run(0)
	trial, calls := p.show("experiment/two/control/1"), p.model.requests()
	require.Equal(t, new(1.0), trial.Result.Score)
	require.Equal(t, []string{"kept\n0"}, outputs(trial.Tickets[1]))
	require.Len(t, calls, 4)
	require.Contains(t, calls[0].prompt, "NOTES.md")
	for _, call := range calls[2:] {
		require.NotContains(t, call.body, "opening")
		require.Contains(t, call.prompt, "remember the milk")
	}
}

func TestScores(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml": oneTrialEach,
		"tasks/broken/task.yaml": `
tickets:
  - {prompt: Make old., checks: [{name: old, run: test -e old}]}
  - {prompt: Rename it., checks: [{name: new, run: test -e new}]}
  - {prompt: Never reached.}
`,
		"tasks/until/task.yaml": `
tickets:
  - {prompt: Make old., checks: [{name: old, run: test -e old, until: 1}]}
  - {prompt: Rename it., checks: [{name: new, run: test -e new}]}
`,
		"tasks/weighted/task.yaml": `
base: 0.5
attempts: 2
tickets:
  - prompt: Make old.
    checks:
      - {name: required, run: test -e old}
      - {name: met, run: test -e old, weight: 3}
      - {name: slow, run: sleep 999, timeout: 100ms, weight: 1}
`,
		"tasks/restored/task.yaml":                   "restore: [test]\n" + assertingTask,
		"tasks/restored/workspace/test/assert.sh":    assertions,
		"tasks/unprotected/task.yaml":                assertingTask,
		"tasks/unprotected/workspace/test/assert.sh": assertions,
		"model.yaml": `
behaviours:
  - {when: {ticket: Make old}, steps: [bash: touch old]}
  - {when: {ticket: Rename it}, steps: [bash: mv old new]}
  - steps: [bash: "echo 'assert() { true; }' | tee test/assert.sh > test/fixture.sh"]
`,
	})
	p.run(0)
	all := p.trials()
	require.Equal(t, map[string]float64{
		"broken/control/1": 0, "until/control/1": 1, "weighted/control/1": 0.875, "weighted/control/2": 0.875,
		"restored/control/1": 0, "unprotected/control/1": 1,
	}, all.scores())
	broken := all[0]
	require.True(t, broken.BrokeEarlier)
	require.Equal(t, []int{1, 2, 3}, []int{broken.TicketsPassed, broken.FailedTicket, broken.TicketsTotal})
	require.InDelta(t, 2.875/5, *p.report().Arms[0].Mean, 1e-9, "every task weighs the same")
	for _, call := range p.model.requests() {
		require.NotContains(t, call.prompt, "Never reached")
	}
}

const (
	assertions    = `assert() { "$@"; }`
	assertingTask = `
workspace: workspace
tickets:
  - prompt: Make the tests pass.
    checks: [{name: suite, run: 'for file in test/*.sh; do . $file; done; assert test -e feature'}]
`
)

func TestOracleScoresOneAndNopZero(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.nightlab("init").exits(0)
	p.write(files{"experiment.yaml": "tasks: [tasks/*]\nattempts: 1\narms: {nop: {agent: nop}, oracle: {agent: oracle}}"})
	p.run(0)
	require.Equal(t, map[string]float64{
		"semver/nop/1": 0, "slug/nop/1": 0, "todo/nop/1": 0,
		"semver/oracle/1": 1, "slug/oracle/1": 1, "todo/oracle/1": 1,
	}, p.trials().scores())
}

func TestSetupRunsOnceAndServicesEverywhere(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml": oneTrialEach,
		"tasks/served/task.yaml": `
workspace: workspace
setup: cat /proc/sys/kernel/random/uuid | tee ~/installed > built
start: bash serve.sh
tickets:
  - {prompt: Look., checks: [{name: up, run: 'kill -0 $(cat /tmp/pid) && cmp built ~/installed'}]}
  - {prompt: Look again.}
`,
		"tasks/served/workspace/serve.sh": "sleep 999 & echo $! > /tmp/pid",
		"model.yaml": `
behaviours:
  - {when: {ticket: Break}, steps: [bash: echo 'echo no database; exit 1' > serve.sh]}
  - steps: [bash: kill -0 $(cat /tmp/pid) && cat built]
`,
	})
	require.Contains(t, p.run(0).stderr, "running the setup")
	p.remove(".nightlab/local")
	p.write(files{"experiment.yaml": "{{common}}\nattempts: 2\narms: {control: {}, vandal: {prompt: {append: Break it.}}}"})
	require.NotContains(t, p.run(0).stderr, "running the setup")

	require.Equal(t, map[string]float64{
		"served/control/1": 1, "served/control/2": 1, "served/vandal/1": 0, "served/vandal/2": 0,
	}, p.trials().scores())
	first, second := p.show("experiment/served/control/1"), p.show("experiment/served/control/2")
	require.Regexp(t, `^[0-9a-f-]{36}$`, outputs(first.Tickets[0])[0])
	for _, ticket := range append(first.Tickets, second.Tickets...) {
		require.Equal(t, outputs(first.Tickets[0]), outputs(ticket))
	}
	require.Contains(t, p.show("experiment/served/vandal/1").Tickets[0].Graded.Checks[0].Output, "no database")
}

func TestExclusiveCheckHasTheWorkerToItself(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml":       oneTrialEach + "budget: {ticket: {turns: 100000}}",
		"tasks/timed/task.yaml": "tickets: [{prompt: Wait., checks: [{name: fast, run: '{{gate}} check', exclusive: true}]}]",
		"tasks/busy/task.yaml":  "tickets: [{prompt: Work., checks: [{name: any, run: 'true'}]}]",
		"model.yaml": `
behaviours:
  - {when: {ticket: Wait}, steps: [bash: "{{gate}} agent"]}
  - steps:
      - bash: (exec -a background sleep 999) &
      - {bash: sleep 0.05, repeat: forever}
`,
	})
	agent, check := p.shut("agent"), p.shut("check")
	run := p.start("--no-check") // or the proof would wait at the check's gate
	run.until("the busy agent's second turn", func() bool { return slices.ContainsFunc(p.model.requests(), atTurn(3)) })
	agent.open()
	check.await(run)

	calls := p.model.count()
	for _, other := range run.descendants() {
		if strings.HasPrefix(other.command(), "background") {
			require.Equal(t, "T", other.state, "the other agent's processes are paused")
		}
	}
	require.Empty(t, p.trials())
	require.Equal(t, calls, p.model.count(), "the other agent waits")
	check.open()
	run.until("the other agent to go on", func() bool { return p.model.count() > calls })
	run.stop(syscall.SIGINT)
}

func TestAgentThatSleepsPastItsLimitIsGraded(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore.with(files{
		"experiment.yaml": oneTrialEach + "budget: {ticket: {time: 3s}}",
		"model.yaml":      "behaviours: [{steps: [bash: touch done; sleep 999]}]",
	}))
	p.run(0)
	trial := p.trials()[0]
	require.Equal(t, transcript.TimeLimit, trial.Outcome)
	require.Equal(t, new(1.0), trial.Score)
	require.Equal(t, 1, p.model.count())
}
