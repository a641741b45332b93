package filetree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var errKilled = errors.New("killed")

// interruptedObjects is a store's folder, with a limit on removals.
type interruptedObjects struct {
	dir  string
	left atomic.Int64
}

func (m *interruptedObjects) Walk(_ context.Context, visit func(string, int64, time.Time) error) error {
	entries, err := os.ReadDir(m.dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil {
			err = visit(entry.Name(), info.Size(), info.ModTime())
		}
		if err != nil {
			return err
		}
	}
	return err
}

func (m *interruptedObjects) Open(_ context.Context, name string) (io.ReadCloser, error) {
	return os.Open(filepath.Join(m.dir, name))
}

func (m *interruptedObjects) Remove(_ context.Context, name string) error {
	if m.left.Add(-1) < 0 {
		return errKilled
	}
	return os.Remove(filepath.Join(m.dir, name))
}

// tangle stores folders that share files and folders at any depth. Some files have the bytes of a listing.
func tangle(t *testing.T, store *Store, random *rand.Rand) (folders []ID) {
	contents := [][]byte{{}, []byte("f 644 1 0 not a listing")}
	_, err := store.Write(func(b *Batch) (ID, error) {
		for range 30 {
			var entries []Entry
			for n := range 1 + random.IntN(3) {
				e := Entry{Name: fmt.Sprint(n), Kind: File}
				if len(folders) > 0 && random.IntN(2) == 0 {
					e = Root(e.Name, folders[random.IntN(len(folders))])
				} else {
					contents = append(contents, fmt.Append(nil, random.Int()))
					content := contents[random.IntN(len(contents))]
					ref, err := b.addBytes(content)
					require.NoError(t, err)
					e.Ref, e.Size = ref, int64(len(content))
				}
				entries = append(entries, normalised(e))
			}
			id, err := b.Folder(entries)
			require.NoError(t, err)
			folders, contents = append(folders, id), append(contents, encode(entries))
		}
		return "", nil
	})
	require.NoError(t, err)
	return folders
}

func TestWhereverASweepStopsEveryListingLeftIsWhole(t *testing.T) {
	for seed := range uint64(100) {
		random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
		store, err := Open(dir)
		require.NoError(t, err)
		folders := tangle(t, store, random)
		source := &interruptedObjects{dir: store.objects}
		source.left.Store(random.Int64N(30))
		ranking, err := NewRanking(t.Context(), source, time.Now().Add(time.Hour), func(Entry) bool { return false }, nil)
		require.NoError(t, err)
		ranks, cut := map[ID]Rank{}, Rank(random.IntN(8))
		for range 6 {
			id, rank := folders[random.IntN(len(folders))], Rank(1+random.IntN(8))
			ranks[id] = max(ranks[id], rank)
			ranking.Mark(rank, id)
		}
		require.NoError(t, ranking.Finish(t.Context(), Needed))
		require.NoError(t, ranking.CheckAbove(cut))
		if err := ranking.Sweep(t.Context(), cut); err != nil {
			require.ErrorIs(t, err, errKilled)
		}

		store, err = Open(dir)
		require.NoError(t, err)
		for _, id := range folders {
			// One that is named only as a file is never read, and passes for a file.
			if i, _ := ranking.find(string(id)); ranks[id] <= cut && (!store.has(string(id)) || !ranking.objects[i].folder) {
				continue
			}
			require.NoError(t, store.Walk(id, func(_ string, e Entry) (_ bool, err error) {
				if e.Kind == File {
					_, err = store.Content(e)
				}
				return true, err
			}), "seed %d", seed)
		}
	}
}

func TestIDsAreFoundByTheirType(t *testing.T) {
	type inner struct{ hidden ID }
	value := struct {
		Text   string
		Empty  ID
		Absent *inner
		Deep   []map[ID]*inner
	}{Text: "no", Deep: []map[ID]*inner{{"key": {hidden: "value"}}}}
	require.Equal(t, []ID{"key", "value"}, IDsIn(value))
}
