package sandbox

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALoadedProgramCannotBeChanged(t *testing.T) {
	program, err := loadProgram("#!/bin/sh\n")
	require.NoError(t, err)
	defer release(program)
	_, err = program.WriteAt([]byte("x"), 0)
	require.Error(t, err)
	require.Error(t, program.Truncate(0))
}

func TestAProgramThatCannotRunIsNotLoaded(t *testing.T) {
	_, err := loadProgram("")
	require.Error(t, err)
}

func TestCommandsHaveTheUsualTimerSlack(t *testing.T) {
	for _, backend := range []Backend{None(), nativeBackend(t)} {
		require.Equal(t, "50000", sh(t, start(t, backend, newSpec(t)), "cat /proc/self/timerslack_ns"))
	}
}
