package sandbox

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCommandsHaveTheUsualTimerSlack(t *testing.T) {
	for _, backend := range []Backend{None(), nativeBackend(t)} {
		require.Equal(t, "50000", sh(t, start(t, backend, newSpec(t)), "cat /proc/self/timerslack_ns"))
	}
}
