package harbor

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/hostlist"
)

// files maps names to text. "-" leaves a file out, and "-> PATH" makes a link.
type files map[string]string

func writeTask(t testing.TB, changed files) string {
	t.Helper()
	all := files{"task.toml": "", "instruction.md": "Work.\n", "environment/Dockerfile": "FROM bash:5\n", "tests/test.sh": "true\n"}
	maps.Copy(all, changed)
	dir := filepath.Join(t.TempDir(), "sample")
	for name, text := range all {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			require.NoError(t, os.Symlink(target, path))
		} else if text != "-" {
			require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
		}
	}
	return dir
}

func read(t *testing.T, changed files) *tasks.File {
	t.Helper()
	file, err := Format{}.Read(writeTask(t, changed), "")
	require.NoError(t, err)
	return file
}

func placed(file *tasks.File, step tasks.Step) (lines []string) {
	for _, placement := range step.Files {
		lines = append(lines, strings.TrimPrefix(placement.From, file.Dir+"/")+" "+placement.At)
	}
	return lines
}

func TestTheExample(t *testing.T) {
	file, err := Format{}.Read("../../../examples/harbor-task", "")
	require.NoError(t, err)
	require.Empty(t, file.Warnings)
	task := file.Task
	require.Equal(t, []string{"nightlab", "noticeboard"}, []string{task.Suite, task.Name})
	require.Equal(t, []string{"multi-step", "shell", "web"}, task.Tags)
	require.Equal(t, tasks.Container{Dockerfile: "Dockerfile", User: "clerk", Limits: tasks.Limits{CPUs: 1, Memory: 256 << 20}, BuildTimeout: 10 * time.Minute}, task.Container)
	require.Equal(t, tasks.Mean, task.Scoring)
	require.Len(t, task.Tickets, 3)

	page, publish := task.Tickets[0], task.Tickets[1]
	require.True(t, strings.HasPrefix(page.Prompt, "Write"))
	require.Equal(t, map[string]float64{"reward": 1}, page.Verifier.Gate.AtLeast)
	require.Equal(t, map[string]float64{"published": 1}, publish.Verifier.Gate.AtLeast)
	require.Equal(t, []string{"tests /tests", "steps/publish/tests /tests", "steps/publish/tests/test.sh /tests/test.sh"}, placed(file, publish.Verifier.Step))
	require.Equal(t, []string{"steps/publish/workdir ."}, placed(file, publish.Prepare[1]))
	require.Equal(t, []tasks.Variable{
		{Name: "NOTICES", Value: "library market"}, {Name: "TITLE", Host: "NOTICEBOARD_TITLE", Value: "Noticeboard", Optional: true},
	}, publish.Verifier.Env)
	require.Equal(t, []string{"/logs/verifier/reward.json", "/logs/verifier/reward.txt"}, publish.Verifier.Rewards)
	require.True(t, publish.IsLive())
}

func TestDefaults(t *testing.T) {
	task := read(t, nil).Task
	require.Equal(t, "sample", task.Name)
	require.Equal(t, tasks.Network{Agent: hostlist.List{"all"}, Checks: hostlist.List{"all"}}, task.Network)
	require.Zero(t, task.Budget)
	require.Nil(t, task.Tickets[0].Solve)
	require.Equal(t, 10*time.Minute, task.Tickets[0].Verifier.Timeout)
	require.Equal(t, tasks.ImageUser, task.Tickets[0].Verifier.User)
}

func TestStepsInheritAllButTheVerifiersTime(t *testing.T) {
	file := read(t, files{
		"steps/a/instruction.md": "A", "steps/b/instruction.md": "B", "solution/solve.sh": "", "steps/b/solution/solve.sh": "",
		"task.toml": `multi_step_reward_strategy = "final"
agent = { timeout_sec = 90.5, user = 1000 }
verifier = { timeout_sec = 5, user = "judge", network_mode = "no-network", env = { A = "a${B}c", K = "${KEY}" } }
environment = { network_mode = "allowlist", allowed_hosts = [" Example.COM. ", "10.0.0.0/8"], allow_internet = true }
[[steps]]
name = "a"
[[steps]]
name = "b"
agent = { timeout_sec = "7", user = "root", network_mode = "public" }
verifier.env.K = "${KEY:-}"`,
	})
	a, b := file.Task.At(1), file.Task.At(2)
	require.Equal(t, tasks.Final, a.Scoring)
	require.Equal(t, []time.Duration{90500 * time.Millisecond, 7 * time.Second}, []time.Duration{a.Budget.TicketTime, b.Budget.TicketTime})
	require.Equal(t, []string{"1000", "root"}, []string{a.Container.User, b.Container.User})
	require.Equal(t, tasks.Network{Agent: hostlist.List{"10.0.0.0/8", "example.com"}}, a.Network)
	require.Equal(t, tasks.Network{Agent: hostlist.List{"all"}}, b.Network)

	first, second := a.Tickets[0], a.Tickets[1]
	require.Equal(t, 10*time.Minute, first.Verifier.Timeout)
	require.Equal(t, "judge", second.Verifier.User)
	require.Equal(t, []tasks.Variable{{Name: "A", Value: "a${B}c"}, {Name: "K", Host: "KEY"}}, first.Verifier.Env)
	require.Equal(t, tasks.Variable{Name: "K", Host: "KEY", Optional: true}, second.Verifier.Env[1])
	require.Equal(t, "solution /solution", placed(file, *first.Solve)[0])
	require.Equal(t, "steps/b/solution /solution", placed(file, *second.Solve)[0])
}

