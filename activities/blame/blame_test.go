package blame

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

func TestFind(t *testing.T) {
	// Each letter is a run: x fails, and . works. A set of files with no letters is absent.
	for _, c := range []struct {
		cause                     Cause
		work, untouched, solution string
		want                      Party
		order                     string
	}{
		{Unstorable, "x", "x", "", Agent, ""},
		{Interrupted, ".", ".", "", Host, ""},
		{Killed, ".", "x", "x", Nobody, "w"},
		{Killed, "x.", "x", "x", Nobody, "wusw"},
		{Killed, "xx", ".", ".", Agent, "wuw"},
		{TimedOut, "x", ".", "", Agent, "uw"},
		{TimedOut, "x", "x", ".", Agent, "usw"},
		{TimedOut, "x", "x", "", Agent, "uw"},
		{TimedOut, "x", "x", "x", Host, "usw"},
		{TimedOut, ".", "x", "x", Nobody, "usw"},
		{OverLimit, "x", "x", "", Agent, "uw"},
		{OutOfMemory, "xx", "x", "", Host, "wuw"},
		{NoVerdict, "xx", ".", "", Agent, "wuw"},
		{NoVerdict, "xx", "x", "", Host, "wuw"},
		{VerifierHung, "x", "x", "", Host, "uw"},
		{VerifierHung, "x", "x", ".", Agent, "usw"},
		{ServiceFailed, "xx", "x", "", Host, "wuw"},
		{SetupFailed, "xx", "", "", Agent, "ww"},
		{SetupFailed, "xx", "", "x", Host, "wsw"},
		{Unknown, "xx", ".", "", Agent, "wuw"},
		{Unknown, "xx", "x", "", Host, "wuw"},
	} {
		var order strings.Builder
		step := func(name byte, runs string) Step {
			if runs == "" {
				return nil
			}
			return func(context.Context) (cause Cause, _ error) {
				order.WriteByte(name)
				if runs[0] == 'x' {
					cause = c.cause
				}
				runs = runs[1:]
				return cause, nil
			}
		}
		party, err := Find(t.Context(), c.cause, Steps{step('w', c.work), step('u', c.untouched), step('s', c.solution)})
		require.NoError(t, err)
		require.Equal(t, c.want, party, "%+v", c)
		require.Equal(t, c.order, order.String(), "%+v", c)
	}
}

func TestAnErrorIsNeverTheAgents(t *testing.T) {
	broken := errors.New("broken")
	fails := func(context.Context) (Cause, error) { return TimedOut, nil }
	works := func(context.Context) (Cause, error) { return "", nil }
	breaks := func(context.Context) (Cause, error) { return "", broken }
	for _, steps := range []Steps{{Work: fails, Untouched: breaks}, {Work: breaks, Untouched: works}} {
		party, err := Find(t.Context(), TimedOut, steps)
		require.ErrorIs(t, err, broken)
		require.Equal(t, Host, party)
	}
}

func TestOfError(t *testing.T) {
	for err, want := range map[error]Cause{
		filetree.ErrLimit:       Unstorable,
		bucket.ErrUnreachable:   Interrupted,
		environment.ErrDiskFull: Interrupted,
		sandbox.ErrEnded:        Unknown,
		&environment.CommandError{Key: environment.TicketSetup}: SetupFailed,
		&environment.CommandError{Key: "start"}:                 ServiceFailed,
		errors.Join(filetree.ErrLimit, environment.ErrDiskFull): Interrupted,
	} {
		require.Equal(t, want, OfError(t.Context(), fmt.Errorf("wrapped: %w", err)), err)
	}
	stopped, stop := context.WithCancel(t.Context())
	stop()
	require.Equal(t, Interrupted, OfError(stopped, filetree.ErrLimit))
}

func TestOfFailure(t *testing.T) {
	for ran, want := range map[sandbox.Result]Cause{
		{ExitCode: 1, Output: "expected 3, got 4"}: "",
		{ExitCode: 139}:                                    "",
		{ExitCode: 137}:                                    Killed,
		{ExitCode: 137, TimedOut: true}:                    TimedOut,
		{ExitCode: 137, Exceeded: "the memory limit"}:      OverLimit,
		{ExitCode: 1, Output: "signal: killed\nFAIL"}:      Killed,
		{ExitCode: 2, Output: "make: *** [test] Killed"}:   Killed,
		{ExitCode: 1, Output: "No space left on device"}:   Killed,
		{ExitCode: 1, Output: "test_unskilled_work FAILS"}: "",
	} {
		require.Equal(t, want, StartWatch().OfFailure(ran), ran)
	}
	require.Equal(t, OutOfMemory, afterMemoryKill.OfFailure(sandbox.Result{ExitCode: 1}))
}

var afterMemoryKill = Watch{memoryKills: "another count"}

func TestOnlyTheHostsKillsAreKeptFromTheModel(t *testing.T) {
	killed := sandbox.Result{ExitCode: 137}
	require.True(t, BrokeCall(t.Context(), afterMemoryKill.OfAgentCommand(killed)))
	require.NoError(t, StartWatch().OfAgentCommand(killed))
	for _, own := range []sandbox.Result{{ExitCode: 1}, {ExitCode: 137, TimedOut: true}, {ExitCode: 137, Exceeded: "the memory limit"}} {
		require.NoError(t, afterMemoryKill.OfAgentCommand(own))
	}
}
