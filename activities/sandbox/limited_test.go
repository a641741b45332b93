package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/sandbox/limits"
)

// Every script here ends its growth by itself, at a few times its small limit.
// TestAsOrdinaryUser runs the tests again, as their names hold "Native".

const mib = 1 << 20

var overruns = map[string]struct {
	limits   limits.Limits
	script   string
	exceeded string
	cleanUp  string
}{
	"disk": {
		limits.Limits{Disk: 16 * mib}, "for f in a ~/b /tmp/c; do head -c 8M /dev/urandom >$f; done",
		"the disk limit of 16 MiB", "rm -f a ~/b /tmp/c",
	},
	"disk in a deleted file": {
		limits.Limits{Disk: 16 * mib}, "exec 5>log; rm log; head -c 24M /dev/urandom >&5",
		"the disk limit of 16 MiB", "true",
	},
	"file size": {
		limits.Limits{FileSize: 16 * mib}, "head -c 24M /dev/urandom >log",
		"the file size limit of 16 MiB", "rm log",
	},
	"files": {
		limits.Limits{Files: 200}, "mkdir many; touch many/{1..600}",
		"the limit of 200 files", "rm -r many",
	},
	"memory": {
		limits.Limits{Memory: 32 * mib}, "printf -v held %48000000s",
		"the memory limit of 32 MiB", "true",
	},
	"memory over several processes": {
		limits.Limits{Memory: 32 * mib}, "for i in {1..6}; do (printf -v held %8000000s; sleep 999; true) & done",
		"the memory limit of 32 MiB", "true",
	},
	"memory with /dev/shm": {
		limits.Limits{Memory: 32 * mib}, "head -c 15M /dev/zero >/dev/shm/a; printf -v held %20000000s",
		"the memory limit of 32 MiB", "rm -f /dev/shm/a",
	},
	"processes": {
		limits.Limits{Processes: 20}, "for i in {1..30}; do setsid sleep 999 & done",
		"the limit of 20 processes and threads", "true",
	},
}

func startLimited(t *testing.T, to limits.Limits) (Sandbox, Spec) {
	spec := newSpec(t)
	spec.Limits = to
	return start(t, nativeBackend(t), spec), spec
}

// startService leaves a quiet process in the background.
func startService(t *testing.T, box Sandbox, spec Spec) lifeline {
	service := newLifeline(t, spec, "service")
	sh(t, box, "exec 9>service; sleep 999 &")
	return service
}

// thenWait keeps a script's shell, and what it holds, until it is stopped.
func thenWait(script string) string { return script + "\nsleep 999; true" }

func TestNativeStopsACommandThatPassesALimit(t *testing.T) {
	for name, overrun := range overruns {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			box, spec := startLimited(t, overrun.limits)
			neighbour, neighbourSpec := startLimited(t, overrun.limits)
			service, neighbours := startService(t, box, spec), startService(t, neighbour, neighbourSpec)
			own := newLifeline(t, spec, "own")

			result := run(t, box, Command{Script: thenWait("exec 9>own; printf begun; " + overrun.script), Timeout: time.Minute})
			require.Equal(t, overrun.exceeded, result.Exceeded)
			require.Equal(t, 137, result.ExitCode)
			require.False(t, result.TimedOut)
			require.Regexp(t, `^begun\n\[.*`+overrun.exceeded+`.*\]\n$`, result.Output)
			require.False(t, own.held())

			require.Equal(t, Result{}, run(t, box, Command{Script: overrun.cleanUp}))
			require.Equal(t, Result{}, run(t, box, Command{Script: "echo work >file"}))
			require.Equal(t, Result{}, run(t, neighbour, Command{Script: "echo work >file"}))
			require.True(t, service.held())
			require.True(t, neighbours.held())
			require.Empty(t, box.(Limited).Notices())
		})
	}
}

func TestNativeStopsBackgroundProcessesThatPassALimit(t *testing.T) {
	for name, overrun := range overruns {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			box, spec := startLimited(t, overrun.limits)
			service, own := startService(t, box, spec), newLifeline(t, spec, "own")
			sh(t, box, "exec 9>own; (until [ -e go ]; do sleep 0.01; done; "+thenWait(overrun.script)+") &")
			plant(t, spec.Workspace.Dir, map[string]string{"go": ""})

			eventually(t, func() bool { return !own.held() })
			require.Equal(t, Result{}, run(t, box, Command{Script: overrun.cleanUp}))
			require.Contains(t, box.(Limited).Notices(), overrun.exceeded)
			require.Empty(t, box.(Limited).Notices())
			require.True(t, service.held())
		})
	}
}

