package filetree

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

func newStore(t testing.TB) *Store {
	t.Helper()
	store, err := Open(t.TempDir())
	require.NoError(t, err)
	return store
}

// sh runs a script in dir, apart from the user's git settings.
func sh(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("bash", "-euc", script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.com",
	}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func folderFrom(t testing.TB, script string) string {
	t.Helper()
	dir := t.TempDir()
	sh(t, dir, script)
	return dir
}

func mustImport(t testing.TB, store *Store, source Source) ID {
	t.Helper()
	id, err := store.Import(t.Context(), source)
	require.NoError(t, err)
	return id
}

func filesOf(t testing.TB, store *Store, id ID) []string {
	t.Helper()
	var paths []string
	require.NoError(t, store.Walk(id, func(path string, e Entry) (bool, error) {
		if e.Kind != Folder {
			paths = append(paths, path)
		}
		return true, nil
	}))
	return paths
}
