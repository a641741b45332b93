package notebook

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
)

func TestTakingTheLockDoesNotReviveADeadRun(t *testing.T) {
	lab, err := Create(t.TempDir())
	require.NoError(t, err)
	experiment, err := lab.Draft(experiments.Experiment{Name: "e"})
	require.NoError(t, err)
	require.NoError(t, experiment.Register())
	require.NoError(t, experiment.SaveStatus(Status{State: Paused, Seconds: 7, Underway: []Underway{{Trial: "t"}}}))

	lock, err := lab.Lock(t.Context(), "e")
	require.NoError(t, err)
	status, err := experiment.Status()
	require.NoError(t, err)
	require.Equal(t, Status{Revision: 1, State: Interrupted, Seconds: 7}, status)
	require.NoError(t, lock.Close())
}
