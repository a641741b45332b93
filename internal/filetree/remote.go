package filetree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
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
	Put(ctx context.Context, key string, r io.ReadSeeker) error
	// Open fails with fs.ErrNotExist if the key is absent.
	Open(ctx context.Context, key string) (io.ReadCloser, error)
	Has(ctx context.Context, key string) (bool, error)
}

// remoteState is what a Store knows of its remote.
type remoteState struct {
	remote Remote
	ctx    context.Context // for the calls that take none of their own
	// gc may have removed an object since it was last seen in the remote. But if a folder that
	// held it is still there, so is the object. So one request can check thousands of objects.
	ancestors ancestorCache
	// These folders are in the cache, with all that they hold.
	fetched  ancestorCache
	fetching singleflight.Group
}

// OpenShared opens a store that is kept in remote, with dir as its cache. A
// folder is wholly in the remote once the call that stores it has returned.
// Once ctx has ended, whatever needs the remote fails. Import uses its own context.
func OpenShared(ctx context.Context, dir string, remote Remote) (*Store, error) {
	s, err := Open(dir)
	if err != nil {
		return nil, err
	}
	s.shared = &remoteState{remote: remote, ctx: ctx}
	return s, nil
}

// IsShared reports whether other machines use the store.
func (s *Store) IsShared() bool { return s.shared != nil }

func (s *Store) remoteContext() context.Context {
	if s.shared == nil {
		return context.Background()
	}
	return s.shared.ctx
}

// remoteError keeps the remote's error matchable, unless a caller could mistake it for a missing path in a folder.
func remoteError(verb, ref string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s stored object %s: %s", verb, ref, err.Error())
	}
	return fmt.Errorf("%s stored object %s: %w", verb, ref, err)
}

// ancestorCache remembers, for each object, one folder that contains it at any depth.
// It only saves work, so it is emptied when it is full.
type ancestorCache struct {
	mu    sync.Mutex
	byRef map[string]ID
}

func (h *ancestorCache) of(ref string) ID {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byRef[ref]
}

func (h *ancestorCache) note(objects []object, folder ID) {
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

// Fetch brings a whole folder into a shared store's cache, many objects at a
// time. Without it, reading fetches them one by one.
func (s *Store) Fetch(id ID) error {
	if s.shared == nil || id == "" {
		return nil
	}
	_, err, _ := s.shared.fetching.Do(string(id), func() (any, error) {
		return nil, s.fetchLevel(id, []object{{string(id), true}})
	})
	return err
}

func (s *Store) fetchLevel(root ID, level []object) error {
	s.shared.ancestors.note(level, root)
	level = slices.DeleteFunc(level, func(o object) bool { return o.folder && s.shared.fetched.of(o.ref) != "" })
	if len(level) == 0 {
		return nil
	}
	if err := s.download(level); err != nil {
		return err
	}
	below, err := s.inside(level)
	if err != nil {
		return err
	}
	if err := s.fetchLevel(root, below); err != nil {
		return err
	}
	s.shared.fetched.note(slices.DeleteFunc(level, func(o object) bool { return !o.folder }), root)
	return nil
}

// download caches the objects that are not cached. After a failure it keeps
// those that arrived, so that the next try has less to do.
func (s *Store) download(objects []object) error {
	var mu sync.Mutex
	b := s.newBatch()
	err := inParallel(objects, func(o object) error {
		if s.has(o.ref) {
			return nil
		}
		temp, err := s.downloadTemp(o.ref)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		if b.has(o.ref) {
			return os.Remove(temp)
		}
		b.staged[o.ref] = temp
		return nil
	})
	if len(b.staged) == 0 {
		return err
	}
	return errors.Join(err, b.commit(), b.discard())
}

func (s *Store) downloadTemp(ref string) (string, error) {
	body, err := s.shared.remote.Open(s.shared.ctx, remoteObjects+ref)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("the bucket lacks %s%s: `nightlab gc` freed it, or it was deleted", remoteObjects, ref)
	}
	if err != nil {
		return "", remoteError("fetch", ref, err)
	}
	temp, actual, _, err := s.writeTemp(body)
	_ = body.Close() // the hash says whether all of it came
	if err != nil {
		return "", remoteError("fetch", ref, err)
	}
	if actual != ref {
		return "", errors.Join(fmt.Errorf("%s%s in the bucket is damaged: restore it from a backup", remoteObjects, ref), os.Remove(temp))
	}
	return temp, nil
}

