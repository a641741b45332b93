package filetree

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

const (
	maxCachedEntries = 100_000
	abandonedAfter   = 24 * time.Hour
)

// Store holds folders by content. Goroutines and processes may share one.
//
// Every file or piece of one, and every listing, is an object named by its SHA-256.
// All objects are in one folder, so that one sync makes all new names durable.
type Store struct {
	objects, tmp string
	shared       *remoteState // nil unless the folder is the cache of a remote

	mu       sync.Mutex
	listings map[ID][]Entry
	cached   int
}

// Open opens the store in dir, creating it if need be.
func Open(dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	s := &Store{objects: filepath.Join(dir, "objects"), tmp: filepath.Join(dir, "tmp"), listings: map[ID][]Entry{}}
	if _, err := os.Stat(s.tmp); err == nil {
		return s, s.removeAbandoned()
	}
	err = errors.Join(os.MkdirAll(s.objects, 0o700), os.MkdirAll(s.tmp, 0o700))
	if err != nil {
		return nil, fmt.Errorf("create the file store: %w", err)
	}
	return s, errors.Join(syncPath(dir), syncPath(filepath.Dir(dir)))
}

// ScratchDir is where objects are written before they get their names.
func (s *Store) ScratchDir() string { return s.tmp }

// removeAbandoned removes old temporary files. It goes by age, since their writer may be on another machine.
func (s *Store) removeAbandoned() error {
	leftovers, err := os.ReadDir(s.tmp)
	for _, leftover := range leftovers {
		if info, statErr := leftover.Info(); statErr == nil && time.Since(info.ModTime()) > abandonedAfter {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.tmp, leftover.Name())))
		}
	}
	return err
}

// List returns a folder's entries, sorted by name. The caller must not change them.
func (s *Store) List(id ID) ([]Entry, error) {
	s.mu.Lock()
	entries, found := s.listings[id]
	s.mu.Unlock()
	if found || id == "" {
		return entries, nil
	}
	data, err := s.read(string(id))
	if err != nil {
		return nil, err
	}
	if entries, err = decode(data); err != nil {
		return nil, fmt.Errorf("stored object %s: %w", id, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cached += len(entries); s.cached > maxCachedEntries {
		clear(s.listings)
		s.cached = len(entries)
	}
	s.listings[id] = entries
	return entries, nil
}

// Lookup finds a slash-separated path in a folder. If there is nothing at that
// path, the error wraps fs.ErrNotExist.
func (s *Store) Lookup(id ID, name string) (Entry, error) {
	entry := Root("", id)
	if name = path.Clean(name); name == "." {
		return entry, nil
	}
	for part := range strings.SplitSeq(name, "/") {
		entries, err := s.List(entry.ID())
		if err != nil {
			return Entry{}, err
		}
		if entry = Find(entries, part); entry.Kind == 0 {
			return Entry{}, fmt.Errorf("%q: %w", name, fs.ErrNotExist)
		}
	}
	return entry, nil
}

// Sub returns the folder at a path inside id.
func (s *Store) Sub(id ID, name string) (ID, error) {
	entry, err := s.Lookup(id, name)
	if err == nil && entry.Kind != Folder {
		err = fmt.Errorf("%q is not a folder", name)
	}
	return entry.ID(), err
}

// ReadFile returns the content of the regular file at a path inside id.
func (s *Store) ReadFile(id ID, name string) ([]byte, error) {
	entry, err := s.Lookup(id, name)
	if err != nil {
		return nil, err
	}
	return s.Content(entry)
}

// Content returns the bytes of a regular file.
func (s *Store) Content(file Entry) ([]byte, error) {
	if file.Kind != File {
		return nil, fmt.Errorf("%q is not a regular file", file.Name)
	}
	if file.InPieces {
		return s.joinPieces(file)
	}
	return s.read(file.Ref)
}

func (s *Store) open(ref string) (*os.File, error) {
	if err := s.ensureCached(ref); err != nil {
		return nil, err
	}
	object, err := cwd.openFile(s.path(ref), os.O_RDONLY)
	if err != nil {
		return nil, unreadable(err)
	}
	return object, nil
}

func (s *Store) read(ref string) ([]byte, error) {
	if err := s.ensureCached(ref); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(s.path(ref))
	if err != nil {
		return nil, unreadable(err)
	}
	if hashOf(data) != ref {
		return nil, s.damaged(ref)
	}
	return data, nil
}

func (s *Store) path(ref string) string { return s.objects + "/" + ref }

func (s *Store) has(ref string) bool { return hostpath.ExistsOrIsLink(s.path(ref)) }

func (s *Store) damaged(ref string) error {
	if s.shared != nil {
		_ = os.Remove(s.path(ref)) // if this fails, the next read says the same
		return fmt.Errorf("the cached copy %s was damaged: try again, which replaces it", s.path(ref))
	}
	return fmt.Errorf("%s is damaged: restore it from a backup", s.path(ref))
}

// unreadable does not wrap err: a lost object must not be mistaken for a missing path in a folder.
func unreadable(err error) error {
	return errors.New("read the file store: " + err.Error())
}

func checkRef(ref string) error {
	if len(ref) != 2*sha256.Size || strings.Trim(ref, "0123456789abcdef") != "" {
		return fmt.Errorf("%q does not name a stored object", ref)
	}
	return nil
}