func TestNativeSparesTheCommandBesideABackgroundWriter(t *testing.T) {
	t.Parallel()
	box, _ := startLimited(t, limits.Limits{Disk: 16 * mib})
	sh(t, box, "mkfifo alive; (exec 9>alive; "+thenWait("head -c 24M /dev/urandom >log")+") &")
	require.Equal(t, Result{}, run(t, box, Command{Script: "cat alive", Timeout: time.Minute}))
}

func TestNativeOverItsDiskLimitWorksButCannotGrow(t *testing.T) {
	t.Parallel()
	box, spec := startLimited(t, limits.Limits{Disk: 16 * mib})
	write := func(box Sandbox, size string) string {
		return run(t, box, Command{Script: thenWait("head -c " + size + " /dev/urandom >>log"), Timeout: time.Minute}).Exceeded
	}
	require.NotEmpty(t, write(box, "20M"))
	require.Equal(t, Result{}, run(t, box, Command{Script: "echo edit >source"}))
	require.NotEmpty(t, write(box, "4M"))
	require.NoError(t, box.Close())

	next := start(t, nativeBackend(t), spec)
	require.NotEmpty(t, write(next, "4M"), "a later sandbox on the same files gets no new allowance")
	require.Equal(t, Result{}, run(t, next, Command{Script: "rm log; head -c 8M /dev/urandom >log"}))
}

func TestNativeCountsMemoryThatForksShareOnce(t *testing.T) {
	t.Parallel()
	box, _ := startLimited(t, limits.Limits{Memory: 64 * mib})
	sh(t, box, "printf -v held %12000000s; for i in {1..10}; do (sleep 999; true) & done")
	require.False(t, box.(*session).watch.CheckProcesses())
}

func TestNativeCountsSharedMemorySegments(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("/usr/bin/perl"); err != nil {
		t.Skip(err)
	}
	box, _ := startLimited(t, limits.Limits{Memory: 32 * mib})
	fill := `/usr/bin/perl -e 'shmwrite(shmget($_, 4 << 20, 01600), "", 0, 4 << 20) for 1..10'`
	require.Equal(t, "the memory limit of 32 MiB", run(t, box, Command{Script: thenWait(fill), Timeout: time.Minute}).Exceeded)
	require.False(t, box.(*session).watch.CheckProcesses(), "what no process holds stops no further command")
}

func TestNativeOutlastsCommandsThatUseEveryProcessID(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("/usr/bin/perl"); err != nil {
		t.Skip(err)
	}
	box, spec := startLimited(t, limits.Limits{Processes: 16})
	own := newLifeline(t, spec, "own")
	// At most 400 children, of which the kernel allows fewer where it can count them.
	sh(t, box, `exec 9>own; /usr/bin/perl -e 'select undef, undef, undef, 0.01 until -e "go";
		for (1..400) { $child = fork // last; $child or last } open F, ">full"; sleep 999' &`)
	plant(t, spec.Workspace.Dir, map[string]string{"go": ""})
	eventually(t, func() bool {
		_, err := os.Stat(spec.Workspace.Dir + "/full")
		return err == nil || !own.held()
	})
	require.Equal(t, "alive", sh(t, box, "echo alive"))
	eventually(t, func() bool { return !own.held() })
}

func TestNativeGetsAShareOfWhatTheHostHas(t *testing.T) {
	box, _ := startLimited(t, limits.Limits{Memory: 64 * mib})
	number := func(text string) int {
		n, err := strconv.Atoi(text)
		require.NoError(t, err)
		return n
	}
	for inside, onHost := range map[string]string{"max_inotify_instances": "max_user_instances", "max_inotify_watches": "max_user_watches"} {
		require.LessOrEqual(t, number(sh(t, box, "cat /proc/sys/user/"+inside)), number(readProc("sys/fs/inotify/"+onHost))/4)
	}
	require.Contains(t, sh(t, box, "grep /dev/pts /proc/mounts"), fmt.Sprintf("max=%d", min(number(readProc("sys/kernel/pty/max")), 4096)/4))
	require.Equal(t, strconv.Itoa(32*mib), sh(t, box, "echo $(($(stat -f -c '%b * %S' /dev/shm)))"))
	require.Equal(t, "1000", sh(t, box, "{ echo 0 >/proc/self/oom_score_adj; } 2>/dev/null; cat /proc/self/oom_score_adj"))
}
