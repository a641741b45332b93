package filetree

import (
	"slices"
	"strings"
)

// Change is a file or link that differs between two folders. A side on which
// it is absent is the zero Entry.
type Change struct {
	Path          string
	Before, After Entry
}

// Compare lists, by path, the files and links whose content, target or
// executable bit differs. Times, other permissions and empty folders do not count.
func (s *Store) Compare(before, after Entry, skip Skip) ([]Change, error) {
	c := comparison{store: s, skip: skip}
	err := c.folders("", before, after)
	slices.SortFunc(c.changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return c.changes, err
}

type comparison struct {
	store   *Store
	skip    Skip
	changes []Change
}

func (c *comparison) folders(path string, before, after Entry) error {
	if before.ID() == after.ID() {
		return nil
	}
	olds, err := c.list(before)
	if err != nil {
		return err
	}
	news, err := c.list(after)
	for err == nil && len(olds)+len(news) > 0 {
		switch {
		case len(news) == 0 || len(olds) > 0 && olds[0].Name < news[0].Name:
			err, olds = c.entries(join(path, olds[0].Name), olds[0], Entry{}), olds[1:]
		case len(olds) == 0 || news[0].Name < olds[0].Name:
			err, news = c.entries(join(path, news[0].Name), Entry{}, news[0]), news[1:]
		default:
			err, olds, news = c.entries(join(path, olds[0].Name), olds[0], news[0]), olds[1:], news[1:]
		}
	}
	return err
}

func (c *comparison) list(e Entry) ([]Entry, error) {
	if e.children != nil {
		return e.children, nil
	}
	return c.store.List(e.ID())
}

func (c *comparison) entries(path string, before, after Entry) error {
	if sameContent(before, after) {
		return nil
	}
	before, after = c.unlessSkipped(path, before), c.unlessSkipped(path, after)
	change := Change{path, leaf(before), leaf(after)}
	same, err := c.sameLeaf(change.Before, change.After)
	if err != nil {
		return err
	}
	if !same {
		c.changes = append(c.changes, change)
	}
	return c.folders(path, before, after)
}

// sameLeaf reads a file only if one side is whole, the other in pieces, and their sizes are equal.
func (c *comparison) sameLeaf(a, b Entry) (_ bool, err error) {
	if a.InPieces != b.InPieces && a.Size == b.Size {
		if a, err = c.store.asPieces(a); err == nil {
			b, err = c.store.asPieces(b)
		}
	}
	return sameContent(a, b), err
}

func (c *comparison) unlessSkipped(path string, e Entry) Entry {
	if e.Kind == 0 || c.skip(path, e.Kind == Folder) {
		return Entry{}
	}
	return e
}

func leaf(e Entry) Entry {
	if e.Kind == Folder {
		return Entry{}
	}
	return e
}

func sameContent(a, b Entry) bool { return a.storedAlike(b) && a.Executable() == b.Executable() }

// Walk calls visit for each entry below id, parents first. It enters a folder
// only if visit returns true.
func (s *Store) Walk(id ID, visit func(path string, e Entry) (bool, error)) error {
	return s.walk("", id, visit)
}

func (s *Store) walk(dir string, id ID, visit func(string, Entry) (bool, error)) error {
	entries, err := s.List(id)
	if err != nil {
		return err
	}
	for _, e := range entries {
		path := join(dir, e.Name)
		enter, err := visit(path, e)
		if enter && err == nil {
			err = s.walk(path, e.ID(), visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
