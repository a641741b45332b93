package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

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

func TestCloseEndsEveryProcess(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend Backend) {
		spec := newSpec(t)
		service, box := newLifeline(t, spec, "service"), start(t, backend, spec)
		sh(t, box, stubborn("service"))
		require.True(t, service.held())
		require.NoError(t, box.Close())
		require.False(t, service.held())
	})
}

func TestMissingWorkspaceIsAnError(t *testing.T) {
	eachBackend(t, func(t *testing.T, backend Backend) {
		spec := newSpec(t)
		box := start(t, backend, spec)
		require.NoError(t, os.Remove(spec.Workspace.Dir))
		_, err := box.Run(t.Context(), Command{Script: "true"})
		require.ErrorContains(t, err, "the workspace is gone")
		_, err = backend.Start(t.Context(), spec)
		require.ErrorContains(t, err, spec.Workspace.Dir)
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
