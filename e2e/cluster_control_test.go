//go:build cluster

package e2e

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func detachesAndAttaches(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, ladders(1, 0, twoArms))
	c.run(0, "--detach")
	require.True(t, c.status().State.Live())
	require.Contains(t, c.nightlab("status").exits(0).stdout, "worker")

	// The worker has the tasks from the bucket alone.
	c.remove("tasks")
	dam := c.model.dam(fromRung(3))
	only := c.worker("only")
	dam.await(only.process, 2)
	c.write(ladders(1, 0, twoArms))
	run := c.start()
	dam.open()
	attached := run.exits(0)
	c.requireUndisturbed(1)
	require.Equal(t, c.nightlab("report").exits(0).stdout, attached.stdout)

	only.stop(syscall.SIGTERM)
	require.Equal(t, attached.stdout, c.run(0).stdout, "a finished experiment needs no worker")
}

func worksOnAfterAHangupUnderNohup(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, ladders(1, 0, twoArms))
	only := c.worker("only")
	require.NoError(t, only.cmd.Process.Signal(syscall.SIGHUP))
	c.run(0)
	c.requireUndisturbed(1)
	require.False(t, only.ended())
}

func pausesResumesAndCancels(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, ladders(1, 0, twoArms))
	c.worker("first", "--slots=1")
	c.worker("second", "--slots=1")
	dam, run := c.model.dam(fromRung(2)), c.start()
	dam.await(run, 2)
	run.until("the status to show the trials", func() bool { return len(c.status().Underway) == 2 })
	require.Equal(t, "experiment: paused\n", c.nightlab("pause").exits(0).stdout)
	// Each worker learns of the pause a moment later, so the trials are kept from finishing until then.
	allowed := 2
	run.until("the trials to finish their turn", func() bool {
		if len(dam.held()) > 0 && allowed < ladderTurns-3 {
			allowed++
			dam.holdOnly(fromRung(allowed))
		}
		return len(c.status().Underway) == 0
	})
	require.Equal(t, notebook.Paused, c.status().State)
	require.Empty(t, dam.held())

	dam.holdOnly(fromRung(ladderTurns - 1))
	c.nightlab("resume").exits(0)
	dam.await(run, 2)
	require.Equal(t, 2*(ladderTurns-1), c.model.count())

	require.Equal(t, "experiment: cancelled\n", c.nightlab("cancel").exits(0).stdout)
	require.Contains(t, run.exits(130).stderr, "cancelled")
	require.Equal(t, notebook.Cancelled, c.status().State)
	dam.awaitNone(t)

	dam.open()
	c.run(0)
	require.Equal(t, ladderScores(1), c.trials().scores())
	require.Equal(t, 2*ladderTurns+2, c.model.count(), "only the calls that were cut off are made again")
}

func stopsASequentialDesign(t *testing.T, temporal *temporalServer) {
	alone := newProject(t, contest)
	alone.run(0, "--no-check")
	c := newCluster(t, temporal, contest)
	c.threeWorkers("--slots=1")
	require.Contains(t, c.run(0, "--no-check").stdout, "Finished: stopped after")
	got, want := c.report().Comparisons[0], alone.report().Comparisons[0]
	require.Equal(t, analysis.Finding, got.Verdict)
	require.Equal(t, want.Sequential, got.Sequential)
}

func forksFromAnotherWorkersControl(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, forkFiles)
	c.write(files{"experiment.yaml": `
{{common}}
attempts: 1
design: {fork: true}
arms:
  control: {label: left}
  nudged: {label: right, rules: [{name: nudge, when: ticket == 2 && turn == 3, say: Mend it.}]}
`})
	left, right := c.worker("left", "--label=left"), c.worker("right", "--label=right")
	c.run(0)
	require.Equal(t, map[string]float64{"fix/control/1": 0, "fix/nudged/1": 1}, c.trials().scores())
	require.Equal(t, []int{7, 2}, []int{len(c.callsOf(left)), len(c.callsOf(right))})
	c.requireRealSpend()
}

