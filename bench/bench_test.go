//go:build linux

package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// need skips a test for want of a cgroup, a sandbox or a program, except in CI.
func need(t *testing.T, missing error) {
	t.Helper()
	if missing != nil && os.Getenv("CI") != "true" {
		t.Skip(missing)
	}
	require.NoError(t, missing)
}

func testContender(t *testing.T, c contender) *readyContender {
	t.Helper()
	c.name = "tested"
	e, err := setUp(c, installation{}, t.TempDir())
	need(t, err)
	t.Cleanup(func() { require.NoError(t, e.tearDown()) })
	return e
}

// spin leaves a loop running, and returns once the kernel has charged it half a second.
const spin = `while :; do :; done >/dev/null 2>&1 &
until read -ra stat </proc/$!/stat; ((stat[13] + stat[14] >= 50)); do sleep 0.2; done`

const sandboxVariable = "NIGHTLAB_BENCH_TEST_SANDBOX"

func TestASandboxedLoopIsCounted(t *testing.T) {
	if os.Getenv(sandboxVariable) != "" {
		spinInSandbox(t)
		return
	}
	_, err := sandbox.Native()
	need(t, err)
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.Command(self, "-test.run", "^"+t.Name()+"$")
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), sandboxVariable+"=1")
	used, err := testContender(t, contender{}).meter.run(t.Context(), cmd)
	require.NoError(t, err)
	require.GreaterOrEqual(t, used.cpu, 500*time.Millisecond)
	t.Logf("the cgroup counted %s, and wait4 %s", used.cpu, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
}

func spinInSandbox(t *testing.T) {
	backend, err := sandbox.Native()
	require.NoError(t, err)
	disk := sandbox.Disk{Workspace: sandbox.Folder{Dir: t.TempDir()}, Home: sandbox.Folder{Dir: t.TempDir()}, Tmp: t.TempDir()}
	box, err := backend.Start(t.Context(), sandbox.Spec{Disk: disk})
	require.NoError(t, err)
	result, err := box.Run(t.Context(), sandbox.Command{Script: spin})
	require.NoError(t, err)
	require.Zero(t, result.ExitCode, result.Output)
	require.NoError(t, box.Close())
}

func TestAnOrphanIsCountedAndEnded(t *testing.T) {
	e := testContender(t, contender{})
	cmd := exec.Command("bash", "-c", `printf -v held %8000000s; (`+spin+`); sleep 0.5; :`)
	cmd.Dir = t.TempDir()
	used, err := e.meter.run(t.Context(), cmd)
	require.NoError(t, err)
	require.GreaterOrEqual(t, used.cpu, 500*time.Millisecond)
	require.Greater(t, used.peakBytes, uint64(8*megabyte))
	left, err := e.meter.own.words("cgroup.procs")
	require.NoError(t, err)
	require.Empty(t, left)
}

// caller makes that many model calls, always from the start, and claims that many passes.
func caller(calls, passes string) contender {
	return contender{passed: countPassed, prepare: func(r run) ([]string, error) {
		script := `for n in $(seq $1); do curl -fsd '{"messages": []}' $0/chat/completions || exit; done; seq $2 > passed`
		return []string{"sh", "-c", script, r.modelURL, calls, passes}, nil
	}}
}

func TestARunIsVerified(t *testing.T) {
	_, missing := exec.LookPath("curl")
	need(t, missing)
	w := work{trials: 2, turns: 2, atOnce: 1}
	for problem, c := range map[string]contender{
		"saw 5 calls, and the work needs 6": caller("5", "2"),
		"saw 7 calls, and the work needs 6": caller("7", "2"),
		"1 of 2 trials passed":              caller("6", "1"),
	} {
		_, err := testContender(t, c).perform(t.Context(), w, 0)
		require.ErrorContains(t, err, problem)
	}
	for _, killAt := range []int{0, 4} {
		o, err := testContender(t, caller("6", "2")).perform(t.Context(), w, killAt)
		require.NoError(t, err)
		require.Equal(t, killAt, o.repeated)
	}
	_, err := testContender(t, caller("6", "2")).perform(t.Context(), w, 7)
	require.ErrorContains(t, err, "ended before call 7")
}

func TestTheFloorDoesTheWork(t *testing.T) {
	_, err := testContender(t, contender{noModel: true, prepare: prepareShell, passed: countPassed}).perform(t.Context(), batch(3), 0)
	require.NoError(t, err)
}

func TestTheTableJudgesMediansAgainstTheBestPeer(t *testing.T) {
	all := results{
		{"batch", "cpu", nightlab}: {9, 4, 5}, {"batch", "cpu", mini}: {10}, {"batch", "cpu", inspect}: {2000}, {"batch", "cpu", shell}: {1},
		{"batch", "wall", nightlab}: {5, 7}, {"batch", "wall", mini}: {30}, {"batch", "wall", inspect}: {10},
		{"long", "cpu", nightlab}:      {1},
		{"kill", "calls", nightlab}:    {2},
		{"workspace", "new", nightlab}: {50}, {"workspace", "new", shell}: {1000},
	}
	var lines []string
	for _, cells := range all.table(rows(100), []string{nightlab, mini, inspect, shell}).Rows {
		lines = append(lines, strings.Join(cells[1:], "|"))
	}
	require.Equal(t, []string{
		"5 (4–9)|10|2000|1|0.5|ratio ≤ 0.5: met",
		"6 (5–7)|30|10||0.6|ratio ≤ 0.5: missed",
		"1|||||",
		"2|||||≤ 1: missed",
		"50|||1000|0.05|ratio ≤ 0.1: met",
	}, lines)
}

func TestFlagsChooseRowsAndContenders(t *testing.T) {
	o, err := parse([]string{"--rows", "workspace"})
	require.NoError(t, err)
	require.Equal(t, []string{nightlab, shell}, lists.Map(o.contenders, func(c contender) string { return c.name }))
	_, err = parse([]string{"--contenders", "mini"})
	require.ErrorContains(t, err, `"mini" is not one of nightlab, mini-swe-agent`)
}
