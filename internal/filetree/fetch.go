package filetree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
)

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
	s.shared.witnesses.note(level, root)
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
	body, err := s.shared.remote.Open(remoteObjects + ref)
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

// require comes before reading an object, which a shared store may have to fetch.
func (s *Store) require(ref string) error {
	if err := checkRef(ref); err != nil || s.shared == nil || s.has(ref) {
		return err
	}
	return s.download([]object{{ref: ref}})
}
