//go:build cluster

package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const labelledArm = "arms: {control: {}, careful: {label: gpu, prompt: {append: Take care.}}}\n"

func keepsTrialsOnTheirWorkerAndWithinItsSlots(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, ladders(5, 20*time.Millisecond, "concurrency: 10\n"+twoArms))
	workers := c.threeWorkers("--slots=2")
	dam, run := c.model.dam(anyCall), c.start()
	held := dam.await(run, 6)
	run.until("the status to name each trial's worker", func() bool {
		shown := map[string]string{}
		for _, trial := range c.status().Underway {
			shown[trial.Trial] = trial.Worker
		}
		return len(lists.Filter(held, func(call request) bool { return shown[call.trial()] == call.worker() })) == 6
	})
	dam.open()
	run.exits(0)

	c.requireUndisturbed(5)
	for id, calls := range lists.GroupBy(c.model.requests(), request.trial) {
		require.Len(t, distinct(calls, request.worker), 1, id)
	}
	for _, w := range workers {
		require.Equal(t, 2, mostAtOnce(c.callsOf(w)), w.name)
	}
}

func sendsALabelledArmToItsWorker(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, ladders(3, 20*time.Millisecond, "concurrency: 6\n"+labelledArm))
	plain := c.worker("plain", "--slots=1")
	const missing = "waiting for a worker with the label gpu"
	require.Contains(t, c.run(0, "--detach").stderr, missing)
	require.Contains(t, c.nightlab("status").exits(0).stdout, missing)
	require.Zero(t, c.model.count())

	dam, run := c.model.dam(anyCall), c.start()
	labelled := c.worker("labelled", "--slots=1", "--label=gpu")
	dam.await(run, 2)
	// With the plain worker held, trials of both arms wait for the labelled one.
	dam.holdOnly(func(call request) bool { return call.worker() == plain.name })
	run.until("the other trials to end", func() bool { return len(c.records()) == 5 })
	dam.open()
	run.exits(0)

	c.requireUndisturbed(3)
	require.Contains(t, c.callsOf(plain)[0].trial(), "control")
	require.Equal(t, 1, mostAtOnce(c.callsOf(labelled)))
}

func limitsAModelOverAllWorkers(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, ladders(3, 20*time.Millisecond, "concurrency: 6\n"+twoArms))
	c.edit("experiment.yaml", "id: scripted", "id: scripted, concurrency: 2")
	c.threeWorkers("--slots=2")
	dam, run := c.model.dam(anyCall), c.start()
	dam.await(run, 2)
	dam.open()
	run.exits(0)
	c.requireUndisturbed(3)
	require.Equal(t, 2, mostAtOnce(c.model.requests()))
}

func keepsADollarBudgetOverAllWorkers(t *testing.T, temporal *temporalServer) {
	const budget, dearestReply = 1.5, 0.07
	c := newCluster(t, temporal, ladders(4, 100*time.Millisecond, fmt.Sprintf("concurrency: 6\nbudget: {experiment: {cost: %g}}\n", budget)+twoArms))
	c.threeWorkers("--slots=2")
	require.Contains(t, c.run(3).stderr, "budget.experiment.cost")
	report := c.report()
	require.Equal(t, notebook.OutOfBudget, report.State)
	require.InDelta(t, c.model.paid(), *report.Spent, 1e-9)
	require.GreaterOrEqual(t, *report.Spent, budget)
	require.Less(t, *report.Spent, budget+2*6*dearestReply)

	calls := c.model.count()
	c.run(3)
	require.Equal(t, calls, c.model.count(), "the budget stays spent")

	c.edit("experiment.yaml", fmt.Sprint("cost: ", budget), "cost: 100")
	c.run(0)
	c.requireUndisturbed(4)
	require.InDelta(t, c.model.paid(), *c.report().Spent, 1e-9)
}

func keepsATimeBudgetOverAllWorkers(t *testing.T, temporal *temporalServer) {
	c := newCluster(t, temporal, ladders(3, time.Second, "concurrency: 6\nbudget: {experiment: {time: 3s}}\n"+twoArms))
	c.threeWorkers("--slots=2")
	began := time.Now()
	require.Contains(t, c.run(3).stderr, "budget.experiment.time")
	used := c.status().Seconds
	require.GreaterOrEqual(t, used, 3.0)
	require.Less(t, used, time.Since(began).Seconds(), "the workers' time is not added up")
	require.Empty(t, c.trials())

	c.write(ladders(3, 0, "concurrency: 6\nbudget: {experiment: {time: 1h}}\n"+twoArms))
	c.run(0)
	c.requireUndisturbed(3)
}
