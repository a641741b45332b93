package notebook

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
)

func TestTakingTheLockDoesNotReviveADeadRun(t *testing.T) {
	lab, err := Create(t.Context(), t.TempDir())
	require.NoError(t, err)
	experiment, err := lab.Draft(experiments.Experiment{Name: "e"})
	require.NoError(t, err)
	require.NoError(t, experiment.Register())
	require.NoError(t, experiment.SaveStatus(Status{State: Paused, Seconds: 7}))

	lock, err := lab.Lock(t.Context(), "e")
	require.NoError(t, err)
	status, err := experiment.Status()
	require.NoError(t, err)
	require.Equal(t, Status{Revision: 1, State: Interrupted, Seconds: 7}, status)
	require.NoError(t, lock.Close())
}

func runningOnCluster(t *testing.T, run string) (*Experiment, func() Status) {
	experiment := register(t, newLab(t), twoArms(1))
	require.NoError(t, experiment.SaveStatus(Status{Run: run, State: Running, Cluster: &ClusterRun{Run: run}}))
	return experiment, func() Status {
		status, err := experiment.Status()
		require.NoError(t, err)
		return status
	}
}

func enter(state State) func(*Status) { return func(status *Status) { status.State = state } }

func TestAWorkerCannotUndoACancel(t *testing.T) {
	for _, decided := range []State{Running, Paused, Halted, Finished} {
		experiment, status := runningOnCluster(t, "one")
		var cancel sync.Once
		require.NoError(t, experiment.AmendRun("one", func(read *Status) {
			// The cancel comes after the worker has read the status, and before it writes.
			cancel.Do(func() { require.NoError(t, experiment.AmendRun("one", enter(Cancelled))) })
			read.State = decided
		}))
		require.Equal(t, Cancelled, status().State)
	}
}

func TestOnlyTheLatestRunChangesTheStatus(t *testing.T) {
	experiment, status := runningOnCluster(t, "one")
	second := Status{Run: "two", State: Running, Seconds: 5, Cluster: &ClusterRun{Run: "two"}}
	require.ErrorContains(t, experiment.SaveStatus(second), "already running")

	require.NoError(t, experiment.AmendRun("one", enter(Halted)))
	require.NoError(t, experiment.AmendRun("one", enter(Running)))
	require.Equal(t, Halted, status().State)

	require.NoError(t, experiment.SaveStatus(second))
	require.NoError(t, experiment.AmendRun("one", enter(Halted)))
	require.NoError(t, experiment.SaveSeconds("one", 99))
	require.NoError(t, experiment.SaveSeconds("two", 6))
	require.Equal(t, Running, status().State)
	require.Equal(t, 6.0, status().Seconds)
}

func TestAClusterRunOfFormat1KeepsItsRunningTime(t *testing.T) {
	experiment := register(t, newLab(t), twoArms(1))
	require.NoError(t, store.Replace(t.Context(), experiment.dir.Join("status.json"), Status{Revision: 1, State: Running, Seconds: 3, Cluster: &ClusterRun{Run: "old"}}))
	require.NoError(t, store.Replace(t.Context(), experiment.dir.Join("tallies", "old", "worker.json"), map[string]float64{"seconds": 40}))
	require.NoError(t, experiment.AmendRun("old", enter(Cancelled)))
	status, err := experiment.Status()
	require.NoError(t, err)
	require.Equal(t, Status{Revision: 1, Run: "old", State: Cancelled, Seconds: 40, Cluster: &ClusterRun{Run: "old"}}, status)
}
