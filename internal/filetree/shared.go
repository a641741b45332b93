package filetree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"

	"golang.org/x/sync/singleflight"

	"github.com/nightlab-dev/nightlab/internal/parallel"
)

const (
	remoteObjects = "objects/objects/"
	maxRemembered = 250_000
)

// Remote keeps objects for many machines. Its methods are safe for concurrent use.
type Remote interface {
	Put(key string, r io.ReadSeeker) error
	// Open fails with fs.ErrNotExist if the key is absent.
	Open(key string) (io.ReadCloser, error)
	Has(key string) (bool, error)
}

// sharing is what a Store knows of its remote.
type sharing struct {
	remote Remote
	// An object that was once in the remote may have been freed since. Its witness
	// is a folder that holds it, so one request can prove thousands of objects.
	witnesses holders
	// These folders are in the cache, with all that they hold.
	fetched  holders
	fetching singleflight.Group
}

// OpenShared opens a store that is kept in remote, with dir as its cache. A
// folder is wholly in the remote once the call that stores it has returned.
func OpenShared(dir string, remote Remote) (*Store, error) {
	s, err := Open(dir)
	if err != nil {
		return nil, err
	}
	s.shared = &sharing{remote: remote}
	return s, nil
}

// IsShared reports whether other machines use the store.
func (s *Store) IsShared() bool { return s.shared != nil }

// remoteError keeps the remote's error matchable, unless it could pass for an absent path.
func remoteError(verb, ref string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s stored object %s: %s", verb, ref, err.Error())
	}
	return fmt.Errorf("%s stored object %s: %w", verb, ref, err)
}

// holders remembers a folder that each of some objects lies in, at any depth.
// It only saves work, so it starts afresh when it is full.
type holders struct {
	mu    sync.Mutex
	byRef map[string]ID
}

func (h *holders) of(ref string) ID {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byRef[ref]
}

func (h *holders) note(objects []object, folder ID) {
	folder = ID(strings.Clone(string(folder))) // or it would keep a whole listing in memory
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, o := range objects {
		if h.byRef == nil || len(h.byRef) >= maxRemembered {
			h.byRef = map[string]ID{}
		}
		h.byRef[strings.Clone(o.ref)] = folder
	}
}

// object is a file's content or a folder's listing. A list of pieces counts as a folder.
type object struct {
	ref    string
	folder bool
}

// inside returns the objects that the folders among objects name, each once.
func (s *Store) inside(objects []object) ([]object, error) {
	var found []object
	listed := map[object]bool{}
	for _, parent := range objects {
		if !parent.folder {
			continue
		}
		entries, err := s.List(ID(parent.ref))
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if child := (object{e.Ref, e.listing() != ""}); e.Kind != Link && e.Ref != "" && !listed[child] {
				found, listed[child] = append(found, child), true
			}
		}
	}
	return found, nil
}

// inParallel calls transfer for each object, and starts no more after a failure.
func inParallel(objects []object, transfer func(object) error) error {
	return parallel.Each(context.Background(), objects, func(o object) error {
		if err := checkRef(o.ref); err != nil {
			return err
		}
		return transfer(o)
	})
}
