package statusview

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

func TestARunUnderWay(t *testing.T) {
	var planned experiments.Experiment
	planned.Name, planned.Concurrency, planned.Budget.Cost = "demo", 2, 5
	var status notebook.Status
	status.State, status.Planned, status.Scored, status.Invalid, status.Seconds = notebook.Running, 10, 4, 1, 40
	status.Spend.Dollars = 1.5
	status.Underway = []notebook.Underway{{Trial: "demo/todo/control/3", Ticket: 1, Turns: 7, Worker: "w1"}}

	require.Equal(t, []string{"demo: 10 trials, 2 at a time; 4 already scored"}, Opening(status, planned))
	require.Equal(t, "demo: running; 4/10 scored, 1 invalid, $1.50 of $5.00, about 1m0s left\n"+
		"  demo/todo/control/3: ticket 1, turn 7, on w1", Full(status, planned))

	status.Evidence = []notebook.Evidence{{Arm: "nudged", State: "continue", Blocks: 2, Evidence: 1.25, Goal: 40}}
	status.Spend.Unknown = true
	require.Equal(t, "4 scored of at most 10, 1 invalid, cost unknown, at most about 1m0s left; "+
		"nudged: undecided after 2 blocks, evidence 1.25 of 40", WithEvidence(status, planned.Budget))
}

func TestSeveralTestsAreCountedAndEachStopIsToldOnce(t *testing.T) {
	var before, now notebook.Status
	before.Evidence = []notebook.Evidence{{Arm: "a", State: "better"}, {Arm: "b", State: "continue"}, {Arm: "c", State: "continue"}}
	now.Evidence = []notebook.Evidence{before.Evidence[0], {Arm: "b", State: "worse", Blocks: 9}, before.Evidence[2]}
	require.Equal(t, "2/3 decided; "+Summary(now, experiments.Budget{}), WithEvidence(now, experiments.Budget{}))
	require.Equal(t, []string{standing(now.Evidence[1])}, NewlyStopped(before, now))
	require.Empty(t, NewlyStopped(now, now))
}
