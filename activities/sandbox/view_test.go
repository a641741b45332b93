package sandbox

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCopiesLeaveOutTheProjectUnlessPartOfItIsShown(t *testing.T) {
	spec := Spec{
		Hidden:   []string{"/made-up/lab"},
		Project:  []string{"/", "/opt", "/usr/local", "/made-up/app", "/made-up/with-data", "/made-up/with-agent"},
		ReadOnly: []string{"/made-up", "/made-up/with-data/data"},
		Programs: map[string]string{"agent": "/made-up/with-agent/agent"},
	}
	require.Equal(t, []string{"/made-up/lab", "/made-up/app"}, spec.HiddenInCopy())
}
