package e2e

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const endless = "behaviours: [{repeat: forever, steps: [bash: touch done]}]"

func TestTicketAndTrialLimitsHoldAcrossRestarts(t *testing.T) {
	t.Parallel()
	// A reply of the endless script costs about 4 cents.
	for budget, outcome := range map[string]transcript.Outcome{
		"{ticket: {turns: 5}}":  transcript.TurnLimit,
		"{trial: {cost: 0.19}}": transcript.CostLimit,
	} {
		t.Run(string(outcome), func(t *testing.T) {
			t.Parallel()
			p := newProject(t, chore.with(files{"experiment.yaml": oneTrialEach + "budget: " + budget, "model.yaml": endless}))
			p.stopAt(p.model.hold(atTurn(4)), syscall.SIGKILL)
			p.run(0)
			trial := p.trials()[0]
			require.Equal(t, outcome, trial.Outcome)
			require.Equal(t, new(1.0), trial.Score)
			require.Equal(t, []int{5, 1, 6}, []int{*trial.Turns, trial.LostRequests, p.model.count()})
			require.InDelta(t, p.model.paid(), *trial.Cost, 1e-9)
		})
	}
}

func TestOutOfDollarsLeavesAFairComparison(t *testing.T) {
	t.Parallel()
	const budget, concurrency, dearestReply = 0.42, 3, 0.05
	p := newProject(t, chore)
	p.edit("experiment.yaml", "attempts: 1", fmt.Sprintf("attempts: 8\nconcurrency: %d\nbudget: {experiment: {cost: %g}}", concurrency, budget))
	held, run := p.model.hold(atTurn(2)), p.start()
	run.until("every running trial's second call", func() bool { return held.arrived.Load() == concurrency })
	run.stop(syscall.SIGKILL)
	held.open()
	p.golden("out of dollars", p.run(3).failure())

	report := p.report()
	require.Equal(t, notebook.OutOfBudget, report.State)
	require.True(t, report.Finished)
	require.Less(t, report.Trials, report.Planned)
	require.InDelta(t, p.model.paid(), *report.Spent, 1e-9)
	require.GreaterOrEqual(t, *report.Spent, budget)
	require.Less(t, *report.Spent, budget+concurrency*dearestReply)
	compared := report.Comparisons[0]
	require.Equal(t, compared.ControlTrials, compared.ArmTrials)
	require.Equal(t, report.Trials, 2*compared.ArmTrials+report.Stragglers)
	for _, arm := range report.Arms {
		require.Equal(t, arm.Trials, arm.Passed, "a suspended trial is neither failed nor invalid")
	}

	calls := p.model.count()
	p.remove(".nightlab/local")
	p.run(3)
	require.Equal(t, calls, p.model.count(), "the budget stays spent")

	p.edit("experiment.yaml", fmt.Sprint("cost: ", budget), "cost: 100")
	p.run(0)
	report = p.report()
	require.Equal(t, []int{8, 8}, []int{report.Arms[0].Passed, report.Arms[1].Passed})
	require.InDelta(t, p.model.paid(), *report.Spent, 1e-9)
	require.LessOrEqual(t, p.model.count(), 16*2+concurrency, "suspended work is not repeated")
}

func TestOutOfTimeHoldsAcrossRestarts(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore.with(files{"experiment.yaml": oneTrialEach + "budget: {experiment: {time: 1h}}"}))
	held := p.model.hold(atTurn(2))
	run := p.start()
	held.await(run)
	run.until("a second to be used", func() bool { return p.status().Seconds >= 1 })
	run.stop(syscall.SIGKILL)
	held.open()

	p.edit("experiment.yaml", "1h", "1s")
	p.golden("out of time", p.run(3).failure())
	require.Equal(t, 2, p.model.count())
	require.Empty(t, p.trials())

	p.edit("experiment.yaml", "time: 1s", "time: 1h")
	p.run(0)
	require.Equal(t, map[string]float64{"chore/control/1": 1}, p.trials().scores())
	require.Equal(t, 3, p.model.count())
}
