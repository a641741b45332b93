package e2e

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

var oneChore = chore.with(files{"experiment.yaml": oneTrialEach})

const choreTrial = "experiment/chore/control/1"

func TestADeadSandboxIsNeverShownToTheModel(t *testing.T) {
	t.Parallel()
	p := newProject(t, oneChore.with(files{"model.yaml": "behaviours: [{steps: [bash: touch one, bash: mv one two, bash: mv two done, bash: ls]}]"}))
	held, run := p.model.hold(atTurn(3)), p.start()
	held.await(run)
	sandbox := run.descendants()
	require.NotEmpty(t, sandbox)
	pid, err := strconv.Atoi(sandbox[0].pid)
	require.NoError(t, errors.Join(err, syscall.Kill(pid, syscall.SIGKILL)))
	eventually(t, "the sandbox to end", func() bool { return !sandbox[0].alive() })
	held.open()
	run.exits(0)

	trial := p.show(choreTrial)
	require.Equal(t, new(1.0), trial.Result.Score)
	require.Equal(t, []string{"[no output]", "[no output]", "[no output]", "done"}, outputs(trial.Tickets[0]))
}

func TestAGradingFaultIsInvalidAndKeepsTheWorkAndTheSpend(t *testing.T) {
	t.Parallel()
	const check = "test -e done # stored once"
	p := newProject(t, oneChore.with(files{
		"tasks/chore/task.yaml":      `tickets: [{prompt: Do it., checks: [{name: done, run: bash "$CHECKS/done.sh"}]}]`,
		"tasks/chore/checks/done.sh": check,
	}))
	held, run := p.model.hold(atTurn(2)), p.start("--no-check")
	held.await(run)
	p.remove(fmt.Sprintf(".nightlab/objects/*/*%s", fmt.Sprintf("%x", sha256.Sum256([]byte(check)))[2:]))
	held.open()
	run.exits(3)
	invalid := p.trials()[0]
	require.Nil(t, invalid.Score)
	require.InDelta(t, p.model.paid(), *invalid.Cost, 1e-9)

	p.run(0, "--no-check")
	require.Equal(t, new(1.0), p.trials()[0].Score)
	require.Equal(t, 2, p.model.count())
}

func TestACleanupFaultChangesNoResult(t *testing.T) {
	t.Parallel()
	p := newProject(t, oneChore.with(files{
		"tasks/chore/task.yaml": "tickets: [{prompt: Do it., checks: [{name: done, run: '{{gate}} grading; test -e done'}]}]",
	}))
	grading, run := p.shut("grading"), p.start("--no-check")
	grading.await(run)
	// Nothing below a plain file can be removed, even by root.
	environments := p.glob(".nightlab/local/boots/*/trials")[0]
	require.NoError(t, errors.Join(os.RemoveAll(environments), os.WriteFile(environments, nil, 0o600)))
	grading.open()
	run.exits(0)
	require.Equal(t, new(1.0), p.trials()[0].Score)
	require.True(t, p.report().Finished)
}

func TestChecksSeeWhatTheAgentInstalledAndLeaveNoTrace(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml": oneTrialEach,
		"tasks/chore/task.yaml": `
tickets:
  - prompt: Install.
    checks:
      - {name: installed, run: greet}
      - {name: alone, run: "! grep -qax 'slee[p]' /proc/[0-9]*/comm"}
      - {name: untidy, run: rm -r link/* link}
  - prompt: Look.
`,
		"model.yaml": `
behaviours:
  - when: {ticket: Install}
    steps:
      - bash: mkdir -p ~/.local/bin data; echo true > ~/.local/bin/greet; chmod +x ~/.local/bin/greet; echo kept > data/file; ln -s data link
      - bash: (trap '' TERM; setsid sleep 999 &) ; grep -c . link/file
  - steps: [bash: readlink link; cat link/file; git cat-file --batch-all-objects --batch | grep -ac kept; true]
`,
	})
	p.run(0, "--no-check")
	trial := p.show(choreTrial)
	for _, check := range trial.Tickets[0].Graded.Checks {
		require.True(t, check.Passed, check.Name)
	}
	require.Equal(t, []string{"data\nkept\n0"}, outputs(trial.Tickets[1]), "no snapshot is among git's objects")
}

func TestResumingAndReportingReadNoFinishedTranscript(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore)
	p.run(0)
	before := p.report()
	journals := p.glob(".nightlab/experiments/*/work/*/*.jsonl")
	require.Len(t, journals, 2)
	for _, journal := range journals {
		require.NoError(t, os.WriteFile(journal, []byte("whoever reads this fails\n"), 0o600))
	}
	p.remove(".nightlab/local")
	require.Equal(t, before, p.report())

	p.edit("experiment.yaml", "attempts: 1", "attempts: 2")
	p.run(0)
	require.Len(t, p.trials(), 4)
}
