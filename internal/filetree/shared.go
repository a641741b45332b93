package filetree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/singleflight"
)

const (
	remoteObjects     = "objects/objects/"
	parallelTransfers = 32
	maxRemembered     = 250_000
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
	// An object in the cache need not be in the remote. These were seen there.
	uploaded refSet
	// These folders are in the cache with all that they hold.
	fetched  refSet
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

// refSet saves work that could be done again, so it starts afresh when it is full.
type refSet struct {
	mu   sync.Mutex
	refs map[string]bool
}

func (r *refSet) has(ref string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.refs[ref]
}

func (r *refSet) add(ref string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refs == nil || len(r.refs) >= maxRemembered {
		r.refs = map[string]bool{}
	}
	r.refs[strings.Clone(ref)] = true // a copy, or it would keep its whole listing in memory
}

// object is a file's content or a folder's listing.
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
			if child := (object{e.Ref, e.Kind == Folder}); e.Kind != Link && e.Ref != "" && !listed[child] {
				found, listed[child] = append(found, child), true
			}
		}
	}
	return found, nil
}

// inParallel calls transfer for each object, and starts no more after a failure.
func inParallel(objects []object, transfer func(i int, o object) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(parallelTransfers)
	for i, o := range objects {
		group.Go(func() error {
			if failed.Err() != nil {
				return nil
			}
			if err := checkRef(o.ref); err != nil {
				return err
			}
			return transfer(i, o)
		})
	}
	return group.Wait()
}
