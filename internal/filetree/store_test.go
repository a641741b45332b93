package filetree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

func TestStoredFormatIsStable(t *testing.T) {
	store := newStore(t)
	id := mustImport(t, store, Source{Dir: folderFrom(t, "printf x > 'a b'; mkdir d; ln -s d l")})
	want := "f 644 1 1577836800000000000 a b\x002d711642b726b04401627ca9fbac32f5c8530fb1903cc4db02258717921a4881\x00" +
		"d 755 0 1577836800000000000 d\x00\x00l 0 0 1577836800000000000 l\x00d\x00"
	require.Equal(t, ID(hashOf([]byte(want))), id)
}

func TestStoresShareAFolder(t *testing.T) {
	dir, source := t.TempDir(), folderFrom(t, "for i in {1..200}; do echo $i > $i; done")
	var group errgroup.Group
	ids := make([]ID, 4)
	for i := range ids {
		group.Go(func() error {
			store, err := Open(dir)
			if err == nil {
				ids[i], err = store.Import(t.Context(), Source{Dir: source})
			}
			return err
		})
	}
	require.NoError(t, group.Wait())
	require.Equal(t, []ID{ids[0], ids[0], ids[0], ids[0]}, ids)
	require.Equal(t, []string{"201", "0"}, strings.Fields(sh(t, dir, "ls objects | wc -l; ls tmp | wc -l")))
}

func TestUnfinishedWritesLeaveNoObject(t *testing.T) {
	store := newStore(t)
	dir, failure := filepath.Dir(store.tmp), errors.New("broken")
	_, err := store.Write(func(b *Batch) (ID, error) {
		_, err := b.addBytes([]byte("whole"))
		require.NoError(t, err)
		require.Empty(t, sh(t, dir, "ls objects"))
		_, _, err = b.add(iotest.ErrReader(failure), 2*maxBuffered)
		return "", err
	})
	require.ErrorIs(t, err, failure)
	require.Empty(t, sh(t, dir, "find . -type f; touch tmp/live; touch -t 200102030405 tmp/abandoned"))
	_, err = Open(dir)
	require.NoError(t, err)
	require.Equal(t, "live\n", sh(t, dir, "ls tmp"))
}

func TestDamageIsReported(t *testing.T) {
	store := newStore(t)
	id := mustImport(t, store, Source{Dir: folderFrom(t, "printf xy > a; ln -s a l")})
	_, err := store.ReadFile(id, "b")
	require.ErrorIs(t, err, fs.ErrNotExist)
	_, err = store.ReadFile(id, "l")
	require.ErrorContains(t, err, "not a regular file")
	_, err = store.List("../x")
	require.ErrorContains(t, err, "does not name")

	object := store.path(hashOf([]byte("xy")))
	sh(t, store.tmp, "rm -f "+object+"; printf x > "+object)
	_, err = store.ReadFile(id, "a")
	require.ErrorContains(t, err, "damaged")
	require.ErrorContains(t, store.Extract(id, t.TempDir()), "damaged")

	require.NoError(t, os.Remove(object))
	_, err = store.ReadFile(id, "a")
	require.Error(t, err)
	require.NotErrorIs(t, err, fs.ErrNotExist)

	for _, name := range []string{"..", "a/b", ""} {
		_, err = decode(encode([]Entry{{Name: name, Kind: Folder}}))
		require.ErrorIs(t, err, errNotListing)
	}
}

func TestLimitsAndRemoval(t *testing.T) {
	store, huge := newStore(t), folderFrom(t, "touch sparse")
	require.NoError(t, os.Truncate(huge+"/sparse", MaxFileSize+1))
	_, err := store.Import(t.Context(), Source{Dir: huge})
	require.ErrorIs(t, err, ErrLimit)

	var nest func(d hostDir, depth int) error
	nest = func(d hostDir, depth int) error {
		name := strings.Repeat("n", 100)
		if depth == 0 {
			return nil
		}
		return errors.Join(d.mkdir(name), d.within(name, func(sub hostDir) error { return nest(sub, depth-1) }))
	}
	for depth, want := range map[int]error{MaxDepth: nil, 3 * MaxDepth: ErrLimit} {
		dir := t.TempDir()
		require.NoError(t, cwd.within(dir, func(d hostDir) error { return nest(d, depth) }))
		_, err = store.Import(t.Context(), Source{Dir: dir})
		require.ErrorIs(t, err, want)
		require.NoError(t, RemoveAll(dir))
		require.NoDirExists(t, dir)
	}
}

func TestFileHashedInTheTickOfItsChangeIsNotTrusted(t *testing.T) {
	for _, c := range []struct {
		nanos int64
		age   time.Duration
		want  bool
	}{{5, time.Millisecond, false}, {5, time.Second, true}, {0, time.Second, false}, {0, 3 * time.Second, true}} {
		changed := Epoch.Add(time.Duration(c.nanos))
		stat := unix.Stat_t{Ctim: unix.NsecToTimespec(changed.UnixNano())}
		known := knownFile{stamp: stampOf(&stat), checkedAt: changed.Add(c.age)}
		require.Equal(t, c.want, known.matches(&stat), c)
	}
}

func BenchmarkImportNew(b *testing.B) {
	for _, files := range []int{3, 20_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			dir := folderFrom(b, fmt.Sprintf("for i in {1..%d}; do echo $i > $i; done", files))
			for b.Loop() {
				b.StopTimer()
				store := newStore(b)
				b.StartTimer()
				mustImport(b, store, Source{Dir: dir})
			}
		})
	}
}
