package sandbox

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func nativeBackend(t testing.TB) Backend {
	t.Helper()
	backend, err := Native()
	if err != nil && (os.Getenv("CI") != "true" || runtime.GOOS != "linux") {
		t.Skip(err)
	}
	require.NoError(t, err)
	return backend
}

func eachBackend(t *testing.T, test func(*testing.T, Backend)) {
	t.Run("none", func(t *testing.T) { test(t, None()) })
	t.Run("native", func(t *testing.T) { test(t, nativeBackend(t)) })
}

func newSpec(t testing.TB) Spec {
	return Spec{Disk: Disk{Workspace: Folder{Dir: t.TempDir()}, Home: Folder{Dir: t.TempDir()}, Tmp: t.TempDir()}}
}

func start(t testing.TB, backend Backend, spec Spec) Sandbox {
	t.Helper()
	box, err := backend.Start(t.Context(), spec)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, box.Close()) })
	return box
}

func run(t testing.TB, box Sandbox, command Command) Result {
	t.Helper()
	result, err := box.Run(t.Context(), command)
	require.NoError(t, err)
	return result
}

// sh runs a script that must succeed, and returns its trimmed output.
func sh(t testing.TB, box Sandbox, script string, args ...string) string {
	t.Helper()
	result := run(t, box, Command{Script: script, Args: args, Timeout: time.Minute})
	require.Zero(t, result.ExitCode, "%s\n%s", script, result.Output)
	return strings.TrimSpace(result.Output)
}

// plant writes executable files under root, and returns root.
func plant(t testing.TB, root string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o755))
	}
	return root
}

// lifeline is a named pipe in a workspace. It tells, across namespaces,
// whether any process that opened it for writing is still alive.
type lifeline struct{ fd int }

func newLifeline(t *testing.T, spec Spec, name string) lifeline {
	path := filepath.Join(spec.Workspace.Dir, name)
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, syscall.Close(fd)) })
	return lifeline{fd}
}

func (l lifeline) held() bool {
	_, err := syscall.Read(l.fd, make([]byte, 1))
	return err != nil
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, 30*time.Second, 2*time.Millisecond)
}

// stubborn is a script that leaves hard-to-kill processes holding a lifeline.
func stubborn(lifeline string) string {
	script := fmt.Sprintf("exec 9>%s; trap '' TERM HUP INT; sleep 999 & ", lifeline)
	if runtime.GOOS == "linux" {
		script += "(env -i setsid bash -c 'sleep 999 &' &); (set -m; sleep 999 &); "
	}
	return script
}

func readLine(t *testing.T, r io.Reader) string {
	line, err := bufio.NewReader(r).ReadString('\n')
	require.NoError(t, err)
	return line
}
