package sandbox

import (
	"io"
	"net"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCommandsReachAListenerUntilTheSandboxEnds(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend Backend) {
		box := start(t, backend, newSpec(t))
		listener, err := box.Listen(t.Context(), 0)
		require.NoError(t, err)
		port := listener.Addr().(*net.TCPAddr).Port
		_, err = box.Listen(t.Context(), port)
		require.ErrorContains(t, err, "address already in use")

		sh(t, box, `echo hello >/dev/tcp/127.0.0.1/$1`, strconv.Itoa(port))
		conn, err := listener.Accept()
		require.NoError(t, err)
		said, err := io.ReadAll(conn)
		require.NoError(t, err)
		require.Equal(t, "hello\n", string(said))
		require.NoError(t, conn.Close())

		require.NoError(t, box.Close())
		_, err = listener.Accept()
		require.ErrorIs(t, err, net.ErrClosed)
	})
}

func TestVariablesHoldForOneCommand(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend Backend) {
		box := start(t, backend, newSpec(t))
		const script = `echo "$EXTRA|$PAGER|$USER"`
		require.Equal(t, "a b|less|sandbox\n", run(t, box, Command{Script: script, Env: []string{"EXTRA=a b", "PAGER=less"}}).Output)
		require.Equal(t, "|cat|sandbox", sh(t, box, script))
	})
}

func TestProgramsAreShownButNotOnPath(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend Backend) {
		spec := newSpec(t)
		spec.Programs = map[string]string{"helper": plant(t, t.TempDir(), map[string]string{"greet": "#!/bin/sh\necho hello"})}
		box := start(t, backend, spec)
		require.Equal(t, "hello", sh(t, box, `! command -v greet && "$1/greet"`, box.ProgramDir("helper")))
		if backend.Kind() != "none" {
			sh(t, box, `! touch "$1/new"`, box.ProgramDir("helper"))
		}
	})
}
