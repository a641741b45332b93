package notebook

import (
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Memo keeps the result of slow work that is done once per key.
type Memo[T any] struct{ dir address }

// MemoOf opens the lab's memo of one kind.
func MemoOf[T any](lab *Lab, kind string) Memo[T] { return Memo[T]{dir: lab.at(kind)} }

// MachineMemoOf is MemoOf for what holds only on this machine, and so never goes to a bucket.
func MachineMemoOf[T any](lab *Lab, kind string) Memo[T] {
	return Memo[T]{dir: address{folderStore(lab.Dir), kind}}
}

func (m Memo[T]) path(key string) address { return m.dir.join(key + ".json") }

// Has reports whether a value is known to be stored for key. It is for deciding
// whether work may be skipped, where false is the safe answer.
func (m Memo[T]) Has(key string) bool {
	found, err := m.path(key).exists()
	return found && err == nil
}

// Forget removes the value stored for key, if there is one.
func (m Memo[T]) Forget(key string) error { return m.path(key).remove() }

// Get gives the stored value for key, or else computes and stores it. If two
// processes race, both get the value that was stored first.
func (m Memo[T]) Get(key string, compute func() (T, error)) (T, error) {
	path := m.path(key)
	value, found, err := read[T](path)
	if found || err != nil {
		return value, err
	}
	if value, err = compute(); err != nil {
		return value, err
	}
	if err := writeFirst(path, value); err != nil {
		return value, err
	}
	if first, found, err := read[T](path); found || err != nil {
		return first, err
	}
	return value, nil // forgotten meanwhile
}

// The kinds of memo that gc keeps only for as long as their trees stay.
const (
	ReadiedMemos = "readied" // a snapshot after a ticket's own steps, by ReadiedKey
	ImageMemos   = "images"  // the folder that holds an image, by its id
)

// ReadiedKey names what the steps with this digest made of a snapshot.
func ReadiedKey(before filetree.ID, steps string) string {
	return digest.Of([]string{string(before), steps})
}
