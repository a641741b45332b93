package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAHarborTaskIsRefusedBeforeAnySpend(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml":        "arms: {control: {}}\n{{common}}",
		"tasks/a/task.toml":      "[environment]\ndocker_image = 'bash:5'\ngpus = 1\n[verifier.env]\nKEY = '${E2E_KEY}'",
		"tasks/a/instruction.md": "Work.",
		"tasks/a/tests/test.sh":  "echo 1 >/logs/verifier/reward.txt",
	})
	p.env = append(p.env, "DOCKER_HOST=unix://"+shortDir(t)+"/no.sock")
	p.golden("GPU", p.run(2).failure())

	p.edit("tasks/a/task.toml", "gpus = 1", "gpus = 0")
	refusal := p.run(2)
	p.golden("variable", refusal.failure())
	require.NotContains(t, refusal.stderr, fakeKey)
}
