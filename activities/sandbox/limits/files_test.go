package limits

import (
	"crypto/rand"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestFilesCountForTheRoomThatTheyTake(t *testing.T) {
	const mib = 1 << 20
	dir, outside := t.TempDir(), t.TempDir()
	content := make([]byte, mib)
	_, _ = rand.Read(content) // it never fails
	require.NoError(t, os.Mkdir(dir+"/folder", 0o755))
	require.NoError(t, os.WriteFile(dir+"/folder/file", content, 0o644))
	require.NoError(t, os.Link(dir+"/folder/file", dir+"/second name"))
	require.NoError(t, os.WriteFile(dir+"/sparse", nil, 0o644))
	require.NoError(t, os.Truncate(dir+"/sparse", 100*mib))
	require.NoError(t, os.WriteFile(outside+"/file", content, 0o644))
	require.NoError(t, os.Symlink(outside, dir+"/link"))

	all, unchanged := countFiles([]string{dir, dir + "/missing"}, time.Now().Add(-time.Hour))
	require.EqualValues(t, 5, all.files)
	require.InDelta(t, mib, all.bytes, mib/10)
	require.InDelta(t, mib, all.largest, mib/10)
	require.Zero(t, unchanged)

	all, unchanged = countFiles([]string{dir}, time.Now().Add(time.Hour))
	require.Equal(t, all, unchanged)
}
