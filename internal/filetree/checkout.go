package filetree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"time"
)

// Checkout is a host folder that is read again and again, hashing only what
// changed. It may be the upper folder of a Linux overlay (userxattr) on a stored
// folder. What its owner may not read is unlocked for as long as reading takes.
// It is not safe for concurrent use.
type Checkout struct {
	store *Store
	dir   string
	lower ID
	known knownFiles
}

// Checkout describes dir, laid over lower. It does not touch the disk.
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
		file.trueAt = now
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

// remake puts back a folder on the way to a restored path. If something else
// was in its place, the rest of the lower folder was deleted and must stay so.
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
