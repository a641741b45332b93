package workspace

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

func TestSeedIsOneCleanCommit(t *testing.T) {
	home := t.TempDir()
	onHost(t, home, `printf '[commit]\ngpgsign = true\n' > .gitconfig`)
	t.Setenv("HOME", home)
	f := newFixture(t, true, project+"; printf 'a\\r\\n' > crlf; echo '* text=auto' > .gitattributes", "true")
	w := f.fresh()
	require.Empty(t, w.Disk().Workspace.Lower)
	require.Empty(t, w.Disk().Home.Lower)
	require.Equal(t, "Developer 1577836800\nkept.o\n1577836800\n6\n", f.run(w, `git diff-index --quiet HEAD; git status --porcelain --ignored
git fsck --unreachable --no-progress; git reflog; git log --all --format='%an %ct'; git ls-files kept.o
find . -name .git -prune -o -type f -printf '%Ts\n' | sort -u; find .git -type f | wc -l
git checkout -qb work; echo new > src/a; git commit -qam edit; git tag v1`))

	empty := newFixture(t, true, "true", "true")
	require.Equal(t, "1\n", empty.run(empty.fresh(), "git rev-list --count HEAD; ls; ls -A /tmp | cat"))
}

func TestSourceFoldersRenameAndBulkIsRemovable(t *testing.T) {
	bothWays(t, func(t *testing.T, f *fixture) {
		w := f.fresh()
		require.Equal(t, f.pool.overlays, w.Disk().Workspace.Lower != "")
		require.Equal(t, f.pool.overlays, w.Disk().Home.Lower != "")
		require.Equal(t, f.origin.Prepared, f.snapshot(w))
		f.run(w, "git mv src/lib src/core; git mv src app; rm -rf deps ~/cache; mkdir deps; echo 9 > gen/p/f")
		require.Equal(t, "two\n", f.run(f.create("copy", f.snapshot(w)), "cat app/core/b; ls deps; test ! -e ~/cache"))
		require.Equal(t, "1\n1\n1\n", f.run(f.fresh(), "cat {deps,gen,~/cache}/p/f"))
	})
}

func TestChanges(t *testing.T) {
	bothWays(t, func(t *testing.T, f *fixture) {
		f.origin.Ignore = []string{"*.db"}
		w := f.fresh()
		f.inSandbox(w, func(run func(string) string) {
			for _, step := range [][2]string{
				{"true", ""},
				{"touch src/a gen/p/f; echo two > src/lib/b; chmod 600 test/t; mkdir empty; mkfifo pipe", ""},
				{"mkdir tmp src/__pycache__; touch {log,tmp,src/__pycache__,deps,env,~,/tmp}/x x.o x.db; git tag v1", ""},
				{"cp -p src/a /tmp/a; echo ONE > src/a; touch -r /tmp/a src/a", "src/a"},
				{"echo one > src/a; touch -r /tmp/a src/a", "src/a"},
				{"echo x > kept.o; echo x > log/.keep", "kept.o log/.keep"},
				{"echo new >> .gitignore; touch new; mkdir src/log; touch src/log/x", ".gitignore new src/log/x"},
				{"chmod +x new; ln -s a link", "link new"},
				{"ln -sfn b link; rm new; mkdir new; touch new/x", "link new new/x"},
				{"rm -r gen/p deps; mkdir gen/p; echo 1 > gen/p/f", "gen/p/q/g"},
			} {
				run(step[0])
				require.Equal(t, step[1], strings.Join(f.changes(w), " "), step[0])
			}
		})
	})
}

func TestChangesWhileFilesChurn(t *testing.T) {
	f := newFixture(t, true, project, "true")
	w := f.fresh()
	f.inSandbox(w, func(run func(string) string) {
		run("while :; do mkdir -p x/y; rm -r x; ln -s absent x; rm x; mkfifo x; rm x; touch x; rm x; done >/dev/null 2>&1 &")
		for range 2000 {
			require.Subset(t, []string{"x"}, f.changes(w))
		}
	})
}

// randomEdits makes a script, some of whose commands will fail.
func randomEdits(random *rand.Rand, roots ...string) string {
	pick := func(options ...string) string { return options[random.IntN(len(options))] }
	path := func() string {
		return pick(roots...) + pick("", "/a", "/p", "/p", "/p/f", "/p/q", "/lib", "/lib/b", `/'a b'`, `/$'\xff\n"'`)
	}
	script := "set +e; exec 2>/dev/null\n"
	for range 12 {
		script += strings.NewReplacer("A", path(), "B", path(), "N", fmt.Sprint(random.IntN(9)+2)).Replace(pick(
			"echo N > A", "printf N >> A", "seq N N 90 > A", "sed -i '1~Ns/$/x/' A", "mkdir -p A", "rm -rf A", "rm -rf A; mkdir A",
			"rm -rf A; echo N > A", "rm -rf A; ln -s nowhere/N A", "mv A B", "chmod 750 A", "touch -h -d @N A", ": > A",
		)) + "\n"
	}
	return script + "true"
}

func TestSnapshotsRoundTrip(t *testing.T) {
	bothWays(t, func(t *testing.T, f *fixture) {
		random := rand.New(rand.NewPCG(1, 2))
		w := f.fresh()
		for round := range 10 {
			script := randomEdits(random, "src", "deps", "gen", "~/cache", "/tmp/t")
			want := f.run(w, "("+script+")\n"+listing)
			id := f.snapshot(w)
			next := f.create(fmt.Sprint(round), id)
			require.Equal(t, want, f.run(next, listing), script)
			require.Empty(t, f.changes(next))
			require.Equal(t, id, f.snapshot(next))
			if round%2 == 0 {
				w = next
			}
		}
	})
}

