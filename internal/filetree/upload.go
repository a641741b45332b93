package filetree

import (
	"errors"
	"io"
	"os"
	"slices"
)

// publish puts all that the folder id holds in the remote, if there is one.
func (s *Store) publish(id ID) error {
	if s.shared == nil || id == "" {
		return nil
	}
	return s.publishLevel([]object{{string(id), true}})
}

// publishLevel uploads objects of one depth. A listing goes up after all that
// it names, so one that is in the remote proves its whole folder.
func (s *Store) publishLevel(level []object) error {
	level = slices.DeleteFunc(level, func(o object) bool { return s.shared.uploaded.has(o.ref) })
	if len(level) == 0 {
		return nil
	}
	waiting := make([]object, len(level))
	err := inParallel(level, func(i int, o object) error {
		there, err := s.shared.remote.Has(remoteObjects + o.ref)
		switch {
		case err != nil:
			return remoteError("look for", o.ref, err)
		case there:
			s.shared.uploaded.add(o.ref)
		case o.folder:
			waiting[i] = o
		default:
			return s.upload(o.ref)
		}
		return nil
	})
	if err != nil {
		return err
	}
	waiting = slices.DeleteFunc(waiting, func(o object) bool { return !o.folder })
	below, err := s.inside(waiting)
	if err != nil {
		return err
	}
	if err := s.publishLevel(below); err != nil {
		return err
	}
	return inParallel(waiting, func(_ int, o object) error { return s.upload(o.ref) })
}

// upload checks the cached copy first, since damage would spread to every machine.
func (s *Store) upload(ref string) (err error) {
	if s.shared.uploaded.has(ref) {
		return nil
	}
	file, err := os.Open(s.path(ref))
	if err != nil {
		return unreadable(err)
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	actual, size, err := hashCopy(io.Discard, file)
	if err != nil {
		return err
	}
	if actual != ref {
		return s.damaged(ref)
	}
	if err := s.shared.remote.Put(remoteObjects+ref, io.NewSectionReader(file, 0, size)); err != nil {
		return remoteError("upload", ref, err)
	}
	s.shared.uploaded.add(ref)
	return nil
}
