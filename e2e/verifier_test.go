package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const onHost = `
name: v
attempts: 1
tasks: [tasks/*]
model: {url: "{{url}}", id: scripted, key_env: E2E_KEY, price: {input: 0, output: 1000}}
sandbox: {kind: native, read_only: ["{{gates}}"]}
arms: {control: {}}
`

const anImage = "[environment]\ndocker_image = \"unused\"\n"

// rewarding is a verifier whose reward is what the command prints.
func rewarding(command string) string {
	return "#!/bin/bash\necho verifying\n{ " + command + "; } >/logs/verifier/reward.txt\n"
}

func TestABadRewardIsAGraderErrorWithItsOutput(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml": onHost, "model.yaml": "behaviours: [{steps: [say: Done.]}]",
		"tasks/nan/task.toml": anImage, "tasks/nan/instruction.md": "Go.", "tasks/nan/tests/test.sh": rewarding("echo NaN"),
		"tasks/none/task.toml": anImage, "tasks/none/instruction.md": "Go.", "tasks/none/tests/test.sh": "#!/bin/bash\necho verifying\n",
	})
	p.golden("run", p.run(2).failure())
	p.run(3, "--no-check")
	require.Len(t, p.trials(), 2)
	for _, trial := range p.trials() {
		require.Nil(t, trial.Score)
		p.golden(trial.ID, trial.Cause)
	}
}

func TestTicketsWithVerifiersAreGatedAndKeptApart(t *testing.T) {
	t.Parallel()
	content := files{
		"experiment.yaml": onHost,
		"tasks/t/task.toml": anImage + `
[[steps]]
name = "s1"
[[steps]]
name = "s2"
min_reward = 0.6
[[steps]]
name = "s3"`,
		"tasks/t/steps/s2/workdir/given.txt": "given",
		"tasks/t/tests/test.sh":              rewarding("touch marker ~/marker /tmp/marker; cat score || echo 0"),
		"model.yaml": `
behaviours:
  - {when: {ticket: Step 1}, steps: [bash: "echo 1 >score; pwd"]}
  - steps: [bash: "echo 0.5 >score; ls -A /tests; ls marker ~/marker /tmp/marker 2>/dev/null; cat given.txt"]`,
	}
	for step := range 3 {
		number := strconv.Itoa(step + 1)
		content["tasks/t/steps/s"+number+"/instruction.md"] = "Step " + number
	}
	p := newProject(t, content)
	p.run(0)
	trial := p.trials()[0]
	require.Equal(t, []float64{0.75, 0.5}, []float64{*trial.Score, *trial.WithUnreached})
	shown := p.show(trial.ID)
	require.Equal(t, []string{"/app"}, outputs(shown.Tickets[0]))
	require.Equal(t, []string{"given"}, outputs(shown.Tickets[1]))
	require.Equal(t, 1, shown.Tickets[1].Graded.Diff.Files)
	require.Equal(t, "0.5\n", p.nightlab("shell", trial.ID, "--", "cat", "/app/score").exits(0).stdout)

	p.edit("tasks/t/task.toml", "[environment]", "multi_step_reward_strategy = \"final\"\n[environment]")
	p.nightlab("regrade", "v").exits(0)
	require.Equal(t, 0.5, *p.trials()[0].Score)
	p.edit("tasks/t/tests/test.sh", "verifying", "edited")
	p.golden("regrade", p.nightlab("regrade", "v").exits(2).failure())
}

func TestAFailedTicketSetupKeepsEarlierRewards(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"experiment.yaml": onHost, "model.yaml": "behaviours: [{steps: [bash: echo 1 >score]}]",
		"tasks/t/task.toml":              anImage + "[[steps]]\nname = \"a\"\n[[steps]]\nname = \"b\"\n",
		"tasks/t/steps/a/instruction.md": "A", "tasks/t/steps/b/instruction.md": "B",
		"tasks/t/steps/b/workdir/setup.sh": "cat absent",
		"tasks/t/tests/test.sh":            rewarding("cat score || echo 0"),
	})
	p.run(0)
	trial := p.trials()[0]
	require.Equal(t, []float64{1, 0.5}, []float64{*trial.Score, *trial.WithUnreached})
	require.Contains(t, p.nightlab("show", trial.ID).exits(0).stdout, "absent")
}

func TestAKillCostsALiveTicketNoServer(t *testing.T) {
	t.Parallel()
	for name, at := range map[string][2]string{"in the agent": {"{{gate}} held", "true"}, "in the verifier": {"true", "{{gate}} held"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newProject(t, files{
				"experiment.yaml":   onHost + "snapshots: every_edit",
				"model.yaml":        `behaviours: [{steps: [bash: "sleep 999 >/dev/null 2>&1 & echo $! >pid", bash: "` + at[0] + `"]}]`,
				"tasks/t/task.toml": anImage, "tasks/t/instruction.md": "Serve.",
				"tasks/t/tests/test.sh": rewarding(at[1] + ` >&2; grep -q sleep "/proc/$(cat pid)/cmdline" && echo 1 || echo 0`),
			})
			held := p.shut("held")
			running := p.start("--no-check")
			held.await(running)
			running.stop(syscall.SIGKILL)
			held.open()
			p.run(0, "--no-check")
			require.Equal(t, map[string]float64{"t/control/1": 1}, p.trials().scores())
		})
	}
}

func TestAFolderRunsWithOnlyTheVariablesItIsGiven(t *testing.T) {
	t.Parallel()
	p := newProject(t, files{
		"tasks/t/task.toml":         anImage + "[verifier.env]\nKEY = \"${E2E_KEY}\"\nWHERE = \"${HOME:-nowhere}\"\n",
		"tasks/t/instruction.md":    "Go.",
		"tasks/t/solution/solve.sh": "#!/bin/bash\ntouch done\n",
		"tasks/t/tests/test.sh":     rewarding(`echo "key $KEY" >&2; [[ -f done && $KEY = sk-* && $WHERE = nowhere ]] && echo 1 || echo 0`),
	})
	args := []string{"run", "tasks", "--agent", "oracle", "--sandbox", "native", "--attempts", "2"}
	p.golden("run", p.nightlab(args...).exits(2).failure())
	args = append(args, "--pass-env", "E2E_KEY")
	p.nightlab(args...).exits(0)
	first := p.trials()
	require.Equal(t, map[string]float64{"t/oracle/1": 1, "t/oracle/2": 1}, first.scores())
	p.nightlab(args...).exits(0)
	require.Equal(t, first, p.trials())
	require.Contains(t, p.show("tasks-oracle/t/oracle/1").Tickets[0].Graded.Checks[0].Output, "key [$E2E_KEY]")
	require.NoError(t, filepath.WalkDir(p.path(".nightlab"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		require.NotContains(t, string(content), fakeKey, path)
		return err
	}))
}
