package unattended

import (
	"io"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAHookThatHangsIsKilledWithItsChildren(t *testing.T) {
	read, write, err := os.Pipe()
	require.NoError(t, err)
	hook := Hook{Command: "trap '' TERM; sleep 999 & wait", Timeout: 200 * time.Millisecond}
	require.EqualError(t, hook.Run(t.Context(), write), "stopped after 200ms")
	require.NoError(t, write.Close())
	_, err = io.ReadAll(read) // ends only once sleep has let go of the pipe
	require.NoError(t, err)
}

func TestAMissingInhibitorIsNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := KeepAwake()
	require.ErrorContains(t, err, "not found")
}
