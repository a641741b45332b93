package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// limitedProject has a task for each name, which passes once the agent has made the file ok.
func limitedProject(t *testing.T, limits, behaviours string, tasks ...string) *project {
	content := files{
		"experiment.yaml": "{{common}}\nattempts: 1\nconcurrency: 8\narms: {control: {}}",
		"model.yaml":      "behaviours:" + behaviours + "\n  - steps: [{bash: touch ok}]",
	}
	for _, name := range tasks {
		content["tasks/"+name+"/task.yaml"] = "tickets: [{prompt: " + name + ", checks: [{name: ok, run: test -f ok}]}]"
	}
	p := newProject(t, content)
	p.edit("experiment.yaml", "sandbox: {", "sandbox: {limits: {"+limits+"}, ")
	return p
}

// Each command stops growing by itself, and then waits to be stopped.
const overrunning = `
  - when: {ticket: disk}
    steps: [{bash: "head -c 24M /dev/urandom >/tmp/log; sleep 999"}, {bash: rm /tmp/log && touch ok}]
  - when: {ticket: files}
    steps: [{bash: "mkdir many; touch many/{1..900}; sleep 999"}, {bash: rm -r many && touch ok}]
  - when: {ticket: memory}
    steps: [{bash: "printf -v held %80000000s; sleep 999; true"}, {bash: touch ok}]
  - when: {ticket: processes}
    steps: [{bash: "for i in {1..40}; do sleep 999 & done; wait"}, {bash: touch ok}]
  - when: {ticket: background}
    steps:
      - bash: mkfifo /tmp/alive; (exec 9>/tmp/alive; printf -v held %80000000s; sleep 999; true) &
      - bash: cat /tmp/alive; touch ok`

func TestAnAgentThatPassesALimitIsToldAndGoesOn(t *testing.T) {
	t.Parallel()
	told := map[string]string{
		"disk": "the disk limit of 16 MiB", "files": "the limit of 300 files",
		"memory": "the memory limit of 64 MiB", "processes": "the limit of 30 processes",
	}
	p := limitedProject(t, "disk: 16MB, files: 300, memory: 64MB, processes: 30", overrunning,
		"disk", "files", "memory", "processes", "background", "neighbour")
	p.run(0, "--no-check")

	scores := p.trials().scores()
	require.Len(t, scores, 6)
	for trial, score := range scores {
		require.Equal(t, 1.0, score, trial)
	}
	seen := func(task string) []string { return outputs(p.show("experiment/" + task + "/control/1").Tickets[0]) }
	for task, limit := range told {
		require.Contains(t, seen(task)[0], limit)
	}
	require.Contains(t, seen("background")[1], told["memory"])
	require.Equal(t, []string{"[no output]"}, seen("neighbour"))
}

// runOnSmallDisk keeps the lab on a private disk of 300 MiB, of which something else has taken the given size.
func runOnSmallDisk(p *project, taken string) (all trials) {
	p.t.Helper()
	if exec.Command("unshare", "-Urm", "true").Run() != nil {
		p.t.Skip("needs unshare")
	}
	const script = `mkdir disk && mount -t tmpfs -o size=300m small disk && head -c "$2" /dev/zero >disk/other || exit
"$1" run experiment.yaml --lab disk/lab --no-check >&2
"$1" trials --lab disk/lab --format json`
	listed := p.launch("unshare", "-Urm", "bash", "-c", script, "bash", binary, taken).exits(0)
	require.NoError(p.t, json.Unmarshal([]byte(listed.stdout), &all))
	return all
}

func TestARunawayOnASmallDiskIsScored(t *testing.T) {
	t.Parallel()
	p := limitedProject(t, "", "\n  - {when: {ticket: runaway}, steps: [{bash: yes >/tmp/debug.log}]}", "runaway", "neighbour")
	require.Equal(t, map[string]float64{"runaway/control/1": 0, "neighbour/control/1": 1}, runOnSmallDisk(p, "0").scores())
}

func TestADiskThatSomethingElseFilledGivesNoZero(t *testing.T) {
	t.Parallel()
	p := limitedProject(t, "", "\n  - {when: {ticket: build}, steps: [{bash: 'head -c 40M /dev/zero >>/tmp/output; sleep 999'}]}", "build")
	require.Equal(t, map[string]float64{"build/control/1": noScore}, runOnSmallDisk(p, "200M").scores())
}

func TestLimitsHoldForAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	needBinary(t)
	if os.Geteuid() != 0 {
		t.Skip("the other tests of limits run as one")
	}
	const nobody = 65534
	dir, err := os.MkdirTemp("", "nightlab-e2e-")
	require.NoError(t, err)
	defer func() { require.NoError(t, os.RemoveAll(dir)) }()
	require.NoError(t, os.Chown(dir, nobody, nobody))
	require.NoError(t, os.Mkdir(filepath.Join(dir, "e2e"), 0o755))
	for name, source := range map[string]string{"test": "/proc/self/exe", "nightlab": binary} {
		program, err := os.ReadFile(source)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), program, 0o755))
	}

	tests := exec.CommandContext(t.Context(), filepath.Join(dir, "test"), "-test.v", "-test.run=PassesALimit|RunawayOnASmallDisk")
	tests.Dir = filepath.Join(dir, "e2e")
	tests.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + dir, "CI=" + os.Getenv("CI"), binaryVariable + "=" + filepath.Join(dir, "nightlab")}
	tests.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := tests.CombinedOutput()
	require.NoError(t, err, "%s", output)
	if strings.Contains(string(output), "--- SKIP") {
		t.Skipf("%s", output)
	}
}
