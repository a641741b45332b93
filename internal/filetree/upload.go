package filetree

import (
	"errors"
	"io"
	"maps"
	"os"
	"slices"
	"sync"
)

// publication is one upload of a folder.
type publication struct {
	*Store
	present sync.Map // whether the remote has a ref, for those that are settled
	visited []object
}

// publish puts all that the folder id holds in the remote, if there is one.
func (s *Store) publish(id ID) error {
	if s.shared == nil || id == "" {
		return nil
	}
	p := &publication{Store: s}
	if err := p.level([]object{{string(id), true}}); err != nil {
		return err
	}
	s.shared.witnesses.note(p.visited, id)
	return nil
}

// level uploads objects of one depth. A listing goes up after all that it names,
// so one that is in the remote proves its whole folder.
func (p *publication) level(objects []object) error {
	p.visited = append(p.visited, objects...)
	objects, err := p.unproven(objects)
	if err != nil || len(objects) == 0 {
		return err
	}
	err = inParallel(objects, func(o object) error {
		if err := p.ask(o); err != nil || o.folder {
			return err
		}
		return p.upload(o)
	})
	if err != nil {
		return err
	}
	folders := slices.DeleteFunc(objects, func(o object) bool { return p.isPresent(o.ref) })
	below, err := p.inside(folders)
	if err != nil {
		return err
	}
	if err := p.level(below); err != nil {
		return err
	}
	return inParallel(folders, p.upload)
}

// unproven drops the objects whose witness is still in the remote.
func (p *publication) unproven(objects []object) ([]object, error) {
	witnessOf, witnesses := map[object]string{}, map[object]bool{}
	for _, o := range objects {
		if witness := string(p.shared.witnesses.of(o.ref)); witness != "" {
			witnessOf[o], witnesses[object{witness, true}] = witness, true
		}
	}
	err := inParallel(slices.Collect(maps.Keys(witnesses)), p.ask)
	return slices.DeleteFunc(objects, func(o object) bool { return p.isPresent(witnessOf[o]) }), err
}

func (p *publication) isPresent(ref string) bool {
	present, _ := p.present.Load(ref)
	return present == true
}

func (p *publication) ask(o object) error {
	if _, settled := p.present.Load(o.ref); settled {
		return nil
	}
	present, err := p.shared.remote.Has(remoteObjects + o.ref)
	p.present.Store(o.ref, present)
	return remoteError("look for", o.ref, err)
}

// upload checks the cached copy first, since damage would spread to every machine.
func (p *publication) upload(o object) (err error) {
	if p.isPresent(o.ref) {
		return nil
	}
	file, err := os.Open(p.path(o.ref))
	if err != nil {
		return unreadable(err)
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	actual, size, err := hashCopy(io.Discard, file)
	if err != nil {
		return err
	}
	if actual != o.ref {
		return p.damaged(o.ref)
	}
	err = p.shared.remote.Put(remoteObjects+o.ref, io.NewSectionReader(file, 0, size))
	p.present.Store(o.ref, err == nil)
	return remoteError("upload", o.ref, err)
}