func showsForksRegradesAndFreesWhatWorkersStored(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, chore.with(files{"model.yaml": "behaviours: [{steps: [bash: echo swept > done]}]"}))
	c.edit("experiment.yaml", "attempts: 1", "attempts: 1\nsnapshots: every_edit")
	c.worker("only")
	c.run(0)
	const trial = "experiment/chore/control/1"
	shown := c.show(trial).Tickets[0]
	require.Contains(t, shown.Diff, "+swept")
	require.Len(t, shown.Transcript.Turns, 2)

	c.nightlab("fork", trial, "--at-turn", "1", "--arm", "control", "--attempts", "1").exits(0)
	require.Equal(t, 5, c.model.count(), "the fork pays only for its last turn")

	c.edit("tasks/chore/task.yaml", "test -e done", "grep -q mopped done")
	c.nightlab("regrade", "experiment").exits(0)
	require.Equal(t, map[string]float64{"chore/control/1": 0, "chore/polite/1": 0}, c.trials().scores())
	require.Equal(t, 5, c.model.count())

	// The idle worker still has the freed files in its cache, and must send them again.
	c.nightlab("gc", "--max-size", "1B", "--grace", "0s").exits(0)
	require.Empty(t, c.show(trial).Tickets[0].Diff)
	c.edit("experiment.yaml", "attempts: 1", "attempts: 2")
	c.run(0)
	require.Contains(t, newcomer(c.project, nil).show("experiment/chore/control/2").Tickets[0].Diff, "+swept")
}

func refusesABrokenTaskBeforeAnySpend(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, soundProject.with(provable("broken", "start: [touch /tmp/service]", "echo no tests ran; exit 1")))
	c.worker("only")
	refused := c.run(2).stderr
	require.Contains(t, refused, "on the worker only: task broken: the solution of ticket 2 fails")
	require.Contains(t, refused, "no tests ran")
	require.Zero(t, c.model.count())

	c.remove("tasks/broken")
	c.run(0)
	require.Len(t, c.trials(), 4)
}

func namesTheWorkerThatLacksAKey(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, ladders(1, 0, twoArms))
	early := c.workerWith(nil, "early")
	require.Regexp(t, "on the worker early: .*E2E_KEY is not set", c.run(2).stderr)
	early.stop(syscall.SIGTERM)
	require.Zero(t, c.model.count())

	// One that joins later finds a trial waiting for a slot.
	c.worker("sound", "--slots=1")
	dam, run := c.model.dam(anyCall), c.start()
	dam.await(run, 1)
	late := c.workerWith(nil, "late")
	run.until("the run to halt", func() bool { return c.status().State == notebook.Halted })
	dam.open()
	require.Regexp(t, "on the worker late: .*E2E_KEY", run.exits(1).stderr)

	late.stop(syscall.SIGTERM)
	c.run(0)
	c.requireUndisturbed(1)
}

// An outside agent starts its ticket again after each pause, which must not count as a crash.
func pausesAnOutsideAgentOftenWithoutGivingUp(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, twoTickets.with(files{
		"experiment.yaml": "{{common}}\nattempts: 1\nagent: {command: [./tiny, '{{prompt}}']}\narms: {control: {}}",
	}))
	program, err := tinyAgent()
	require.NoError(t, err)
	require.NoError(t, os.Symlink(program, c.path("tiny")))
	c.worker("only")
	dam, run := c.model.dam(anyCall), c.start("--no-check")
	for range 11 {
		dam.await(run, 1)
		c.nightlab("pause").exits(0)
		dam.open()
		run.until("the trial to leave", func() bool { return len(c.status().Underway) == 0 })
		dam.holdOnly(anyCall)
		c.nightlab("resume").exits(0)
	}
	dam.open()
	run.exits(0)
	require.Equal(t, map[string]float64{"pair/control/1": 1}, c.trials().scores())
	require.Len(t, c.records(), 1)
}
