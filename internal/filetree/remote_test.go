package filetree

import (
	"archive/tar"
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/bucket/buckettest"
)

func newShared(t testing.TB, remote Remote) *Store {
	t.Helper()
	store, err := OpenShared(t.Context(), t.TempDir(), remote)
	require.NoError(t, err)
	return store
}

// randomFolder draws on few names and contents, so that the same object turns up at several depths.
func randomFolder(t *testing.T, random *rand.Rand, dir string, depth int) {
	for _, i := range random.Perm(6)[:random.IntN(6)] {
		name := filepath.Join(dir, []string{"a", "b c", "é", "%2F", "-\n", ".x"}[i])
		switch kind := random.IntN(5); {
		case kind == 0:
			require.NoError(t, os.Symlink("../a", name))
		case kind < 3 && depth > 0:
			require.NoError(t, os.Mkdir(name, 0o755))
			randomFolder(t, random, name, depth-1)
		default:
			require.NoError(t, os.WriteFile(name, bytes.Repeat([]byte("x"), random.IntN(9)), 0o644|fs.FileMode(random.IntN(2))<<6))
		}
	}
}

// failing stops answering after some requests, as a killed process stops sending them.
type failing struct {
	Remote
	left atomic.Int64
}

func (f *failing) Put(ctx context.Context, key string, r io.ReadSeeker) error {
	if f.left.Add(-1) < 0 {
		return bucket.ErrUnreachable
	}
	return f.Remote.Put(ctx, key, r)
}

func (f *failing) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	if f.left.Add(-1) < 0 {
		return nil, bucket.ErrUnreachable
	}
	return f.Remote.Open(ctx, key)
}

func TestAFolderArrivesWholeWhereverItsFirstUploadStopped(t *testing.T) {
	for seed := range uint64(25) {
		random, remote, dir, cache := rand.New(rand.NewPCG(seed, 0)), buckettest.Open(t), t.TempDir(), t.TempDir()
		randomFolder(t, random, dir, 3)
		cut := &failing{Remote: remote}
		cut.left.Store(random.Int64N(12))
		first, err := OpenShared(t.Context(), cache, cut)
		require.NoError(t, err)
		if _, err := first.Import(t.Context(), Source{Dir: dir}); err != nil {
			require.ErrorIs(t, err, bucket.ErrUnreachable)
		}
		restarted, err := OpenShared(t.Context(), cache, remote)
		require.NoError(t, err)
		id, copied := mustImport(t, restarted, Source{Dir: dir}), t.TempDir()
		require.NoError(t, newShared(t, remote).Extract(id, copied), seed)
		require.Equal(t, id, mustImport(t, newStore(t), Source{Dir: copied}), seed)
	}
}

const smallProject = "mkdir -p src lib/deep; for i in {1..20}; do echo s$i > src/$i; echo l$i > lib/deep/$i; done"

func TestAnEditSendsOnlyItsOwnPath(t *testing.T) {
	remote := buckettest.Open(t)
	id := mustImport(t, newShared(t, remote), Source{Dir: folderFrom(t, smallProject)})
	other, dir := newShared(t, remote), filepath.Join(t.TempDir(), "work")
	checkout := other.Checkout(dir, "")
	require.NoError(t, checkout.Create(id))
	sh(t, dir, "echo edited > src/1")
	before := remote.Traffic()
	_, err := other.Write(checkout.Save)
	require.NoError(t, err)
	after := remote.Traffic()
	require.EqualValues(t, 3, after.Puts-before.Puts, "the file and two listings")
	require.EqualValues(t, 4, after.Gets-before.Gets, "those, and an ancestor of all the rest")
}

func TestWhatWasFreedIsSentAgain(t *testing.T) {
	remote, dir := buckettest.Open(t), folderFrom(t, smallProject)
	store := newShared(t, remote)
	mustImport(t, store, Source{Dir: dir})
	for _, edit := range []string{"true", "echo edited > src/1"} {
		require.NoError(t, remote.Walk(t.Context(), "objects", func(o bucket.Object) error { return remote.Remove(t.Context(), o.Key) }))
		sh(t, dir, edit)
		require.NoError(t, newShared(t, remote).Fetch(mustImport(t, store, Source{Dir: dir})))
	}
}

