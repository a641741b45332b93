package filetree

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// Extract writes the folder id into dir, creating dir if need be. It replaces
// nothing: a name that is already there is an error.
func (s *Store) Extract(id ID, dir string) error {
	if err := s.Fetch(id); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	x := extraction{store: s}
	return cwd.within(dir+"/.", func(d hostDir) error { return x.fill(d, "", id, "") })
}

// extraction writes stored entries to the host.
type extraction struct {
	store   *Store
	known   knownFiles // if set, learns the files written
	modTime int64      // if set, replaces the stored times
}

// fill writes what makes d, laid over lower, appear as id.
func (x extraction) fill(d hostDir, path string, id, lower ID) error {
	entries, err := x.store.List(id)
	if err != nil {
		return err
	}
	below, err := x.store.List(lower)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if under := Find(below, e.Name); !e.identical(under) {
			if err := x.write(d, join(path, e.Name), e, under.ID()); err != nil {
				return err
			}
		}
	}
	for _, e := range below {
		if Find(entries, e.Name).Kind == 0 {
			if err := d.whiteout(e.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

func (x extraction) write(d hostDir, path string, e Entry, lower ID) (err error) {
	switch e.Kind {
	case Folder:
		err = x.folder(d, path, e, lower)
	case Link:
		err = d.do("link", e.Name, func() error { return unix.Symlinkat(e.Ref, d.fd, e.Name) })
	case File:
		err = x.file(d, e)
	}
	if err != nil {
		return err
	}
	if x.modTime != 0 {
		e.ModTime = x.modTime
	}
	if err := d.setTime(e.Name, e.ModTime); err != nil || e.Kind != File || x.known == nil {
		return err
	}
	stat, err := d.stat(e.Name)
	x.known[path] = &knownFile{stamp: stampOf(&stat), ref: e.Ref, inPieces: e.InPieces, stored: true}
	return err
}

func (x extraction) folder(parent hostDir, path string, e Entry, lower ID) error {
	if err := parent.mkdir(e.Name); err != nil {
		return err
	}
	return parent.within(e.Name, func(d hostDir) error {
		if err := x.fill(d, path, e.ID(), lower); err != nil {
			return err
		}
		return d.setPerm(e.Perm)
	})
}

// file leaves a hole wherever there is no piece.
func (x extraction) file(d hostDir, e Entry) error {
	file, err := d.openFile(e.Name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	var end int64
	err = x.store.eachPiece(e, func(offset int64, piece Entry) error {
		if offset != end {
			if _, err := file.Seek(offset, io.SeekStart); err != nil {
				return err
			}
		}
		end = offset + piece.Size
		return x.copyObject(file, piece)
	})
	if err == nil && end < e.Size {
		err = file.Truncate(e.Size)
	}
	return errors.Join(err, unix.Fchmod(int(file.Fd()), e.Perm), file.Close())
}

func (x extraction) copyObject(to *os.File, e Entry) error {
	object, err := x.store.open(e.Ref)
	if err != nil {
		return err
	}
	if _, err = io.CopyN(to, object, e.Size); errors.Is(err, io.EOF) {
		err = x.store.damaged(e.Ref)
	}
	return errors.Join(err, object.Close())
}
