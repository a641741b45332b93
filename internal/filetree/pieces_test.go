package filetree

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/nightlab-dev/nightlab/internal/bucket/buckettest"
)

// largeFile is a checkout that holds one file, called "file".
type largeFile struct {
	*Checkout
	t      testing.TB
	path   string
	random *rand.ChaCha8
}

func newLargeFile(t testing.TB, store *Store, from ID) largeFile {
	dir := filepath.Join(t.TempDir(), "folder")
	f := largeFile{store.Checkout(dir, ""), t, filepath.Join(dir, "file"), rand.NewChaCha8([32]byte{})}
	require.NoError(t, f.Create(from))
	return f
}

func (f largeFile) noise(size int) []byte {
	data := make([]byte, size)
	_, _ = f.random.Read(data)
	return data
}

func (f largeFile) write(offset int64, data []byte) {
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE, 0o644)
	require.NoError(f.t, err)
	_, err = file.WriteAt(data, offset)
	require.NoError(f.t, errors.Join(err, file.Close()))
}

func (f largeFile) read() []byte {
	data, err := os.ReadFile(f.path)
	require.NoError(f.t, err)
	return data
}

func (f largeFile) save() ID {
	id, err := f.store.Write(f.Save)
	require.NoError(f.t, err)
	return id
}

func (f largeFile) differs(before, after Entry) bool {
	changes, err := f.store.Compare(before, after, func(string, bool) bool { return false })
	require.NoError(f.t, err)
	return len(changes) > 0
}

func storedBytes(t testing.TB, store *Store) (total int64) {
	require.NoError(t, (&interruptedObjects{dir: store.objects}).Walk(t.Context(), func(_ string, size int64, _ time.Time) error {
		total += size
		return nil
	}))
	return total
}

func TestAFileThatGrowsOrChangesInPlaceIsStoredAboutOnce(t *testing.T) {
	const size, snapshots = 8<<20 + 100, 6
	for name, offsetOf := range map[string]func(int64) int64{
		"appended to":      func(i int64) int64 { return size + 4096*i },
		"changed in place": func(i int64) int64 { return i << 20 },
	} {
		t.Run(name, func(t *testing.T) {
			remote := buckettest.Open(t)
			f, elsewhere := newLargeFile(t, newShared(t, remote), ""), newShared(t, remote)
			f.write(0, f.noise(size))
			for i := range int64(snapshots) {
				f.write(offsetOf(i), f.noise(4096))
				require.True(t, bytes.Equal(f.read(), newLargeFile(t, elsewhere, f.save()).read()))
			}
			require.Less(t, storedBytes(t, f.store), int64(size+snapshots*maxPiece))
			require.Equal(t, storedBytes(t, f.store), storedBytes(t, elsewhere), "the bucket holds the same")
		})
	}
}

func TestASparseFileStaysSparse(t *testing.T) {
	const size = 50 << 30
	offsets := []int64{0, 100 << 10, 20<<30 + 1}
	f := newLargeFile(t, newStore(t), "")
	for _, offset := range offsets {
		f.write(offset, []byte("data"))
	}
	require.NoError(t, os.Truncate(f.path, size))
	id := f.save()
	require.Less(t, storedBytes(t, f.store), int64(4*blockSize))

	restored := newLargeFile(t, f.store, id)
	var stat unix.Stat_t
	require.NoError(t, unix.Stat(restored.path, &stat))
	require.EqualValues(t, size, stat.Size)
	require.Less(t, stat.Blocks*512, int64(1<<20))
	file, err := os.Open(restored.path)
	require.NoError(t, err)
	for _, offset := range offsets {
		got := make([]byte, 6)
		_, err := file.ReadAt(got, offset)
		require.NoError(t, err)
		require.Equal(t, "data\x00\x00", string(got))
	}
	require.NoError(t, file.Close())

	_, err = f.store.ReadFile(id, "file")
	require.ErrorIs(t, err, ErrLimit, "it would not fit in memory")
	require.NoError(t, os.Truncate(f.path, MaxSparseSize+1))
	_, err = f.store.Write(f.Save)
	require.ErrorIs(t, err, ErrLimit)
}

