// Package store reads and writes a lab's files, in a folder or a bucket.
//
// A write is durable, and whole or absent. Only a missing file gives fs.ErrNotExist.
// A call to a bucket fails once its context has ended. A folder ignores the context,
// so that a run can still store its snapshots after Ctrl-C.
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/bucket"
)

// backend is a folder or a bucket. Path documents its methods.
type backend interface {
	create(ctx context.Context, key string, write func(io.Writer) error) error
	put(ctx context.Context, key string, text []byte) error
	remove(ctx context.Context, key string) error
	open(ctx context.Context, key string) (io.ReadCloser, error)
	has(ctx context.Context, key string) (bool, error)
	onDisk(ctx context.Context, key string) (string, error)
	names(ctx context.Context, dir string) ([]string, error)
	walk(ctx context.Context, dir string, visit func(bucket.Object) error) error
	locate(key string) string

	// A folder can append to a file and a bucket cannot, so each keeps journals in its own way.
	openJournal(ctx context.Context, key string) (*transcript.Journal, error)
	readJournal(ctx context.Context, key string) (io.ReadCloser, error)
	beginJournal(ctx context.Context, key string, write func(io.Writer) error) error
	sealJournal(ctx context.Context, key string) error
}

// Path is a file or folder in a store.
type Path struct {
	backend backend
	key     string
}

// Key is the slash-separated path from the store's root.
func (p Path) Key() string { return p.key }

// String is the full path or URL, for a message.
func (p Path) String() string { return p.backend.locate(p.key) }

// Join gives a path below p.
func (p Path) Join(elements ...string) Path {
	return Path{p.backend, path.Join(append([]string{p.key}, elements...)...)}
}

// Create stores what write produces. It never replaces a file: if p exists, the error is fs.ErrExist.
func (p Path) Create(ctx context.Context, write func(io.Writer) error) error {
	return p.backend.create(ctx, p.key, write)
}

// Remove does nothing if p is missing.
func (p Path) Remove(ctx context.Context) error { return p.backend.remove(ctx, p.key) }

// Open reads the file.
func (p Path) Open(ctx context.Context) (io.ReadCloser, error) { return p.backend.open(ctx, p.key) }

// Exists reports whether there is a file at p.
func (p Path) Exists(ctx context.Context) (bool, error) { return p.backend.has(ctx, p.key) }

// OnDisk gives a path on this machine for a file that never changes. It downloads one that is in a bucket.
func (p Path) OnDisk(ctx context.Context) (string, error) { return p.backend.onDisk(ctx, p.key) }

// Walk visits the files below p, at any depth.
func (p Path) Walk(ctx context.Context, visit func(bucket.Object) error) error {
	return p.backend.walk(ctx, p.key, visit)
}

// List gives the sorted names directly in p, without hidden files. A missing folder is empty.
func (p Path) List(ctx context.Context) ([]string, error) {
	names, err := p.backend.names(ctx, p.key)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, ".") }), nil
}

// Bytes reads the whole file. It reports false for a missing one.
func (p Path) Bytes(ctx context.Context) ([]byte, bool, error) {
	file, err := p.Open(ctx)
	if err != nil {
		return nil, false, Ignore(fs.ErrNotExist, err)
	}
	text, err := io.ReadAll(file)
	err = errors.Join(err, file.Close())
	return text, err == nil, err
}

// Ignore gives nil for the expected error, such as fs.ErrExist, and any other error as it is.
func Ignore(expected, err error) error {
	if errors.Is(err, expected) {
		return nil
	}
	return err
}

// Damaged is the error for a stored file whose content is not valid.
func Damaged(path string, cause error) error {
	return fmt.Errorf("%s is damaged (%w); restore it from a backup, or move it away", path, cause)
}

// The names that both the notebook and gc's inventory rely on. docs/storage.md has the whole layout.
const (
	MarkersDir  = "in-use"   // in a bucket's root: which machines are using the lab
	RestartsDir = "restarts" // in an experiment's folder
	TalliesDir  = "tallies"  // in an experiment's folder, in format 1
	// FreedFile is put in a trial's folder before gc removes its snapshots. It is empty, so that a full disk has room for it.
	FreedFile = "freed"
)

// GradePrefix keeps a regrade's files apart from those of the first grading, whose id is empty.
func GradePrefix(grading string) string {
	if grading == "" {
		return ""
	}
	return "grade-" + grading + "."
}

// ResultSuffix follows a trial's key in the name of its scored record.
func ResultSuffix(grading string) string { return "." + GradePrefix(grading) + "json" }
