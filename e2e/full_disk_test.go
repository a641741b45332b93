package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// filledDisk runs until one trial is scored and the other is in a command, and then fills the disk. Unless
// it is killed first, the run must end by itself. It is nil if the test has run in a mount namespace of its own instead.
func filledDisk(t *testing.T, killed bool) (s *soak, free func()) {
	t.Parallel()
	if !mayMount(t) {
		return nil, nil
	}
	s = &soak{project: newProject(t, chore.with(files{
		"experiment.yaml": chore["experiment.yaml"] + "concurrency: 2\n",
		"model.yaml": `behaviours:
  - {when: {ticket: Please.}, steps: [bash: "touch done; {{gate}} command"]}
  - steps: [bash: touch done]`,
	}))}
	s.mountSmallDisk()
	command, run := s.shut("command"), s.start()
	command.await(run)
	run.until("the control is scored", func() bool { return len(s.glob(".nightlab/experiments/*/trials/*.json")) == 1 })
	if killed {
		run.stop(syscall.SIGKILL)
	}
	free = s.fillDisk()
	if command.open(); !killed {
		require.Contains(t, run.exits(1).stderr, "`nightlab gc`")
	}
	return s, free
}

var bothChoresPass = map[string]float64{"chore/control/1": 1, "chore/polite/1": 1}

func TestALabOnAFullDiskIsReadAndItsRunGoesOnOnceThereIsRoom(t *testing.T) {
	s, free := filledDisk(t, false)
	if s == nil {
		return
	}
	require.Equal(t, map[string]float64{"chore/control/1": 1}, s.trials().scores())
	require.Equal(t, 1, s.status().Scored)
	require.Equal(t, 1, s.report().Trials)
	require.Equal(t, new(1.0), s.show("experiment/chore/control/1").Result.Score)
	for _, command := range []string{"report --format html", "tasks", "notebook", "gc --dry-run"} {
		s.nightlab(strings.Fields(command)...).exits(0)
	}
	s.run(1)

	free()
	s.run(0)
	require.Equal(t, bothChoresPass, s.trials().scores())
	require.Empty(t, s.glob(".nightlab/experiments/*/trials/*.invalid-*"))
}

func TestGCFreesAWorkspaceThatFilledTheDisk(t *testing.T) {
	s, _ := filledDisk(t, true)
	if s == nil {
		return
	}
	left := s.glob(".nightlab/local/boots/*/trials/experiment/*polite*/disk/tmp")
	require.Len(t, left, 1)
	require.NoError(t, os.Rename(s.path("filler"), left[0]+"/debug.log"))

	outcome := s.gc()
	require.Greater(t, outcome.FreedBytes, int64(50<<20))
	require.Empty(t, outcome.Trials)
	s.run(0)
	require.Equal(t, bothChoresPass, s.trials().scores())
}
