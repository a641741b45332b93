package notebook

import (
	"context"

	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Memo keeps the result of slow work that is done once per key.
type Memo[T any] struct {
	ctx context.Context
	dir store.Path
}

// MemoOf opens the lab's memo of one kind.
func MemoOf[T any](lab *Lab, kind string) Memo[T] { return Memo[T]{lab.ctx, lab.root.Join(kind)} }

// MachineMemoOf is MemoOf for results that are valid only on this machine, and so never go to a bucket.
func MachineMemoOf[T any](lab *Lab, kind string) Memo[T] {
	return Memo[T]{lab.ctx, store.InFolder(lab.Dir).Join(kind)}
}

func (m Memo[T]) path(key string) store.Path { return m.dir.Join(key + ".json") }

// Has reports whether a value is known to be stored for key. It is for deciding
// whether work may be skipped, where false is the safe answer.
func (m Memo[T]) Has(key string) bool {
	found, err := m.path(key).Exists(m.ctx)
	return found && err == nil
}

// Forget removes the value stored for key, if there is one.
func (m Memo[T]) Forget(key string) error { return m.path(key).Remove(m.ctx) }

// Get gives the stored value for key, or else computes and stores it. If two
// processes race, both get the value that was stored first.
func (m Memo[T]) Get(key string, compute func() (T, error)) (T, error) {
	path := m.path(key)
	value, found, err := store.Read[T](m.ctx, path)
	if found || err != nil {
		return value, err
	}
	if value, err = compute(); err != nil {
		return value, err
	}
	if err := store.WriteFirst(m.ctx, path, value); err != nil {
		return value, err
	}
	if first, found, err := store.Read[T](m.ctx, path); found || err != nil {
		return first, err
	}
	return value, nil // another process has removed it since
}

// The kinds of memo that gc keeps only while the snapshots that they name are kept.
const (
	ReadiedMemos = "readied" // a snapshot after a ticket's own steps, by ReadiedKey
	ImageMemos   = "images"  // the folder that holds an image, by its id
)

// ReadiedKey is the key for the result of running the steps with this digest on a snapshot.
func ReadiedKey(before filetree.ID, steps string) string {
	return digest.Of([]string{string(before), steps})
}
