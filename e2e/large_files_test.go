package e2e

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLargeFilesAreStoredOnceAndComeBackWhole(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml": "{{common}}\nattempts: 1\nsnapshots: every_edit\narms: {control: {}}\n",
		"tasks/grow/task.yaml": `
tickets:
  - prompt: Grow.
    checks:
      - {name: whole, run: (seq 500000; seq 3) | cmp - numbers}
      - {name: sparse, run: 'test "$(tail -c 3 ~/sparse)" = end && test "$(du -k ~/sparse | cut -f1)" -lt 1000'}
`,
		"model.yaml": `behaviours:
  - steps:
      - bash: seq 500000 > numbers; truncate -s 50G ~/sparse; printf end >> ~/sparse
      - bash: echo 1 >> numbers
      - bash: echo 2 >> numbers
      - bash: echo 3 >> numbers`,
	})
	const size = 3_388_901
	p.run(0)
	require.Equal(t, map[string]float64{"grow/control/1": 1}, p.trials().scores())
	require.Less(t, p.gc().KeptBytes, int64(size*3/2))

	p.nightlab("export", "--to", "out").exits(0)
	apply := exec.Command("bash", "-ec", "git init -q; git apply \"$0\"; (seq 500000; seq 3) | cmp - numbers", p.path("out/trials/grow__control__1/ticket.1.patch"))
	apply.Dir = t.TempDir()
	output, err := apply.CombinedOutput()
	require.NoError(t, err, "%s", output)
}
