//go:build cluster

package e2e

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// takeover is short, but leaves room for a loaded machine.
const takeover = "--takeover=5s"

func survivesAKillAFreezeAndARestart(t *testing.T, _ *temporalServer) {
	const middle = ladderTurns - 2 // two commands into the second ticket
	content := ladders(3, 0, "concurrency: 6\nsnapshots: every_edit\n"+twoArms)
	undisturbed := newProject(t, content)
	undisturbed.run(0)

	c := newCluster(t, startTemporal(t), content)
	workers := c.threeWorkers("--slots=2")
	killed, frozen, survivor := workers[0], workers[1], workers[2]
	dam, run := c.model.dam(fromRung(middle)), c.start(takeover)
	first := lists.GroupBy(dam.await(run, 6), request.worker)
	for _, w := range workers {
		require.Len(t, first[w.name], 2)
	}

	killed.stop(syscall.SIGKILL)
	require.NoError(t, os.RemoveAll(killed.dir))
	dam.holdOnly(func(call request) bool { return call.worker() == frozen.name })
	run.until("the killed worker's trials to end", func() bool { return len(c.records()) == 4 })

	// The frozen worker's replies wait in its sockets, so it wakes with work to do.
	frozen.freeze()
	dam.holdOnly(func(call request) bool { return call.rung() > middle })
	moved := dam.await(run, 2)
	require.Equal(t, distinct(first[frozen.name], request.trial), distinct(moved, request.trial))
	require.Equal(t, []string{survivor.name}, distinct(moved, request.worker))
	sent := len(c.callsOf(frozen))
	frozen.signal(syscall.SIGCONT)
	frozen.until("the thawed worker to let go", func() bool { return len(frozen.logged("trial left")) == 2 })
	require.Len(t, c.callsOf(frozen), sent, "the thawed worker spends nothing on the trials it lost")

	c.temporal.restart()
	dam.open()
	run.exits(0)

	all, calls := c.trials(), c.model.requests()
	require.Equal(t, ladderScores(3), undisturbed.trials().scores())
	require.Equal(t, ladderScores(3), all.scores())
	require.Len(t, c.records(), 6, "one result for each trial")
	for id, own := range lists.GroupBy(calls, request.trial) {
		rungs := lists.Map(own, request.rung)
		require.Equal(t, []int{1, 2, 3, 4, 5, 6, 7}, slices.DeleteFunc(rungs, func(rung int) bool { return rung >= middle }),
			"%s repeats nothing from before its last snapshot", id)
	}
	// The restart may cost each of the last two trials a call too.
	lost := requireAccounts(t, all, calls)
	require.GreaterOrEqual(t, lost, 4)
	require.LessOrEqual(t, lost, 6)
	require.LessOrEqual(t, len(calls), 6*ladderTurns+6)
}

func paysForTheTurnsThatATakeoverDrops(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, ladders(1, 0, twoArms))
	first := c.worker("first")
	dam, run := c.model.dam(fromRung(ladderTurns-1)), c.start(takeover)
	dam.await(run, 2)
	first.stop(syscall.SIGKILL)
	dam.awaitNone(t) // or the server would bill replies that nobody reads
	dam.open()
	second := c.worker("second")
	run.exits(0)

	require.Equal(t, ladderScores(1), c.trials().scores())
	for _, call := range c.callsOf(second) {
		require.Greater(t, call.rung(), ladderTurns/2, "a finished ticket is not worked again")
	}
	require.InDelta(t, c.model.paid(), *c.report().Spent, 1e-9)
	require.Equal(t, 2, requireAccounts(t, c.trials(), c.model.requests()))
}

func drainsWithoutRepeatingACall(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, ladders(1, 0, twoArms))
	first := c.worker("first")
	dam, run := c.model.dam(fromRung(ladderTurns-3)), c.start(takeover)
	dam.await(run, 2)
	second := c.worker("second")
	first.signal(syscall.SIGTERM)
	first.until("the drain to begin", func() bool { return len(first.logged("draining")) > 0 })
	dam.open()
	first.exits(0)
	run.exits(0)

	c.requireUndisturbed(1)
	require.Len(t, c.callsOf(second), 2*3)
	require.Equal(t, 2, strings.Count(first.log(), `"why":"handed_over"`))
	require.NotContains(t, first.log(), `"level":"error"`, "a drain is no fault")
}

func losesNothingToABucketOutage(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, ladders(1, 0, twoArms))
	link := newBucketLink(t, c.variable("AWS_ENDPOINT_URL"))
	c.env = append(c.env, "AWS_ENDPOINT_URL="+link.url)
	c.worker("only")
	dam, run := c.model.dam(fromRung(3)), c.start()
	dam.await(run, 2)
	link.down.Store(true)
	dam.open()
	run.until("requests to be tried again", func() bool { return link.dropped.Load() >= 15 })
	link.down.Store(false)
	run.exits(0)
	c.requireUndisturbed(1)
}