// ensureCached must be called before reading an object, which a shared store may have to fetch.
func (s *Store) ensureCached(ref string) error {
	if err := checkRef(ref); err != nil || s.shared == nil || s.has(ref) {
		return err
	}
	return s.download([]object{{ref: ref}})
}

// uploader uploads one folder.
type uploader struct {
	*Store
	ctx     context.Context
	present sync.Map // by ref, whether the remote has it; absent if not yet known
	visited []object
}

// publish puts all that the folder id holds in the remote, if there is one.
func (s *Store) publish(ctx context.Context, id ID) error {
	if s.shared == nil || id == "" {
		return nil
	}
	u := &uploader{Store: s, ctx: ctx}
	if err := u.uploadLevel([]object{{string(id), true}}); err != nil {
		return err
	}
	s.shared.ancestors.note(u.visited, id)
	return nil
}

// uploadLevel uploads objects of one depth. A listing goes up after all that it names,
// so if a listing is in the remote, its whole folder is.
func (u *uploader) uploadLevel(objects []object) error {
	u.visited = append(u.visited, objects...)
	objects, err := u.possiblyMissing(objects)
	if err != nil || len(objects) == 0 {
		return err
	}
	err = inParallel(objects, func(o object) error {
		if err := u.lookUp(o); err != nil || o.folder {
			return err
		}
		return u.upload(o)
	})
	if err != nil {
		return err
	}
	folders := slices.DeleteFunc(objects, func(o object) bool { return u.isPresent(o.ref) })
	below, err := u.inside(folders)
	if err != nil {
		return err
	}
	if err := u.uploadLevel(below); err != nil {
		return err
	}
	return inParallel(folders, u.upload)
}

// possiblyMissing drops the objects that have an ancestor still in the remote.
func (u *uploader) possiblyMissing(objects []object) ([]object, error) {
	ancestorOf, ancestors := map[object]string{}, map[object]bool{}
	for _, o := range objects {
		if ancestor := string(u.shared.ancestors.of(o.ref)); ancestor != "" {
			ancestorOf[o], ancestors[object{ancestor, true}] = ancestor, true
		}
	}
	err := inParallel(slices.Collect(maps.Keys(ancestors)), u.lookUp)
	return slices.DeleteFunc(objects, func(o object) bool { return u.isPresent(ancestorOf[o]) }), err
}

func (u *uploader) isPresent(ref string) bool {
	present, _ := u.present.Load(ref)
	return present == true
}

func (u *uploader) lookUp(o object) error {
	if _, known := u.present.Load(o.ref); known {
		return nil
	}
	present, err := u.shared.remote.Has(u.ctx, remoteObjects+o.ref)
	u.present.Store(o.ref, present)
	return remoteError("look for", o.ref, err)
}

// upload checks the cached copy first, since damage would spread to every machine.
func (u *uploader) upload(o object) (err error) {
	if u.isPresent(o.ref) {
		return nil
	}
	file, err := os.Open(u.path(o.ref))
	if err != nil {
		return unreadable(err)
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	actual, size, err := hashCopy(io.Discard, file)
	if err != nil {
		return err
	}
	if actual != o.ref {
		return u.damaged(o.ref)
	}
	err = u.shared.remote.Put(u.ctx, remoteObjects+o.ref, io.NewSectionReader(file, 0, size))
	u.present.Store(o.ref, err == nil)
	return remoteError("upload", o.ref, err)
}
