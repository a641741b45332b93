package activities

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// newActivities counts how often each experiment is read. Reading "slow" lasts until the test ends.
func newActivities(t *testing.T) (*Activities, map[string]int) {
	reads := map[string]int{}
	return New(Config{Metrics: NewMetrics(prometheus.NewRegistry()), Open: func(name string) (*notebook.Experiment, error) {
		if name == "slow" {
			<-t.Context().Done()
			return nil, errors.New("the bucket is away")
		}
		reads[name]++
		return new(notebook.Experiment), nil
	}}), reads
}

func nothing(*run) error { return nil }

func TestARunThatIsSlowToReadHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, reads := newActivities(t)
		go func() { _ = a.withRun(Run{Experiment: "slow"}, nothing) }()
		synctest.Wait()
		require.NoError(t, a.withRun(Run{Experiment: "quick"}, nothing))
		require.Equal(t, 1, reads["quick"])
	})
}

func TestOnlyAnIdleRunIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, reads := newActivities(t)
		idle, working := Run{Experiment: "idle"}, Run{Experiment: "working"}
		require.NoError(t, a.withRun(idle, nothing))
		require.NoError(t, a.withRun(working, func(*run) error {
			time.Sleep(2 * forgetAfter)
			return errors.Join(a.withRun(idle, nothing), a.withRun(working, nothing))
		}))
		require.Equal(t, map[string]int{"idle": 2, "working": 1}, reads)
	})
}

func newMeter(t *testing.T, round BudgetRound, ask func(float64) (float64, error)) *meter {
	a, _ := newActivities(t)
	return &meter{run: &run{Activities: a}, progress: new(progress), round: round, askForDollars: ask}
}

func TestAWorkerAsksForDollarsOnlyOnceItsGrantIsSpent(t *testing.T) {
	grants, overspent := []float64{1, 0.5, 0, 2, 1, 0}, []float64{}
	m := newMeter(t, BudgetRound{Number: 1}, func(dollars float64) (float64, error) {
		overspent = append(overspent, dollars)
		return grants[len(overspent)-1], nil
	})
	for _, cost := range []float64{0.75, 0.5, 0.625} {
		require.NoError(t, m.Admit())
		m.Spend(cost)
	}
	require.Equal(t, &suspension{State: notebook.OutOfBudget}, m.Admit())
	m.round.Number++
	require.NoError(t, m.Admit())
	m.round.FirstRun = "of a workflow that replaced the one that granted 2"
	require.NoError(t, m.Admit())
	m.Spend(1.5)
	m.reportOverspent()
	require.Equal(t, []float64{0, 0.25, 0.125, 0, 0, 0.5}, overspent)
	require.Equal(t, 4, m.progress.read().Turns)
}

func TestWithNoBudgetOnlyAPauseOrADrainStopsARequest(t *testing.T) {
	m := newMeter(t, BudgetRound{}, nil)
	m.Spend(1e6)
	require.NoError(t, m.Admit())

	lab, err := notebook.Create(t.Context(), t.TempDir())
	require.NoError(t, err)
	m.run.experiment, err = lab.Draft(experiments.Experiment{Name: "e"})
	require.NoError(t, err)
	m.run.id.ID = "run"
	require.NoError(t, m.run.experiment.SaveStatus(notebook.Status{Run: "run", State: notebook.Paused, Cluster: new(notebook.ClusterRun)}))
	m.progress.change(func(now *notebook.Underway) { now.Suspending = true })
	require.Equal(t, &suspension{State: notebook.Paused}, m.Admit())
	require.NoError(t, m.run.experiment.AmendRun("run", func(status *notebook.Status) { status.State = notebook.Running }))
	require.NoError(t, m.Admit(), "the pause was lifted before the ticket's next request")

	Drain(m.run.Activities, time.Hour)
	require.ErrorIs(t, m.Admit(), errDraining)
}
