//go:build real

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const composeVersion = "5.5.1"

// harborCases change the example, and give the reward that nightlab and Harbor must both find.
var harborCases = map[string]struct {
	agent  string
	change func(*project)
	reward float64
}{
	"oracle": {"oracle", func(*project) {}, 1},
	"nop":    {"nop", func(*project) {}, 0},
	"partial": {"oracle", func(p *project) {
		p.edit("task/steps/publish/solution/solve.sh", "*.txt", "library.txt")
		p.edit("task/steps/publish/tests/test.sh", "# Each", "echo 0 >/logs/verifier/reward.txt\n# Each")
		p.edit("task/steps/serve/solution/solve.sh", "httpd", "false")
	}, (1 + 0.5 + 0) / 3},
	"gated": {"oracle", func(p *project) {
		p.edit("task/task.toml", "[task]", "multi_step_reward_strategy = \"final\"\n[task]")
		p.edit("task/steps/publish/solution/solve.sh", "cp ", "ls ")
	}, 0},
}

// harborProject holds the example in task/, on an image that needs no registry.
func harborProject(t *testing.T) *project {
	t.Helper()
	image := os.Getenv("NIGHTLAB_TEST_BUSYBOX_IMAGE")
	require.NotEmpty(t, image, "run this under scripts/with-docker")
	p := newProject(t, nil)
	p.env = append(p.env, "DOCKER_HOST="+os.Getenv("DOCKER_HOST"), "NIGHTLAB_RELAY_IMAGE="+os.Getenv("NIGHTLAB_RELAY_IMAGE"))
	require.NoError(t, os.CopyFS(p.path("task"), os.DirFS("../examples/harbor-task")))
	p.edit("task/environment/Dockerfile", "bash:5", image)
	return p
}

func (p *project) onlyScore() float64 {
	p.t.Helper()
	all := p.trials()
	require.Len(p.t, all, 1)
	require.NotNil(p.t, all[0].Score)
	return *all[0].Score
}

func TestAHarborTaskEarnsItsRewards(t *testing.T) {
	for name, c := range harborCases {
		t.Run(name, func(t *testing.T) {
			p := harborProject(t)
			c.change(p)
			p.write(files{"experiment.yaml": "arms: {control: {}}\ntasks: [task]\nattempts: 1\nagent: " + c.agent})
			p.run(0, "--no-check") // which would refuse a solution that falls short
			require.InDelta(t, c.reward, p.onlyScore(), 1e-9)
		})
	}
}

func TestAHarborTaskHidesItsTestsFromAModel(t *testing.T) {
	p := harborProject(t)
	p.write(files{
		"experiment.yaml": "arms: {control: {}}\ntasks: [task]\nattempts: 1\nmodel: {url: '{{url}}', id: scripted, key_env: E2E_KEY}",
		"model.yaml": `
behaviours:
  - {when: {ticket: heading}, steps: [bash: "echo '<h1>Noticeboard</h1>' >site/index.html"]}
  - {when: {ticket: Publish}, steps: [bash: "cp -r inbox site/notices; find /tests /solution /logs -type f 2>/dev/null; id -un"]}
  - steps: [bash: "httpd -f -p 127.0.0.1:$PORT -h site & sleep 1"]`,
	})
	p.run(0)
	require.Equal(t, 1.0, p.onlyScore())
	require.Equal(t, []string{"clerk"}, outputs(p.show("experiment/noticeboard/control/1").Tickets[1]))
}

func TestAHarborTaskWithOneStepHasItsEntrypointAndUsers(t *testing.T) {
	p := harborProject(t)
	p.remove("task/steps")
	p.edit("task/environment/Dockerfile", "WORKDIR", `ENTRYPOINT ["sh", "-c", "httpd -p 127.0.0.1:8138; exec \"$@\"", "start"]`+"\nWORKDIR")
	p.env = append(p.env, "E2E_WORD=passed")
	p.write(files{
		"experiment.yaml": "arms: {control: {}}\ntasks: [task]\nattempts: 1\nagent: oracle\npass_env: [E2E_WORD]",
		"task/task.toml": `
agent.user = "clerk"
environment.network_mode = "no-network"
environment.healthcheck = { command = "nc -w 1 127.0.0.1 8138 </dev/null", interval_sec = 1 }
verifier.env = { WORD = "${E2E_WORD}", KEY = "${E2E_KEY:-withheld}" }
verifier.collect = [{ command = "cp who /logs/artifacts; false" }]`,
		"task/instruction.md":    "Say who you are.",
		"task/solution/solve.sh": "test -e /tests/test.sh || id -un >who",
		"task/tests/test.sh": `
[ "$(cat /logs/artifacts/who) $(id -un) $WORD $KEY" = "clerk root passed withheld" ]
echo $((!$?)) >/logs/verifier/reward.txt
sleep 999 &
exit 3`,
	})
	p.run(0)
	require.Equal(t, 1.0, p.onlyScore())
}

