package conformance

import (
	"context"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
)

// stubborn is a script that leaves hard-to-kill processes holding a named pipe.
func stubborn(pipe string) string {
	return fmt.Sprintf("mkfifo %s; exec 9<>%[1]s; trap '' TERM HUP INT; sleep 999 & ", pipe) +
		`if [ "$(uname)" = Linux ]; then (env -i setsid bash -c 'sleep 999 &' &); (set -m; sleep 999 &); fi; `
}

// held reports whether a named pipe still has a writer after a while.
func (b Box) held(pipe string, after time.Duration) bool {
	return b.Result(sandbox.Command{Script: `exec 8<>"$1" <"$1" 8>&-; cat`, Args: []string{pipe}, Timeout: after}).TimedOut
}

func (s Suite) services(t *testing.T) {
	box := s.start(t)
	require.Equal(t, "started", box.Sh("mkfifo go done; (read <go; head -c 1000000 /dev/zero; echo $? >done) & echo started"))
	require.Equal(t, "0", box.Sh("echo >go; cat done"))
	box.Sh("yes & echo $! >pid")
	box.Sh("kill $(cat pid)")
}

func (s Suite) timeout(t *testing.T) {
	box := s.start(t)
	box.Sh(stubborn("service"))
	result := box.Result(sandbox.Command{Script: stubborn("command") + "echo begun; wait", Timeout: 500 * time.Millisecond})
	require.Equal(t, sandbox.Result{Output: "begun\n", ExitCode: 137, TimedOut: true}, result)
	require.False(t, box.held("command", time.Minute))
	require.True(t, box.held("service", 200*time.Millisecond))
}

func (s Suite) cancelling(t *testing.T) {
	box := s.start(t)
	ctx, cancel := context.WithCancel(t.Context())
	ended := box.inBackground(ctx, stubborn("command")+"echo >begun; wait")
	box.await("begun")
	cancel()
	require.ErrorIs(t, <-ended, context.Canceled)
	require.False(t, box.held("command", time.Minute))
}

func (s Suite) death(t *testing.T) {
	for name, end := range map[string]func(sandbox.Sandbox) error{"closed": sandbox.Sandbox.Close, "broken": s.Break} {
		box := s.start(t)
		ended := box.inBackground(t.Context(), "echo >begun; while [ -e begun ]; do sleep 0.01; done")
		box.await("begun")
		require.NoError(t, end(box.Sandbox), name)
		require.ErrorIs(t, <-ended, sandbox.ErrEnded, name)
		require.ErrorIs(t, <-box.inBackground(t.Context(), "true"), sandbox.ErrEnded, name)
		require.ErrorIs(t, box.WhilePaused(func() error { return nil }), sandbox.ErrEnded, name)
	}
}

func (s Suite) pause(t *testing.T) {
	spec := NewSpec(t)
	box := Start(t, s.Backend, spec)
	own := errors.New("own error")
	require.ErrorIs(t, box.WhilePaused(func() error { return own }), own)

	log := func() string {
		s.sync(box)
		text, err := os.ReadFile(spec.Workspace.Dir + "/log")
		require.NoError(t, err)
		return string(text)
	}
	ended := box.inBackground(t.Context(), "until [ -e enough ]; do /bin/echo >>log; done; echo >ended")
	box.await("log")
	require.NoError(t, box.WhilePaused(func() error {
		before := log()
		time.Sleep(50 * time.Millisecond)
		require.Equal(t, before, log())
		return nil
	}))
	box.Sh("rm log")
	box.await("log")
	require.Empty(t, ended, "a pause does not end the command that it stops")
	box.Sh("touch enough")
	require.NoError(t, <-ended)
}
