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
	require.Contains(t, p.run(2).stderr, "task.toml:3: environment.gpus asks for a GPU")

	p.edit("tasks/a/task.toml", "gpus = 1", "gpus = 0")
	refusal := p.run(2).stderr
	require.Contains(t, refusal, "E2E_KEY")
	require.Contains(t, refusal, "pass_env")
	require.NotContains(t, refusal, fakeKey)
}