func TestHarborItselfGivesTheSameRewards(t *testing.T) {
	python, err := exec.CommandContext(t.Context(), "../scripts/install-harbor").Output()
	require.NoError(t, err)
	harbor, compose := filepath.Join(filepath.Dir(strings.TrimSpace(string(python))), "harbor"), installCompose(t)
	for name, c := range harborCases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harborProject(t)
			c.change(p)
			p.write(files{"closed.yaml": "services: {main: {network_mode: none}}"})
			require.NoError(t, os.MkdirAll(p.path(".docker/cli-plugins"), 0o755))
			require.NoError(t, os.Symlink(compose, p.path(".docker/cli-plugins/docker-compose")))

			command := exec.CommandContext(t.Context(), harbor, "trial", "start", "--path", "task", "--agent", c.agent,
				"--trials-dir", "trials", "--extra-docker-compose", "closed.yaml")
			command.Dir, command.Env = p.dir, []string{
				"HOME=" + p.dir, "PATH=" + os.Getenv("PATH"), "DOCKER_HOST=" + os.Getenv("DOCKER_HOST"),
				"DOCKER_BUILDKIT=0", "HARBOR_TELEMETRY=0", "LITELLM_LOCAL_MODEL_COST_MAP=True",
			}
			said, err := command.CombinedOutput()
			require.NoError(t, err, "%s", said)
			rewards := p.harborRewards()
			require.Contains(t, rewards, "reward", "%s", said)
			require.InDelta(t, c.reward, rewards["reward"], 1e-9)
		})
	}
}

func installCompose(t *testing.T) string {
	program, err := exec.CommandContext(t.Context(), "../scripts/install-program", "docker-compose", composeVersion).Output()
	require.NoError(t, err)
	return strings.TrimSpace(string(program))
}

func (p *project) harborRewards() map[string]float64 {
	paths := p.glob("trials/*/result.json")
	require.Len(p.t, paths, 1)
	text, err := os.ReadFile(paths[0])
	require.NoError(p.t, err)
	var result struct {
		Verifier struct{ Rewards map[string]float64 } `json:"verifier_result"`
	}
	require.NoError(p.t, json.Unmarshal(text, &result))
	return result.Verifier.Rewards
}

func TestAnInheritedOrPrebuiltEntrypointRuns(t *testing.T) {
	p := harborProject(t)
	p.edit("task/environment/Dockerfile", "WORKDIR", `ENTRYPOINT ["sh", "-c", "touch /tmp/entered; exec \"$@\"", "start"]`+"\nWORKDIR")
	const image = "nightlab-test:entrypoint"
	engineSays(t, "build", "-t", image, p.path("task/environment"))
	t.Cleanup(func() { _ = exec.Command("docker", "rmi", image).Run() })
	for _, setting := range []string{"", `environment.docker_image = "` + image + `"`} {
		p := harborProject(t)
		p.remove("task/steps")
		p.write(files{
			"experiment.yaml":             "arms: {control: {}}\ntasks: [task]\nattempts: 1\nagent: nop",
			"task/environment/Dockerfile": "FROM " + image,
			"task/task.toml":              "environment.network_mode = 'no-network'\n" + setting + "\n[[steps]]\nname = 'a'\n[[steps]]\nname = 'b'",
			"task/steps/a/instruction.md": "Wait.",
			"task/steps/b/instruction.md": "Wait in an image that was saved.",
			"task/tests/test.sh":          "test -e /tmp/entered; echo $((!$?)) >/logs/verifier/reward.txt",
		})
		p.run(0, "--no-check")
		require.Equal(t, 1.0, p.onlyScore())
	}
}

func TestASlowBuildIsRefused(t *testing.T) {
	p := harborProject(t)
	p.edit("task/environment/Dockerfile", "WORKDIR", "RUN sleep 600\nWORKDIR")
	p.edit("task/task.toml", "[environment]", "[environment]\nbuild_timeout_sec = 2")
	require.Contains(t, p.nightlab("check", "task", "--agent", "nop").exits(1).stdout, "it was not built or pulled in 2s")
}