func TestAFailureOfTheRemoteIsNeverAnAbsentPath(t *testing.T) {
	remote := buckettest.Open(t)
	id := mustImport(t, newShared(t, remote), Source{Dir: folderFrom(t, "printf xy > a")})
	key := remoteObjects + hashOf([]byte("xy"))
	_, err := newShared(t, &failing{Remote: remote}).ReadFile(id, "a")
	require.ErrorIs(t, err, bucket.ErrUnreachable)

	store := newShared(t, remote)
	require.NoError(t, remote.Put(t.Context(), key, strings.NewReader("yx")))
	require.ErrorContains(t, store.Extract(id, t.TempDir()), "in the bucket is damaged")
	require.NoError(t, remote.Remove(t.Context(), key))
	_, err = store.ReadFile(id, "a")
	require.ErrorContains(t, err, "the bucket lacks "+key)
	require.NotErrorIs(t, err, fs.ErrNotExist)
	_, err = store.ReadFile(id, "b")
	require.ErrorIs(t, err, fs.ErrNotExist)

	require.NoError(t, remote.Put(t.Context(), key, strings.NewReader("xy")))
	require.NoError(t, os.WriteFile(store.path(hashOf([]byte("xy"))), []byte("x"), 0o600))
	_, err = store.ReadFile(id, "a")
	require.ErrorContains(t, err, "try again")
	content, err := store.ReadFile(id, "a")
	require.NoError(t, err)
	require.Equal(t, "xy", string(content))
}

func archiveOf(t *testing.T, layer []byte) []byte {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	require.NoError(t, w.WriteHeader(&tar.Header{Name: "a/empty", Mode: 0o644}))
	require.NoError(t, w.WriteHeader(&tar.Header{Name: "a/layer.tar", Mode: 0o644, Size: int64(len(layer))}))
	_, err := w.Write(layer)
	require.NoError(t, err)
	require.NoError(t, w.WriteHeader(&tar.Header{Name: "b/layer.tar", Mode: 0o644, Typeflag: tar.TypeSymlink, Linkname: "../a/layer.tar"}))
	require.NoError(t, w.Close())
	return packed.Bytes()
}

func TestArchivesShareWhatTheyHaveInCommon(t *testing.T) {
	remote, layer := buckettest.Open(t), make([]byte, 24<<20)
	_, err := rand.NewChaCha8([32]byte{}).Read(layer)
	require.NoError(t, err)
	store, shifted := newShared(t, remote), archiveOf(t, append([]byte("one more file"), layer...))
	_, err = store.ImportArchive(bytes.NewReader(archiveOf(t, layer)))
	require.NoError(t, err)
	before := remote.Traffic()
	id, err := store.ImportArchive(bytes.NewReader(shifted))
	require.NoError(t, err)
	require.EqualValues(t, 3, remote.Traffic().Puts-before.Puts, "one piece and two listings")

	var written bytes.Buffer
	require.NoError(t, newShared(t, remote).WriteArchive(id, &written))
	require.Equal(t, hashOf(shifted), hashOf(written.Bytes()))
	_, err = store.ImportArchive(bytes.NewReader(shifted[:1<<20]))
	require.ErrorContains(t, err, "ends in the middle")
}

// BenchmarkSharedSnapshots has 1,000 source files and 19,000 of dependencies, of 2 KiB each and 50 to a folder.
func BenchmarkSharedSnapshots(b *testing.B) {
	dir := b.TempDir()
	for i := range 20_000 {
		folder := filepath.Join(dir, "src", fmt.Sprint(i/50))
		if i >= 1000 {
			folder = filepath.Join(dir, "node_modules", fmt.Sprint(i/50))
		}
		require.NoError(b, os.MkdirAll(folder, 0o755))
		require.NoError(b, os.WriteFile(filepath.Join(folder, fmt.Sprint(i)), fmt.Appendf(nil, "%2048d", i), 0o644))
	}
	var remote *bucket.Bucket
	var id ID
	var store *Store
	var checkout *Checkout
	measure := func(name string, step func(*testing.B) bucket.Traffic) {
		b.Run(name, func(b *testing.B) {
			var before bucket.Traffic
			for b.Loop() {
				before = step(b)
			}
			after := remote.Traffic()
			b.ReportMetric(float64(after.Gets-before.Gets), "gets/op")
			b.ReportMetric(float64(after.Puts-before.Puts), "puts/op")
			b.ReportMetric(float64(after.BytesUp-before.BytesUp), "B-up/op")
			b.ReportMetric(float64(after.BytesDown-before.BytesDown), "B-down/op")
		})
	}
	buckettest.Open(b) // the server's start is not measured
	measure("first", func(*testing.B) bucket.Traffic {
		remote = buckettest.Open(b)
		id = mustImport(b, newShared(b, remote), Source{Dir: dir})
		return bucket.Traffic{}
	})
	measure("cold", func(step *testing.B) bucket.Traffic {
		before := remote.Traffic()
		store = newShared(b, remote)
		checkout = store.Checkout(filepath.Join(b.TempDir(), "work"), "")
		require.NoError(step, checkout.Create(id))
		return before
	})
	measure("edit", func(step *testing.B) bucket.Traffic {
		before := remote.Traffic()
		require.NoError(step, os.WriteFile(checkout.dir+"/src/0/0", fmt.Appendf(nil, "edit %2043d", before.Puts), 0o644))
		_, err := store.Write(checkout.Save)
		require.NoError(step, err)
		return before
	})
}
