package e2e

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

const (
	relayConcurrency = 2
	relayTrials      = 4
	relaySteps       = 7 // any one does a ticket's work, so some may be interrupted
	relayTurns       = relayTrials * 2 * (relaySteps + 1)
)

// relay has two tickets, a gate at every stage, and a check that fails if a command ran twice.
var relay = files{
	"experiment.yaml": fmt.Sprintf(`
{{common}}
attempts: 2
concurrency: %d
arms:
  control: {}
  careful: {prompt: {append: Take care.}}
`, relayConcurrency),
	"tasks/relay/task.yaml": `
setup: "{{gate}} setup"
start:
  - (trap '' TERM; setsid sleep 999) &
  - if grep -qs 'one 6' log && [ ! -d "$CHECKS" ]; then {{gate}} between; fi
tickets:
  - prompt: Make one.
    checks:
      - {name: one, run: '{{gate}} grading; test -e one'}
      - {name: once, run: 'test -z "$(sort log | uniq -d)"'}
  - prompt: Make two.
    checks:
      - {name: two, run: test -e two}
      - {name: extra, run: test -e extra, weight: 1}
`,
	"tasks/relay/checks/unused": "",
	"model.yaml": "behaviours:\n" +
		relayBehaviour("Make one", "one") + relayBehaviour("Take care", "two extra") + relayBehaviour("Make two", "two"),
}

func relayBehaviour(ticket, made string) string {
	text := fmt.Sprintf("  - when: {ticket: %s}\n    steps:\n", ticket)
	for step := range relaySteps {
		text += fmt.Sprintf("      - bash: touch %s; echo %[1]s %d >> log; {{gate}} command-%[2]d\n", made, step)
	}
	return text
}

var relayScores = map[string]float64{
	"relay/careful/1": 1, "relay/careful/2": 1, "relay/control/1": 0.5, "relay/control/2": 0.5,
}

// requireUndisturbed checks a finished relay against the model server's record of calls, and counts its lost calls.
func requireUndisturbed(p *project, stops int) (lost int) {
	t, all := p.t, p.trials()
	t.Helper()
	require.Equal(t, relayScores, all.scores())
	require.Len(t, p.glob(".nightlab/experiments/*/trials/*.json"), relayTrials, "one record for each trial")

	// A repeated call has the same answer, and counts once.
	answered := map[string]request{}
	for _, call := range p.model.requests() {
		if call.output > 0 {
			answered[fmt.Sprint(call.conversation, call.turn)] = call
		}
	}
	var turns, input, output int
	var cost float64
	for _, call := range answered {
		input, output = input+call.input, output+call.output
	}
	served := float64(output) / 1000
	for _, trial := range all {
		require.LessOrEqual(t, trial.LostRequests, stops, trial.ID)
		turns, lost, cost = turns+*trial.Turns, lost+trial.LostRequests, cost+*trial.Cost
		input, output = input-*trial.InputTokens, output-*trial.OutputTokens
	}
	require.Equal(t, relayTurns, turns)
	require.Zero(t, input, "input tokens that the records lack")
	require.Zero(t, output, "output tokens that the records lack")
	require.InDelta(t, served, cost, 1e-9)
	// A request can be noted, and lost before it reaches the server.
	require.LessOrEqual(t, p.model.count()-turns, lost, "every repeated call is shown")
	require.LessOrEqual(t, lost, stops*relayConcurrency)
	return lost
}

func TestFinishedRunIsNotRepeated(t *testing.T) {
	t.Parallel()
	p := newProject(t, relay)
	first := p.run(0)
	requireUndisturbed(p, 0)
	require.Equal(t, first.stdout, p.run(0).stdout)

	p.remove(".nightlab/local")
	p.write(files{".nightlab/local/temporal/experiment/temporal.db": "left by a kill at the very end"})
	require.Equal(t, first.stdout, p.run(0).stdout)
	require.Empty(t, p.glob(".nightlab/local/temporal/*"))
	require.Equal(t, relayTurns, p.model.count())
}

var signals = map[string]syscall.Signal{"kill": syscall.SIGKILL, "ctrl-c": syscall.SIGINT}

func TestStopAtEveryStage(t *testing.T) {
	t.Parallel()
	for name, signal := range signals {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, relay)
			// All are shut at the outset, so that no trial slips past a later one.
			stages := []barrier{p.shut("setup"), p.model.hold(atTurn(2)), p.shut("command-3"), p.shut("grading"), p.shut("between")}
			for _, stage := range stages {
				p.stopAt(stage, signal, "--no-check") // or a proof would wait at the grading gate
			}
			require.Equal(t, notebook.Interrupted, p.status().State)
			require.False(t, p.report().Finished)
			p.run(0)
			require.Positive(t, requireUndisturbed(p, len(stages)))
			require.True(t, slices.ContainsFunc(p.model.requests(), func(call request) bool {
				return strings.Contains(call.body, "interrupted by a restart")
			}))
		})
	}
}

