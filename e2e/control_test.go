package e2e

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

var choreScores = map[string]float64{"chore/control/1": 1, "chore/polite/1": 1}

func TestPauseAndResume(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore.with(files{"experiment.yaml": oneTrialEach}))
	held := p.model.hold(anyCall)
	run := p.start()
	held.await(run)
	run.until("the status to show the trial", func() bool { return len(p.status().Underway) == 1 })
	p.golden("status", p.nightlab("status").exits(0).stdout)

	require.Equal(t, "experiment: paused\n", p.nightlab("pause").exits(0).stdout)
	paused := p.status()
	held.open()
	run.until("the trial to finish its turn", func() bool { return len(p.status().Underway) == 0 })
	require.Equal(t, 1, p.model.count())
	require.Equal(t, paused.Seconds, p.status().Seconds, "a pause uses no time")

	p.nightlab("resume").exits(0)
	run.exits(0)
	require.Equal(t, map[string]float64{"chore/control/1": 1}, p.trials().scores())
	require.Equal(t, 2, p.model.count())
	p.golden("pause after the end", p.nightlab("pause").exits(2).failure())
}

func TestRunningAKilledPauseResumesIt(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore)
	held := p.model.hold(anyCall)
	run := p.start()
	held.await(run)
	p.nightlab("pause").exits(0)
	run.stop(syscall.SIGKILL)
	held.open()
	p.run(0)
	require.Equal(t, choreScores, p.trials().scores())
}

func TestCancelKeepsTheWork(t *testing.T) {
	t.Parallel()
	p := newProject(t, relay)
	command := p.shut("command-3")
	run := p.start()
	command.await(run)
	processes := run.descendants()
	require.Equal(t, "experiment: cancelled\n", p.nightlab("cancel").exits(0).stdout)
	for _, member := range processes {
		require.False(t, member.alive(), "%s outlived `cancel`", member.command())
	}
	p.golden("run", run.exits(130).failure())
	require.Equal(t, notebook.Cancelled, p.status().State)
	require.False(t, p.report().Finished)

	command.open()
	p.remove("experiment.yaml")
	p.nightlab("resume").exits(0)
	requireUndisturbed(p, 1)
}

func TestRejectedKeyHalts(t *testing.T) {
	t.Parallel()
	p := newProject(t, relay)
	p.model.reject(atTurn(3), http.StatusUnauthorized, "Incorrect API key provided: "+fakeKey)
	halted := p.run(1)
	p.golden("run", halted.failure())
	require.NotContains(t, halted.stdout+halted.stderr, fakeKey)
	require.Equal(t, notebook.Halted, p.status().State)
	require.Empty(t, p.trials())
	requireKeyNotSaved(p)

	// The computer may be rebooted before the key is fixed.
	p.remove(".nightlab/local")
	p.model.intercept(nil)
	p.run(0)
	require.Equal(t, relayScores, p.trials().scores())
	require.LessOrEqual(t, p.model.count(), relayTurns+relayConcurrency)
}

func TestInvalidTrialsAreShownAndRetried(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore)
	p.model.reject(func(call request) bool {
		return call.turn == 2 && strings.Contains(call.prompt, "Please")
	}, http.StatusBadRequest, "the template is broken")
	require.Contains(t, p.run(3).stdout, "the template is broken")
	require.Equal(t, map[string]float64{"chore/control/1": 1, "chore/polite/1": noScore}, p.trials().scores())

	calls := p.model.count()
	p.model.intercept(nil)
	p.run(0)
	require.Equal(t, choreScores, p.trials().scores())
	require.Equal(t, calls+1, p.model.count(), "the retry carries on from its last turn")
}

func TestAnInterruptedRunRetriesItsInvalidTrials(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore)
	p.edit("model.yaml", "bash: touch done", `bash: "touch done; {{gate}} work"`)
	p.model.reject(func(call request) bool { return strings.Contains(call.prompt, "Please") }, http.StatusBadRequest, "the template is broken")
	work, run := p.shut("work"), p.start()
	run.until("an invalid trial", func() bool { return len(p.glob(".nightlab/experiments/*/trials/*")) > 0 && p.status().Invalid == 1 })
	run.stop(syscall.SIGINT)
	work.open()
	p.model.intercept(nil)
	p.run(0)
	require.Equal(t, choreScores, p.trials().scores())
}

func TestRepeatedInvalidTrialsHalt(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore)
	p.edit("experiment.yaml", "attempts: 1", "attempts: 50\nconcurrency: 5")
	p.model.reject(anyCall, http.StatusBadRequest, "the template is broken")
	p.golden("run", p.run(3).failure())
	require.Less(t, len(p.trials()), 10)
}

func TestOutageCostsNoScore(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore)
	p.model.reject(atTurn(2), http.StatusTooManyRequests, "slow down")
	run := p.start()
	run.until("a model call", func() bool { return p.model.count() > 0 })
	run.until("the status to show the outage", func() bool {
		return strings.Contains(p.nightlab("status").exits(0).stdout, "slow down")
	})
	p.model.intercept(nil)
	run.exits(0)
	require.Equal(t, choreScores, p.trials().scores())
}
