package notebook

import (
	"io"
	"path"

	"github.com/nightlab-dev/nightlab/internal/bucket"
)

// store holds a lab's files, by slash-separated keys. A write is durable, and
// whole or absent. Only a missing file gives fs.ErrNotExist.
type store interface {
	// create never replaces a file: if key exists, the error is fs.ErrExist.
	create(key string, write func(io.Writer) error) error
	put(key string, text []byte) error
	// remove does nothing if key is missing.
	remove(key string) error

	open(key string) (io.ReadCloser, error)
	has(key string) (bool, error)
	// onDisk gives a local path for a file that never changes.
	onDisk(key string) (string, error)

	// names is sorted, and has one level. A missing folder is empty.
	names(dir string) ([]string, error)
	// walk visits the files at any depth.
	walk(dir string, visit func(bucket.Object) error) error

	// locate names key for a message.
	locate(key string) string
}

// address is a file or folder in a store.
type address struct {
	store store
	key   string
}

func (l *Lab) at(elements ...string) address { return address{store: l.store}.join(elements...) }

func (a address) join(elements ...string) address {
	return address{a.store, path.Join(append([]string{a.key}, elements...)...)}
}

// plus lengthens the last name.
func (a address) plus(ending string) address { return address{a.store, a.key + ending} }

func (a address) create(write func(io.Writer) error) error   { return a.store.create(a.key, write) }
func (a address) remove() error                              { return a.store.remove(a.key) }
func (a address) open() (io.ReadCloser, error)               { return a.store.open(a.key) }
func (a address) exists() (bool, error)                      { return a.store.has(a.key) }
func (a address) onDisk() (string, error)                    { return a.store.onDisk(a.key) }
func (a address) walk(visit func(bucket.Object) error) error { return a.store.walk(a.key, visit) }
func (a address) String() string                             { return a.store.locate(a.key) }
