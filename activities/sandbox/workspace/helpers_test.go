package workspace

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

const (
	project = `mkdir -p src/lib test log; echo one > src/a; echo two > src/lib/b; echo t > test/t; touch log/.keep
echo kept > kept.o; printf '*.o\n/deps\n' > .gitignore`
	// bulkySetup leaves two shared folders in the workspace, one of them not ignored, and one in home.
	bulkySetup = `for d in deps gen ~/cache; do mkdir -p $d/p/q $d/many; echo 1 > $d/p/f; echo 2 > $d/p/q/g; touch $d/many/{1..200}; done
mkdir env; echo '*' > env/.gitignore`
	// listing prints all that a snapshot keeps.
	listing = `for root in . ~ "${TMPDIR:-/tmp}"; do (cd "$root"; echo ==
find . -mindepth 1 \( -type d -printf '%p %m %T@\n' -o -type l -printf '%p %l %T@\n' -o -type f -printf '%p %m %T@ %s\n' \) | LC_ALL=C sort
find . -type f -size +0 -print0 | LC_ALL=C sort -z | xargs -0r cksum); done`
)

var native = sync.OnceValues(sandbox.Native)

type fixture struct {
	testing.TB
	store   *filetree.Store
	pool    *Pool
	backend sandbox.Backend
	origin  Origin
	dir     string
}

// bothWays runs a test with plain copies and with real overlays.
func bothWays(t *testing.T, test func(t *testing.T, f *fixture)) {
	t.Parallel()
	for name, overlays := range map[string]bool{"copied": false, "overlaid": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newFixture(t, overlays, project, bulkySetup))
		})
	}
}

func newFixture(t testing.TB, overlays bool, source, setup string) *fixture {
	t.Helper()
	backend, err := native()
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
	f := &fixture{TB: t, backend: backend, dir: t.TempDir()}
	t.Cleanup(func() { require.NoError(t, RemoveAll(f.dir)) })
	f.store, err = filetree.Open(filepath.Join(f.dir, "store"))
	require.NoError(t, err)
	f.pool = NewPool(f.store, filepath.Join(f.dir, "cache"), overlays)

	sourceDir := t.TempDir()
	onHost(t, sourceDir, source)
	f.origin.Source, err = f.store.Import(t.Context(), filetree.Source{Dir: sourceDir, All: true})
	require.NoError(t, err)
	f.origin.Prepared, err = Seed(t.Context(), f.store, f.origin.Source)
	require.NoError(t, err)
	w := f.create("setup", f.origin.Prepared)
	f.run(w, setup)
	f.origin.Prepared = f.snapshot(w)
	return f
}

func onHost(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("bash", "-euc", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

func (f *fixture) create(name string, at filetree.ID) *Workspace {
	f.Helper()
	w, err := f.pool.Create(filepath.Join(f.dir, name), f.origin, at)
	require.NoError(f, err)
	return w
}

func (f *fixture) fresh() *Workspace { return f.create("trial", f.origin.Prepared) }

func (f *fixture) snapshot(w *Workspace) filetree.ID {
	f.Helper()
	id, err := w.Snapshot()
	require.NoError(f, err)
	return id
}

func (f *fixture) changes(w *Workspace) []string {
	f.Helper()
	paths, err := w.Changes()
	require.NoError(f, err)
	return paths
}

// inSandbox gives use a way to run scripts, which must succeed, in one sandbox.
func (f *fixture) inSandbox(w *Workspace, use func(run func(script string) string)) {
	f.Helper()
	box, err := f.backend.Start(f.Context(), sandbox.Spec{Disk: w.Disk()})
	require.NoError(f, err)
	defer func() { require.NoError(f, box.Close()) }()
	use(func(script string) string {
		result, err := box.Run(f.Context(), sandbox.Command{Script: "set -e\n" + script, MaxOutput: 1 << 20})
		require.NoError(f, err)
		require.Zero(f, result.ExitCode, "%s\n%s", script, result.Output)
		return result.Output
	})
}

func (f *fixture) run(w *Workspace, script string) (output string) {
	f.Helper()
	f.inSandbox(w, func(run func(string) string) { output = run(script) })
	return output
}