func TestOlderKeys(t *testing.T) {
	for written, want := range map[string]int64{"2G": 2048, "1.5g": 1536, "512M": 512, "33000K": 32} {
		task := read(t, files{"task.toml": fmt.Sprintf("[environment]\nmemory = %q\nallow_internet = false", written)}).Task
		require.Equal(t, want<<20, task.Container.Limits.Memory, written)
		require.Equal(t, tasks.Network{Agent: hostlist.List{}, Checks: hostlist.List{}}, task.Network)
	}
}

func TestAPrebuiltImageWins(t *testing.T) {
	prebuilt := files{"task.toml": `environment.docker_image = "ruby:3.4"`, "environment/data.csv": ""}
	task := read(t, prebuilt).Task
	require.Equal(t, tasks.Container{Image: "ruby:3.4", BuildTimeout: 10 * time.Minute}, task.Container)
	require.Empty(t, task.Prepare)

	prebuilt["environment/Dockerfile"] = "-"
	file := read(t, prebuilt)
	require.Equal(t, []string{"environment ."}, placed(file, file.Task.Prepare[0]))
}

func TestALinkInsideTheTaskIsFollowed(t *testing.T) {
	file := read(t, files{"tests/data": "-> ../environment", "tests/again.sh": "-> test.sh"})
	require.Equal(t, []string{"tests /tests", "environment /tests/data", "tests/test.sh /tests/test.sh"}, placed(file, file.Task.Tickets[0].Verifier.Step))
}