func TestAnImportKeepsALargeFileWhole(t *testing.T) {
	store, content := newStore(t), bytes.Repeat([]byte("line\n"), maxWholeFile)
	source := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(source, "file"), content, 0o644))
	imported := mustImport(t, store, Source{Dir: source})
	require.Equal(t, ID(hashOf([]byte("f 644 5242880 1577836800000000000 file\x00"+hashOf(content)+"\x00"))), imported)

	f, before := newLargeFile(t, store, imported), storedBytes(t, store)
	f.write(0, content)
	require.False(t, f.differs(Root("", imported), Root("", f.save())))
	require.Less(t, storedBytes(t, store)-before, int64(blockSize), "the same bytes are not stored again")

	f.Checkout = store.Checkout(f.dir, "") // as after a restart, it knows nothing of its files
	inPieces := f.save()
	entry, err := store.Lookup(inPieces, "file")
	require.NoError(t, err)
	require.True(t, entry.InPieces)
	require.False(t, f.differs(Root("", imported), Root("", inPieces)))
	require.False(t, f.differs(Root("", inPieces), Root("", imported)))
	f.write(3<<20, []byte("X"))
	require.True(t, f.differs(Root("", imported), Root("", f.save())))
}

func TestTheListOfPiecesIsStable(t *testing.T) {
	f := newLargeFile(t, newStore(t), "")
	ones := bytes.Repeat([]byte{1}, 260<<10)
	f.write(0, ones)
	f.write(2<<20, []byte("end"))
	require.NoError(t, os.Chmod(f.path, 0o644))
	require.NoError(t, os.Chtimes(f.path, Epoch, Epoch))
	list := "f 0 262144 0 000000000000000\x00" + hashOf(ones[:256<<10]) + "\x00" +
		"f 0 4096 0 000000000262144\x00" + hashOf(ones[:4<<10]) + "\x00" +
		"f 0 3 0 000000002097152\x00" + hashOf([]byte("end")) + "\x00"
	require.Equal(t, ID(hashOf([]byte("p 644 2097155 1577836800000000000 file\x00"+hashOf([]byte(list))+"\x00"))), f.save())
}

func TestASnapshotStoresThePiecesThatAKilledWriterLeftOut(t *testing.T) {
	f := newLargeFile(t, newStore(t), "")
	content := f.noise(2 << 20)
	f.write(0, content)
	id := f.save()
	f.known["file"].checkedAt = time.Now().Add(time.Hour)
	require.NoError(t, os.Remove(f.store.path(hashOf(content[:maxPiece]))))
	require.Error(t, f.store.Extract(id, t.TempDir()))
	require.True(t, bytes.Equal(content, newLargeFile(t, f.store, f.save()).read()))
}

// change makes a random change, or none, often at the edge of a block or a piece.
func (f largeFile) change(random *rand.Rand) {
	offset := random.Int64N(8)*maxPiece + random.Int64N(3)*blockSize + random.Int64N(3)
	size := []int{1, blockSize, maxPiece + 1}[random.IntN(3)]
	switch random.IntN(6) {
	case 0:
		require.NoError(f.t, os.Truncate(f.path, offset))
	case 1:
		f.write(offset, make([]byte, size))
	case 2:
		f.write(0, f.read()) // the same bytes, with the holes filled in
	case 3:
		f.write(int64(len(f.read())), f.noise(size))
	default:
		f.write(offset, f.noise(size))
	}
}

