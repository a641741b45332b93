package embedded

import (
	"bytes"
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"go.temporal.io/api/serviceerror"
)

// usedFile returns the file of a server that ran the workflow "works" and stopped.
func usedFile(t *testing.T) []byte {
	t.Helper()
	path := newPath(t)
	s := startStack(t, Config{Path: path})
	s.requireWorks(t)
	s.stop(t)
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return content
}

func requireFresh(t *testing.T, path string) {
	t.Helper()
	s := startStack(t, Config{Path: path})
	_, err := s.client.DescribeWorkflowExecution(t.Context(), "works", "")
	require.ErrorAs(t, err, new(*serviceerror.NotFound))
	s.requireWorks(t)
}

func requireKept(t *testing.T, path string) {
	t.Helper()
	s := startStack(t, Config{Path: path})
	require.Equal(t, 42, result(t, s.client.GetWorkflow(t.Context(), "works", "")))
	s.stop(t)
}

func TestUnusableFileIsReplaced(t *testing.T) {
	const page = 4096
	good := usedFile(t)
	garbage := bytes.Repeat([]byte("not a database. "), page/16)
	for name, content := range map[string][]byte{
		"empty":             nil,
		"garbage":           garbage,
		"cut in the header": good[:50],
		"cut in half":       good[:len(good)/2],
		"last page missing": good[:len(good)-page],
		"schema damaged":    slices.Concat(good[:200], garbage[200:], good[page:]),
		"table damaged":     slices.Concat(good[:page], garbage, good[2*page:]),
	} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			require.NoError(t, os.WriteFile(path, content, 0o600))
			requireFresh(t, path)
		})
	}
	for name, statement := range map[string]string{
		"another version":        "PRAGMA user_version = 7",
		"killed during creation": "DELETE FROM namespaces; PRAGMA user_version = 0",
	} {
		t.Run(name, func(t *testing.T) {
			path := newPath(t)
			require.NoError(t, os.WriteFile(path, good, 0o600))
			db, err := sql.Open("sqlite", path)
			require.NoError(t, err)
			_, err = db.ExecContext(t.Context(), statement)
			require.NoError(t, err)
			require.NoError(t, db.Close())
			requireFresh(t, path)
		})
	}
	t.Run("but not for garbage in its side files", func(t *testing.T) {
		path := newPath(t)
		require.NoError(t, os.WriteFile(path, good, 0o600))
		require.NoError(t, os.WriteFile(path+"-wal", garbage, 0o600))
		require.NoError(t, os.WriteFile(path+"-shm", garbage, 0o600))
		requireKept(t, path)
	})
}

func TestFingerprintFollowsTheSchema(t *testing.T) {
	require.NotEqual(t, fingerprint([]byte("CREATE TABLE a (x)")), fingerprint([]byte("CREATE TABLE a (y)")))
}

func TestOddRelativePathHoldsOnePrivateFile(t *testing.T) {
	const name = "a #1?mode=memory&b=100%41 'é\n.db"
	t.Chdir(t.TempDir())
	s := startStack(t, Config{Path: name})
	s.requireWorks(t)
	s.stop(t)
	requireKept(t, name)

	files, err := filepath.Glob("*")
	require.NoError(t, err)
	require.Equal(t, []string{name}, files)
	info, err := os.Stat(name)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestStartIsFreshAfterTheFolderWasRemoved(t *testing.T) {
	path := newPath(t)
	s := startStack(t, Config{Path: path})
	s.requireWorks(t)
	s.stop(t)

	require.NoError(t, os.RemoveAll(filepath.Dir(path)))
	require.NoError(t, os.Mkdir(filepath.Dir(path), 0o700))
	requireFresh(t, path)
}

func TestSideFilesArePrivate(t *testing.T) {
	path := newPath(t)
	startStack(t, Config{Path: path}).requireWorks(t)
	for _, suffix := range []string{"-wal", "-shm"} {
		info, err := os.Stat(path + suffix)
		require.NoError(t, err)
		require.Equal(t, os.FileMode(0o600), info.Mode())
	}
}

func TestPathThatCannotHoldAFileIsAnError(t *testing.T) {
	folder := t.TempDir()
	for _, path := range []string{folder, filepath.Join(folder, "missing", "temporal.db")} {
		_, err := Start(t.Context(), Config{Path: path})
		require.ErrorContains(t, err, path)
	}
	require.DirExists(t, folder)
}
