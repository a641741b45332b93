package notebook

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Lab is the folder that holds everything stored.
type Lab struct {
	Dir   string // absolute
	ID    string // tells this lab's workflows from others' on a shared Temporal server
	Files *filetree.Store
}

type labFile struct {
	Format int    `json:"format"`
	ID     string `json:"id"`
}

const labFileName = "lab.json"

// Create opens the lab in dir, making it if need be.
func Create(dir string) (*Lab, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, badinput.Errorf("cannot use %s as the lab: %w", dir, err)
	}
	if slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return !strings.HasPrefix(entry.Name(), draftPrefix) }) {
		return Open(dir)
	}
	fresh := labFile{Format: Format, ID: strings.ToLower(rand.Text()[:8])}
	if err := writeFirst(filepath.Join(dir, labFileName), fresh); err != nil {
		return nil, err
	}
	// A lab often lies inside the user's repository.
	if err := os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), fileMode); err != nil {
		return nil, err
	}
	return Open(dir)
}

// Open opens an existing lab.
func Open(dir string) (*Lab, error) {
	header, found, err := read[labFile](filepath.Join(dir, labFileName))
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, badinput.Errorf("%s is not a lab; name one with --lab or NIGHTLAB_LAB (`nightlab run` makes one in a new or empty folder)", dir)
	}
	if header.Format > Format {
		return nil, badinput.Errorf("the lab in %s has format %d, and this nightlab reads up to %d; upgrade nightlab", dir, header.Format, Format)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	files, err := filetree.Open(filepath.Join(dir, "objects"))
	if err != nil {
		return nil, err
	}
	return &Lab{Dir: dir, ID: header.ID, Files: files}, nil
}

// Local names a path among this machine's scratch files, all of which can be
// rebuilt from the records.
func (l *Lab) Local(elements ...string) string {
	return filepath.Join(append([]string{l.Dir, "local"}, elements...)...)
}

// Names lists the lab's experiments.
func (l *Lab) Names() ([]string, error) {
	return list(filepath.Join(l.Dir, "experiments"))
}

// Memo keeps the result of slow work that is done once per key.
type Memo[T any] struct{ dir string }

// MemoOf opens the lab's memo of one kind.
func MemoOf[T any](lab *Lab, kind string) Memo[T] {
	return Memo[T]{dir: filepath.Join(lab.Dir, kind)}
}

func (m Memo[T]) path(key string) string { return filepath.Join(m.dir, key+".json") }

// Has reports whether a value is stored for key.
func (m Memo[T]) Has(key string) bool {
	_, err := os.Stat(m.path(key))
	return err == nil
}

// Forget removes the value stored for key, if there is one.
func (m Memo[T]) Forget(key string) error { return os.RemoveAll(m.path(key)) }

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
