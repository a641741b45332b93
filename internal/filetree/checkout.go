package filetree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Checkout is a host folder that is read again and again, hashing only what
// changed. It may be the upper folder of a Linux overlay (userxattr) on a stored
// folder. A file that its owner may not read is made readable while it is read.
// It is not safe for concurrent use.
type Checkout struct {
	store *Store
	dir   string
	lower ID
	known knownFiles
}

// Checkout describes dir as an overlay on lower. It does not touch the disk.
func (s *Store) Checkout(dir string, lower ID) *Checkout {
	return &Checkout{store: s, dir: dir, lower: lower, known: knownFiles{}}
}

// Create makes the folder, so that it appears as id.
func (c *Checkout) Create(id ID) error {
	if err := c.store.Fetch(id); err != nil {
		return err
	}
	x := extraction{store: c.store, known: c.known}
	err := x.folder(cwd, "", Root(c.dir, id), c.lower)
	now := time.Now() // nobody else writes here until Create returns
	for _, file := range c.known {
		file.checkedAt = now
	}
	return err
}

// Save adds the folder, as it now appears, to a batch.
func (c *Checkout) Save(batch *Batch) (ID, error) {
	s := scan{ctx: context.Background(), store: c.store, known: c.known, batch: batch}
	root, err := s.run(c.dir, c.lower)
	return root.ID(), err
}

// Peek reads the folder without storing it. The result serves only for Compare,
// with the same skip.
func (c *Checkout) Peek(skip Skip) (Entry, error) {
	s := scan{ctx: context.Background(), store: c.store, known: c.known, skip: skip}
	return s.run(c.dir, c.lower)
}

// Restore makes a slash-separated path as it is in from, but with the current
// time. The lower folder must be a part of from, and the overlay not mounted.
func (c *Checkout) Restore(name string, from ID) error {
	if !filepath.IsLocal(name) {
		return fmt.Errorf("%q is not a path inside the folder", name)
	}
	parts := []string{c.dir}
	if name = path.Clean(name); name != "." {
		parts = append(parts, strings.Split(name, "/")...)
	}
	return c.restore(cwd, parts, Root(c.dir, from))
}

// restore follows parts down from d. want is what parts[0] should be.
func (c *Checkout) restore(d hostDir, parts []string, want Entry) error {
	name := parts[0]
	if len(parts) == 1 {
		if err := c.store.Fetch(want.ID()); err != nil {
			return err
		}
		if err := d.remove(name); err != nil || want.Kind == 0 {
			return err
		}
		return extraction{store: c.store, modTime: time.Now().UnixNano()}.write(d, "", want, "")
	}
	if want.Kind == Link {
		return fmt.Errorf("%q is a symbolic link: name the path that it points to", name)
	}
	entries, err := c.store.List(want.ID())
	if err != nil {
		return err
	}
	descend := func(sub hostDir) error { return c.restore(sub, parts[1:], Find(entries, parts[1])) }
	stat, err := d.stat(name)
	absent := errors.Is(err, fs.ErrNotExist)
	switch {
	case err != nil && !absent:
		return err
	case kindOf(&stat) == Folder:
		return d.unlocked(name, &stat, 0o700, func() error { return d.within(name, descend) })
	case want.Kind == Folder:
		return c.remake(d, want, !absent, descend)
	case kindOf(&stat) == Link: // it could supply a path that should be absent
		return c.restore(d, parts[:1], want)
	}
	return nil
}

// remake recreates a parent folder of a restored path. If a file or link had replaced
// it, the rest of the lower folder counts as deleted, and must stay hidden.
func (c *Checkout) remake(d hostDir, folder Entry, replaced bool, descend func(hostDir) error) error {
	if err := errors.Join(d.remove(folder.Name), d.mkdir(folder.Name)); err != nil {
		return err
	}
	return d.within(folder.Name, func(sub hostDir) error {
		if replaced && c.lower != "" {
			if err := sub.makeOpaque(); err != nil {
				return err
			}
		}
		return errors.Join(descend(sub), sub.setPerm(folder.Perm))
	})
}

// Extract writes the folder id into dir, creating dir if need be. It replaces
// nothing: a name that is already there is an error.
func (s *Store) Extract(id ID, dir string) error { return extraction{store: s}.into(id, dir) }

func (x extraction) into(id ID, dir string) error {
	if err := x.store.Fetch(id); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return cwd.within(dir+"/.", func(d hostDir) error { return x.fill(d, "", id, "") })
}

// extraction writes stored entries to the host.
type extraction struct {
	store   *Store
	known   knownFiles // if set, the files written are added to it
	modTime int64      // if set, replaces the stored times
	links   string     // if set, a folder of files to link to, as in ExtractLinked
}

// fill writes whatever d needs, as an overlay on lower, to appear as id.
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
		if x.links != "" && unix.Linkat(unix.AT_FDCWD, linkName(x.links, e), d.fd, e.Name, 0) == nil {
			return nil
		}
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
