package limits

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

func TestAWorkspaceAtTheDefaultsCanBeStored(t *testing.T) {
	defaults := Limits{}.WithDefaults()
	require.Less(t, defaults.Disk, int64(filetree.MaxTreeSize))
	require.Less(t, defaults.FileSize, int64(filetree.MaxFileSize))
	require.Less(t, defaults.Files, int64(filetree.MaxEntries))
}

func TestLimitsThatAreSetAreKept(t *testing.T) {
	set := Limits{Disk: 1 << 40, FileSize: 1 << 39, Files: 5, Memory: 1 << 45, Processes: 100_000}
	require.Equal(t, set, set.WithDefaults())
}

func TestWhichCommandIsStopped(t *testing.T) {
	require.Equal(t, 2, choose(map[int]int64{1: 30, 2: 60, 3: 10}, 100), "the one that holds most")
	require.Equal(t, 3, choose(map[int]int64{1: 5, 2: 20, 3: 0}, 100), "the newest, when none holds much")
}

func TestKernelVersionsCompare(t *testing.T) {
	for v, want := range map[kernelVersion]bool{{}: false, {5, 15}: false, {6, 13}: false, {6, 14}: true, {7, 0}: true} {
		require.Equal(t, want, v.atLeast(6, 14), v)
	}
}
