package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestResults(t *testing.T) {
	large := strings.Repeat("née\x00\r\n", 500_000)
	cases := map[string]struct {
		command Command
		want    Result
	}{
		"interleaved":    {Command{Script: "echo a; echo b >&2; echo c >/dev/stdout; exit 3"}, Result{Output: "a\nb\nc\n", ExitCode: 3}},
		"bash syntax":    {Command{Script: `a=(x y); [[ ${a[1]} == y ]] && cat <(echo {1..3})`}, Result{Output: "1 2 3\n"}},
		"arguments":      {Command{Script: `printf '[%s]' "$@"`, Args: []string{"a b", "", "$(x)"}}, Result{Output: "[a b][][$(x)]"}},
		"missing":        {Command{Script: "no-such-program 2>/dev/null"}, Result{ExitCode: 127}},
		"leading dash":   {Command{Script: "-x 2>/dev/null"}, Result{ExitCode: 127}},
		"killed":         {Command{Script: "kill -9 $$"}, Result{ExitCode: 137}},
		"kills group":    {Command{Script: "kill 0"}, Result{ExitCode: 143}},
		"broken pipe":    {Command{Script: "yes | head -1"}, Result{Output: "y\n"}},
		"no input":       {Command{Script: "cat; test -c /dev/stdin"}, Result{}},
		"no terminal":    {Command{Script: "(: </dev/tty) 2>/dev/null"}, Result{ExitCode: 1}},
		"unread input":   {Command{Script: "true", Stdin: []byte(large)}, Result{}},
		"exact bytes":    {Command{Script: "cat", Stdin: []byte(large), MaxOutput: len(large)}, Result{Output: large}},
		"not UTF-8":      {Command{Script: `printf 'a\377b'`}, Result{Output: "a\uFFFDb", Lossy: true}},
		"NUL in script":  {Command{Script: "echo \x00"}, Result{Output: "bash: a command cannot contain a NUL byte\n", ExitCode: 126}},
		"long arguments": {Command{Args: []string{strings.Repeat("x", 200_000)}}, Result{Output: "bash: the arguments are longer than 98304 bytes\n", ExitCode: 126}},
		"large script": {
			Command{Script: "#" + strings.Repeat("x", 1<<20) + "\necho $1; cat; exit 4", Args: []string{"arg"}, Stdin: []byte("in")},
			Result{Output: "arg\nin", ExitCode: 4},
		},
		"flood": {
			Command{Script: "echo top; head -c 50000000 /dev/zero; echo end", MaxOutput: 8},
			Result{Output: "top\n\n[... 50000000 bytes cut ...]\nend\n", Truncated: true},
		},
	}
	eachBackend(t, func(t *testing.T, backend Backend) {
		box := start(t, backend, newSpec(t))
		for name, c := range cases {
			t.Run(name, func(t *testing.T) { require.Equal(t, c.want, run(t, box, c.command)) })
		}
	})
}

func TestFoldersAndGit(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend Backend) {
		spec := newSpec(t)
		spec.Checks = plant(t, t.TempDir(), map[string]string{"check": "checked"})
		box := start(t, backend, spec)
		require.Equal(t, "checked", sh(t, box, `touch w ~/h "$TMPDIR/t"; cat "$CHECKS/check"`))
		require.Equal(t, "sandbox", sh(t, box, "git init -q 2>/dev/null && git add w && git commit -qm first && git log --format=%an"))
		require.NoError(t, box.Close())
		for _, file := range []string{spec.Workspace.Dir + "/w", spec.Home.Dir + "/h", spec.Tmp + "/t"} {
			require.FileExists(t, file)
		}
	})
}

func TestOnlySetupGetsNetworkVariablesAndNobodyKeys(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "planted-key")
	t.Setenv("https_proxy", "planted-proxy")
	eachBackend(t, func(t *testing.T, backend Backend) {
		spec := newSpec(t)
		require.NotContains(t, sh(t, start(t, backend, spec), "env"), "planted")
		spec.Network = true
		require.Equal(t, "https_proxy=planted-proxy", sh(t, start(t, backend, spec), "env | grep planted"))
	})
}

func TestServiceOutlivesItsCommandAndMayWrite(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend Backend) {
		box := start(t, backend, newSpec(t))
		require.Equal(t, "started", sh(t, box, "mkfifo go done; (read <go; head -c 1000000 /dev/zero; echo $? >done) & echo started"))
		require.Equal(t, "0", sh(t, box, "echo >go; cat done"))
		sh(t, box, "yes & echo $! >pid")
		sh(t, box, "kill $(cat pid)")
	})
}

func TestTimeoutKillsTheTreeButNotServices(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend Backend) {
		spec := newSpec(t)
		service, command := newLifeline(t, spec, "service"), newLifeline(t, spec, "command")
		box := start(t, backend, spec)
		sh(t, box, stubborn("service"))
		result := run(t, box, Command{Script: stubborn("command") + "echo begun; wait", Timeout: 500 * time.Millisecond})
		require.Equal(t, Result{Output: "begun\n", ExitCode: 137, TimedOut: true}, result)
		eventually(t, func() bool { return !command.held() })
		require.True(t, service.held())
		require.NoError(t, box.Close())
		require.False(t, service.held())
	})
}