func TestLockedFilesAndLinksOut(t *testing.T) {
	bothWays(t, func(t *testing.T, f *fixture) {
		outside := t.TempDir()
		onHost(t, outside, "echo mine > t; chmod 400 t")
		w := f.fresh()
		f.run(w, "rm -r test; ln -s "+outside+" test; ln -s "+outside+" /tmp/out; mkdir -p /tmp/d/e; echo x > src/a; chmod 0 src/a src deps/p /tmp/d /tmp .")
		require.Equal(t, []string{"src/a", "test", "test/t"}, f.changes(w))

		copied := f.create("copy", f.snapshot(w))
		require.NoError(t, copied.Restore([]string{"test/t", "src/lib"}))
		require.NoError(t, copied.ClearTmp())
		require.Equal(t, "0\n0\n0\nt\n", f.run(copied, "stat -c %a src deps/p; chmod 700 src; stat -c %a src/a; cat test/t; ls /tmp"))
		for _, w := range []*Workspace{w, copied} {
			require.NoError(t, w.Remove())
			require.NoDirExists(t, w.dir)
		}
		require.Equal(t, "mine\n400\n", onHost(t, outside, "cat t; stat -c %a t"))
	})
}

func TestRestore(t *testing.T) {
	bothWays(t, func(t *testing.T, f *fixture) {
		w := f.fresh()
		f.run(w, `echo cheat > test/t; touch test/extra conftest.py; echo mine > src/a; rm -r deps; ln -s src extra
echo 9 > gen/p/f; rm -r gen/p/q; touch gen/p/new`)
		require.NoError(t, w.Restore([]string{"test", "conftest.py", "deps/p/f", "gen/p", "gen/many/1", "extra/a", "no/such"}))
		require.Equal(t, []string{"src/a"}, f.changes(w))
		require.Equal(t, "deps/p/f\n1\n2\n", f.run(w, "find deps -type f; cat gen/p/f gen/p/q/g; test test/t -nt src/a"))
		require.ErrorContains(t, w.Restore([]string{"../home"}), "not a path inside")

		require.NoError(t, w.Restore([]string{"."}))
		require.Equal(t, "one\n2\n", f.run(w, "cat src/a deps/p/q/g"))
	})
}

func TestReopen(t *testing.T) {
	bothWays(t, func(t *testing.T, f *fixture) {
		w := f.fresh()
		f.run(w, "echo x > src/a; rm deps/p/f")
		require.NoError(t, RemoveAll(f.pool.cacheDir))
		reopened, err := NewPool(f.store, f.pool.cacheDir, f.pool.overlays).Reopen(w.dir, f.origin)
		require.NoError(t, err)
		require.Empty(t, f.changes(reopened))
		require.Equal(t, f.snapshot(w), f.snapshot(reopened))
		f.run(reopened, "echo y > src/a; test -e deps/p/q")
		require.Equal(t, []string{"src/a"}, f.changes(reopened))

		_, err = NewPool(f.store, f.pool.cacheDir, !f.pool.overlays).Reopen(w.dir, f.origin)
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.NoError(t, os.Remove(filepath.Join(w.dir, readyName)))
		for _, dir := range []string{w.dir, w.dir + "-absent"} {
			_, err = f.pool.Reopen(dir, f.origin)
			require.ErrorIs(t, err, fs.ErrNotExist)
		}
	})
}

func TestPoolsShareACache(t *testing.T) {
	f := newFixture(t, true, project, bulkySetup)
	var group errgroup.Group
	workspaces := make([]*Workspace, 4)
	for i := range workspaces {
		group.Go(func() (err error) {
			workspaces[i], err = NewPool(f.store, f.pool.cacheDir, true).Create(filepath.Join(f.dir, fmt.Sprint(i)), f.origin, f.origin.Prepared)
			return err
		})
	}
	require.NoError(t, group.Wait())
	for _, w := range workspaces {
		require.Equal(t, "200\n", f.run(w, "ls deps/many | wc -l"))
	}
}

func TestPastALimit(t *testing.T) {
	f := newFixture(t, true, project, "true")
	for _, script := range []string{"truncate -s 1T huge", `mkdir -p $(printf 'd/%.0s' {1..300})`} {
		w := f.fresh()
		f.run(w, script)
		_, err := w.Snapshot()
		require.ErrorIs(t, err, filetree.ErrLimit)
		require.NoError(t, w.Remove())
	}
}

func TestChangesInFoldersThatLayStill(t *testing.T) {
	bothWays(t, func(t *testing.T, f *fixture) {
		w := f.fresh()
		f.inSandbox(w, func(run func(string) string) {
			for _, step := range [][2]string{
				{"touch -r src/lib /tmp/t; touch src/lib/new; touch -r /tmp/t src/lib", "src/lib/new"},
				{"echo more >> src/lib/new", "src/lib/new"},
				{"mv src/lib/new src/lib/moved", "src/lib/moved src/lib/new"},
				{"rm src/lib/moved", "src/lib/moved"},
			} {
				run("sleep 0.03") // until the listings are old enough to be trusted
				require.Empty(t, f.changes(w))
				run(step[0])
				require.Equal(t, step[1], strings.Join(f.changes(w), " "), step[0])
			}
		})
	})
}
