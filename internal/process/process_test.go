package process

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyTheScratchOfEndedProcessesIsAbandoned(t *testing.T) {
	ended, dir := exec.Command("true"), t.TempDir()
	require.NoError(t, ended.Run())
	pid := strconv.Itoa(ended.Process.Pid)
	for _, name := range []string{scratchMark + pid + "-1", ScratchPrefix() + "1", pid + "-1", "notes"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	paths, err := Abandoned(dir)
	require.NoError(t, err)
	require.Equal(t, []string{filepath.Join(dir, scratchMark+pid+"-1")}, paths)
}