func TestCancelKillsTheTree(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend Backend) {
		spec := newSpec(t)
		command := newLifeline(t, spec, "command")
		box := start(t, backend, spec)
		ctx, cancel := context.WithCancel(t.Context())
		ended := runInBackground(ctx, box, stubborn("command")+"touch begun; wait")
		eventually(t, func() bool { return exists(spec.Workspace.Dir + "/begun") })
		cancel()
		require.ErrorIs(t, <-ended, context.Canceled)
		eventually(t, func() bool { return !command.held() })
		sh(t, box, "true")
	})
}

func runInBackground(ctx context.Context, box Sandbox, script string) <-chan error {
	ended := make(chan error, 1)
	go func() {
		_, err := box.Run(ctx, Command{Script: script})
		ended <- err
	}()
	return ended
}

func TestDeadSandboxIsAnError(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend Backend) {
		for name, end := range map[string]func(Sandbox) error{
			"closed": Sandbox.Close,
			"killed": func(box Sandbox) error { return box.(*session).conn.process.Process.Kill() },
		} {
			spec := newSpec(t)
			box := start(t, backend, spec)
			ended := runInBackground(t.Context(), box, "touch begun; while [ -e begun ]; do sleep 0.01; done")
			eventually(t, func() bool { return exists(spec.Workspace.Dir + "/begun") })
			require.NoError(t, end(box), name)
			require.ErrorIs(t, <-ended, errEnded, name)
			require.ErrorIs(t, <-runInBackground(t.Context(), box, "true"), errEnded, name)
			require.ErrorIs(t, box.WhilePaused(func() error { return nil }), errEnded, name)
		}
	})
}

func TestMissingWorkspaceIsAnError(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend Backend) {
		spec := newSpec(t)
		box := start(t, backend, spec)
		require.NoError(t, os.Remove(spec.Workspace.Dir))
		require.ErrorContains(t, <-runInBackground(t.Context(), box, "true"), "the workspace is gone")
		_, err := backend.Start(t.Context(), spec)
		require.ErrorContains(t, err, spec.Workspace.Dir)
	})
}

func TestWhilePaused(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend Backend) {
		spec := newSpec(t)
		box := start(t, backend, spec)
		own := errors.New("own error")
		require.ErrorIs(t, box.WhilePaused(func() error { return own }), own)

		log := func() string { return readOrEmpty(spec.Workspace.Dir + "/log") }
		sh(t, box, "while :; do /bin/echo >>log; done &")
		eventually(t, func() bool { return log() != "" })
		var before string
		require.NoError(t, box.WhilePaused(func() error {
			before = log()
			time.Sleep(50 * time.Millisecond)
			require.Equal(t, before, log())
			return nil
		}))
		eventually(t, func() bool { return log() != before })
	})
}

func TestConcurrentCommands(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend Backend) {
		box := start(t, backend, newSpec(t))
		results, errs := make([]Result, 50), make([]error, 50)
		var group sync.WaitGroup
		for i := range results {
			group.Go(func() {
				results[i], errs[i] = box.Run(t.Context(), Command{Script: "cat; exit " + strconv.Itoa(i), Stdin: []byte(strconv.Itoa(i))})
			})
		}
		group.Wait()
		require.NoError(t, errors.Join(errs...))
		for i, result := range results {
			require.Equal(t, Result{Output: strconv.Itoa(i), ExitCode: i}, result)
		}
	})
}

// The test runs itself again to play the harness, which it then signals.
func TestHarnessDeathLeavesNothing(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend Backend) {
		if dir := os.Getenv("SANDBOX_TEST_WORKSPACE"); dir != "" {
			box := start(t, backend, Spec{Disk: Disk{Workspace: Folder{Dir: dir}, Home: Folder{Dir: dir}, Tmp: dir}})
			sh(t, box, stubborn("service"))
			fmt.Println(box.(*session).conn.process.Process.Pid)
			sh(t, box, "sleep 999")
		}
		spec := newSpec(t)
		service := newLifeline(t, spec, "service")
		harness := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		harness.Env = append(os.Environ(), "SANDBOX_TEST_WORKSPACE="+spec.Workspace.Dir)
		output, err := harness.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, harness.Start())
		supervisor, err := strconv.Atoi(strings.TrimSpace(readLine(t, output)))
		require.NoError(t, err)
		require.True(t, service.held())

		group, err := syscall.Getpgid(supervisor)
		require.NoError(t, err)
		require.Equal(t, supervisor, group, "Ctrl-C goes to the harness's process group")

		require.NoError(t, harness.Process.Kill())
		require.Error(t, harness.Wait())
		eventually(t, func() bool { return !service.held() })
	})
}

func TestNoneRefusesOverlays(t *testing.T) {
	spec := newSpec(t)
	spec.Workspace.Lower = filepath.Dir(spec.Tmp)
	_, err := None().Start(t.Context(), spec)
	require.ErrorContains(t, err, "cannot mount overlays")
}
