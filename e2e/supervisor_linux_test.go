package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// The embedded supervisor is started as /proc/self/fd/0, and is named after that.
func TestSandboxesStartFromTheSmallSupervisor(t *testing.T) {
	t.Parallel()
	p := newProject(t, chore.with(files{
		"experiment.yaml": "{{common}}\nattempts: 1\narms: {control: {}}",
		"model.yaml":      `behaviours: [{steps: [bash: 'echo "first is $(</proc/1/comm), input is $(readlink /proc/$$/fd/0)"']}]`,
	}))
	p.run(0)
	require.Contains(t, p.model.requests()[1].body, "first is 0, input is /dev/null")
}