func TestMistakesAndRefusals(t *testing.T) {
	toml := func(text string) files { return files{"task.toml": text} }
	for want, changed := range map[string]files{
		"task.toml:3: this is not valid TOML":                      toml("[task]\n\nauthors = [{someone}]"),
		"task.toml:2: this is not valid TOML":                      toml("source = 'a'\nsource = 'b'"),
		"task.toml:1: this is not valid TOML":                      toml("a = " + strings.Repeat("[", 200_000)),
		":1: this key, with the tables":                            toml(strings.Repeat("a.", 400_000) + "a = 1"),
		":2: this key, with the tables":                            toml("\na = " + strings.Repeat("[", 5000) + strings.Repeat("]", 5000)),
		":1: the file has over 20000 keys":                         toml("a = [" + strings.Repeat("1,", 20_000) + "]"),
		"the line has a non-breaking space":                        toml("source =\u00a0'a'"),
		":2: environment.os asks for Windows":                      {"task.toml": "[environment]\nos = 'Windows'", "tests/test.sh": "-"},
		":2: environment.gpus asks for a GPU":                      toml("[environment]\ngpus = 1"),
		":1: environment.tpu asks for a TPU":                       toml("[environment.tpu]\ntype = 'v4'"),
		":1: environment.mcp_servers asks for MCP":                 toml("[[environment.mcp_servers]]\nname = 'a'"),
		"skills_dir asks for skills":                               toml("environment.skills_dir = '/skills'"),
		":1: verifier.environment asks for a separate":             toml("[verifier.environment]"),
		":5: steps.verifier.environment_mode asks":                 {"task.toml": "[[steps]]\nname = 'a'\n[[steps]]\nname = 'b'\nverifier.environment_mode = 'separate'", "steps/a/instruction.md": "A"},
		`:3: verifier.collect.service asks for the Compose`:        toml("[[verifier.collect]]\ncommand = 'true'\nservice = 'db'"),
		`environment.memory cannot be "2GB"`:                       toml("environment.memory = '2GB'"),
		"memory disagrees":                                         toml("environment = { memory = '2G', memory_mb = 2000 }"),
		"agent.timeout_sec must be a number":                       toml("agent.timeout_sec = nan"),
		"agent must be a table":                                    toml("agent = 3"),
		"verifier.env.N must be text":                              toml("verifier.env.N = 3"),
		`did you mean "no-network"?`:                               toml("agent.network_mode = 'no_network'"),
		"allowed_hosts needs network_mode":                         toml("agent.allowed_hosts = ['example.com']"),
		`cannot hold "example.com:22"`:                             toml("agent = { network_mode = 'allowlist', allowed_hosts = ['example.com:22'] }"),
		`cannot hold "*"`:                                          toml("agent = { network_mode = 'allowlist', allowed_hosts = ['*'] }"),
		":2: environment.healthcheck.command is missing":           toml("\n[environment.healthcheck]\nretries = 1"),
		":2: steps.name is missing":                                toml("\nsteps = [{}]"),
		`steps.name cannot be "../a"`:                              toml("steps = [{ name = '../a' }]"),
		`:3: steps.name "É" is taken`:                              toml("steps = [\n{ name = 'e\u0301' },\n{ name = 'É' }]"),
		"steps/a/instruction.md: the task needs this file":         toml("steps = [{ name = 'a' }]"),
		"tests/test.sh: the task needs this file":                  {"tests/test.sh": "-"},
		"tests/test.sh:1: a script cannot run with Windows":        {"tests/test.sh": "#!/bin/bash\r\n"},
		"instruction.md: there is no instruction":                  {"instruction.md": "# canary\n\n"},
		"there is no environment/Dockerfile":                       {"environment/Dockerfile": "-"},
		"tests/up: this link leads out":                            {"tests/up": "-> ../.."},
		"go round in a circle":                                     {"tests/self": "-> ."},
		"does not support .harborignore":                           {"tests/.harborignore": "*.pyc"},
		"does not support other services (db)":                     {"environment/docker-compose.yaml": "services:\n  main: {}\n  db: {image: postgres}"},
		"does not support its settings for main (privileged, tty)": {"environment/docker-compose.yaml": "services: {main: {privileged: true, tty: true}}"},
	} {
		_, err := Format{}.Read(writeTask(t, changed), "")
		require.ErrorContains(t, err, want)
		require.ErrorAs(t, err, new(*configfile.Error))
	}
}

func TestUnknownKeysAreWarnedOf(t *testing.T) {
	warnings := read(t, files{"task.toml": "[metadata]\nanything = 1\n[agent]\ntimeout_secs = 3\n[solution]\nparser = 'a'"}).Warnings
	require.Len(t, warnings, 2)
	require.Contains(t, warnings[0], `task.toml:4: unknown key "agent.timeout_secs" has no effect; did you mean "timeout_sec"?`)
	require.Contains(t, warnings[1], `task.toml:6: unknown key "solution.parser"`)
}

func TestWindowsTextReadsTheSame(t *testing.T) {
	task := read(t, files{
		"task.toml":      "\ufeff[agent]\r\nuser = 'dev'\r\n",
		"instruction.md": "\ufeff <!-- A CANARY -->\r\n# canary 1\r\n \r\n  Work.\r\n# canary\r\n",
	}).Task
	require.Equal(t, "dev", task.Container.User)
	require.Equal(t, "  Work.\n# canary\n", task.Tickets[0].Prompt)
}

func TestTheBuildHasATimeLimitAndStorageAWarning(t *testing.T) {
	file := read(t, files{"task.toml": "[environment]\nbuild_timeout_sec = 1.5\nstorage_mb = 10240\nstorage = '10G'"})
	require.Equal(t, 1500*time.Millisecond, file.Task.Container.BuildTimeout)
	require.Len(t, file.Warnings, 2)
	require.Contains(t, file.Warnings[0], "task.toml:3: storage_mb has no effect")
	require.Contains(t, file.Warnings[1], "task.toml:4: storage has no effect")
}

func TestAHealthCheckUsesItsRetries(t *testing.T) {
	if _, err := exec.LookPath("timeout"); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	passes := func(check health, mustPass bool) bool {
		check.command, check.timeout = `echo 'try' >>tries; test "$(wc -l <tries)" -ge 3`, 30
		command := exec.CommandContext(t.Context(), "bash", "-c", check.steps("", mustPass)[0].Run)
		command.Dir = t.TempDir()
		return command.Run() == nil
	}
	require.True(t, passes(health{retries: 3}, true))
	require.False(t, passes(health{retries: 2}, true))
	require.True(t, passes(health{retries: 2}, false))
	require.True(t, passes(health{retries: 1, startPeriod: 60}, true))
}