func TestStopAtRandomTimes(t *testing.T) {
	t.Parallel()
	for name, signal := range signals {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, random := newProject(t, relay), rand.New(rand.NewPCG(1, uint64(signal)))
			const stops = relaySteps - 1
			for range stops {
				// With no calls to wait for, the signal comes during start-up.
				calls, delay := p.model.count()+4*random.IntN(5), time.Duration(random.IntN(60))*time.Millisecond
				run := p.start()
				eventually(t, "model calls", func() bool { return p.model.count() >= calls || run.ended() })
				time.Sleep(delay)
				run.stop(signal)
				require.Contains(t, []int{-1, 0, 130}, run.cmd.ProcessState.ExitCode())
			}
			p.run(0)
			requireUndisturbed(p, stops)
		})
	}
}

// A signal can catch the short steps that store results only if it is aimed at them.
func TestStopWhileResultsAreStored(t *testing.T) {
	t.Parallel()
	for name, signal := range signals {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, chore)
			p.edit("experiment.yaml", "attempts: 1", "attempts: 12")
			// Each stop may interrupt one command, and the script would not notice.
			p.edit("model.yaml", "bash: touch done", "{bash: touch done, repeat: 5}")
			records := func() int { return len(p.glob(".nightlab/experiments/*/trials/*")) }
			for range 4 {
				before, run := records(), p.start()
				// Polling at leisure would miss the moment.
				for records() == before && !run.ended() {
					time.Sleep(200 * time.Microsecond)
				}
				run.stop(signal)
				require.Contains(t, []int{-1, 0, 130}, run.cmd.ProcessState.ExitCode())
			}
			p.run(0)
			require.Len(t, p.glob(".nightlab/experiments/*/trials/*.json"), 24)
			require.Equal(t, new(1.0), p.report().Arms[0].Mean)
		})
	}
}

func TestLostTemporalFileAndIndex(t *testing.T) {
	t.Parallel()
	p := newProject(t, relay)
	first, second := p.shut("grading"), p.shut("between")
	p.stopAt(first, syscall.SIGKILL, "--no-check") // so that the gate holds a trial, not a proof
	p.remove(".nightlab/local/temporal/*/temporal.db*")
	p.stopAt(second, syscall.SIGKILL)
	p.write(files{".nightlab/local/temporal/experiment/temporal.db": "not a database"})
	p.stopAt(p.model.hold(func(request) bool { return p.model.count() > relayTurns-4 }), syscall.SIGKILL)
	before := p.trials()
	p.remove(".nightlab/local/index*")
	require.Equal(t, before, p.trials())
	p.run(0)
	requireUndisturbed(p, 3)
}

func TestRebootGoesBackToTheLastSnapshot(t *testing.T) {
	t.Parallel()
	p := newProject(t, relay)
	p.edit("experiment.yaml", "concurrency: 2", "concurrency: 1")
	p.stopAt(p.model.hold(func(call request) bool {
		return strings.Contains(call.prompt, "Make two") && call.turn == 4
	}), syscall.SIGKILL)
	p.remove(".nightlab/local")
	p.run(0)

	require.Equal(t, relayScores, p.trials().scores())
	require.LessOrEqual(t, p.model.count(), relayTurns+4, "only the open ticket is worked again")
	require.InDelta(t, p.model.paid(), *p.report().Spent, 1e-9, "dropped turns are still paid for")
}

func TestRebootAfterCtrlCLosesNothing(t *testing.T) {
	t.Parallel()
	p := newProject(t, relay)
	p.stopAt(p.shut("command-3"), syscall.SIGINT)
	p.remove(".nightlab/local")
	p.run(0)
	requireUndisturbed(p, 1)
}

func TestSecondRunIsRefused(t *testing.T) {
	t.Parallel()
	p := newProject(t, relay)
	held := p.model.hold(anyCall)
	first := p.start()
	held.await(first)
	p.golden("second run", p.run(2).failure())
	held.open()
	first.exits(0)
	requireUndisturbed(p, 0)
}

func TestOutsideTemporalServer(t *testing.T) {
	t.Parallel()
	program, err := exec.LookPath("temporal")
	need(t, err)
	p := newProject(t, relay)
	refusal, _, _ := strings.Cut(p.run(2, "--temporal", refusingAddress(t)).failure(), " (") // the rest is gRPC's
	p.golden("no server", refusal)

	address := unusedAddress(t)
	_, port, _ := strings.Cut(address, ":")
	server := p.launch(program, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port,
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false")
	server.until("Temporal to answer", func() bool {
		probe := exec.Command(program, "operator", "namespace", "describe", "--namespace", "default", "--address", address)
		probe.Env = p.env
		return probe.Run() == nil
	})

	p.stopAt(p.model.hold(atTurn(3)), syscall.SIGKILL, "--temporal", address)
	require.Empty(t, p.glob(".nightlab/local/temporal/*/temporal.db"))
	grading := p.shut("grading")
	run := p.start("--temporal", address)
	grading.await(run)
	p.nightlab("cancel").exits(0)
	run.exits(130)
	grading.open()
	p.run(0, "--temporal", address)
	requireUndisturbed(p, 2)
}
