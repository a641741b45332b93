//go:build real

package e2e

import (
	"cmp"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

const validateTrajectories = `
import sys
from harbor.utils.trajectory_validator import TrajectoryValidator
for path in sys.argv[1:]:
    validator = TrajectoryValidator()
    assert validator.validate(path), (path, validator.get_errors())
`

func TestHarborAcceptsExportedTrajectories(t *testing.T) {
	python, err := exec.LookPath(cmp.Or(os.Getenv("NIGHTLAB_TEST_HARBOR"), "$NIGHTLAB_TEST_HARBOR"))
	need(t, err)
	p := exported(t)
	p.write(files{"odd.json": `{"schema_version": "ATIF-v1.7", "agent": {},
		"steps": [{"source": "agent", "tool_calls": [{"arguments": "{cut"}], "observation": {"results": [{"content": "no"}]}}],
		"subagent_trajectories": [` + commandsInText + `]}`})
	p.nightlab("import", "odd.json", "--as", "odd").exits(0)
	p.nightlab("export", "odd", "--to", "out-odd").exits(0)
	trajectories := p.glob("out*/trials/*/trajectory.*.json")
	require.Len(t, trajectories, 5)
	said, err := exec.Command(python, append([]string{"-c", validateTrajectories}, trajectories...)...).CombinedOutput()
	require.NoError(t, err, "%s", said)
}