func TestEverySnapshotOfAChangingFileReadsBackAndComparesByContent(t *testing.T) {
	for seed := range uint64(8) {
		random, store := rand.New(rand.NewPCG(seed, 0)), newStore(t)
		first := bytes.Repeat([]byte("x"), 6*maxPiece)
		imported, err := store.ImportFile("file", first, false)
		require.NoError(t, err)
		f, ids, contents := newLargeFile(t, store, imported), []ID{imported}, [][]byte{first}
		for range 10 {
			f.change(random)
			if random.IntN(4) == 0 {
				f.Checkout = store.Checkout(f.dir, "")
			}
			peeked, err := f.Peek(nil)
			require.NoError(t, err)
			id, content := f.save(), f.read()
			for i, earlier := range ids {
				want := !bytes.Equal(contents[i], content)
				require.Equal(t, want, f.differs(Root("", earlier), Root("", id)), "seed %d", seed)
				require.Equal(t, want, f.differs(Root("", earlier), peeked), "seed %d", seed)
			}
			ids, contents = append(ids, id), append(contents, content)
		}
		for i, id := range ids {
			read, err := store.ReadFile(id, "file")
			require.NoError(t, err)
			for _, got := range [][]byte{read, newLargeFile(t, store, id).read(), onlyFileOfTar(t, store, id)} {
				require.True(t, bytes.Equal(contents[i], got), "seed %d, snapshot %d", seed, i)
			}
		}
	}
}

func onlyFileOfTar(t *testing.T, store *Store, id ID) []byte {
	packed, err := store.Tar(id, MaxFileSize)
	require.NoError(t, err)
	archive := tar.NewReader(bytes.NewReader(packed))
	_, err = archive.Next()
	require.NoError(t, err)
	content, err := io.ReadAll(archive)
	require.NoError(t, err)
	return content
}

func TestASweepKeepsThePiecesOfEverySnapshotThatIsLeft(t *testing.T) {
	sweep := func(store *Store, kept []ID, removals int64) error {
		source := &interruptedObjects{dir: store.objects}
		source.left.Store(removals)
		ranking, err := NewRanking(t.Context(), source, time.Now().Add(time.Hour), func(Entry) bool { return false }, nil)
		require.NoError(t, err)
		ranking.Mark(Needed, kept...)
		require.NoError(t, errors.Join(ranking.Finish(t.Context(), Needed), ranking.CheckAbove(Unwanted)))
		return ranking.Sweep(t.Context(), Unwanted)
	}
	for seed := range uint64(8) {
		random, f := rand.New(rand.NewPCG(seed, 1)), newLargeFile(t, newStore(t), "")
		f.write(0, f.noise(6*maxPiece))
		var ids []ID
		for range 6 {
			f.change(random)
			ids = append(ids, f.save())
		}
		kept := ids[random.IntN(len(ids))]
		if err := sweep(f.store, []ID{kept}, random.Int64N(12)); err != nil {
			require.ErrorIs(t, err, errKilled)
		}
		store, err := Open(filepath.Dir(f.store.objects))
		require.NoError(t, err)
		for _, id := range slices.DeleteFunc(ids, func(id ID) bool { return id != kept && !store.has(string(id)) }) {
			_, err := store.ReadFile(id, "file")
			require.NoError(t, err, "seed %d", seed)
		}
		require.NoError(t, sweep(store, nil, 1000))
		require.Zero(t, storedBytes(t, store), "seed %d", seed)
	}
}

func TestAFileInPiecesArrivesWholeWhereverItsFirstUploadStopped(t *testing.T) {
	for puts := range int64(8) {
		remote := buckettest.Open(t)
		broken := &failing{Remote: remote}
		broken.left.Store(puts)
		f := newLargeFile(t, newShared(t, broken), "")
		f.write(0, f.noise(6*maxPiece))
		_, err := f.store.Write(f.Save)
		require.Error(t, err)
		broken.left.Store(1000)
		got, err := newShared(t, remote).ReadFile(f.save(), "file")
		require.NoError(t, err)
		require.True(t, bytes.Equal(f.read(), got), "after %d uploads", puts)
	}
}
