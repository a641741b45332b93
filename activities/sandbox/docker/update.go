package docker

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// update changes a host folder from one listing to the next. The container is not trusted, so its
// archive supplies only content: the listing fixes each name and kind, and folders are made here.
type update struct {
	dir      *os.Root
	skip     filetree.Skip // nil for an exact copy
	wanted   map[string]listedPath
	received map[string]bool
	folders  []listedPath // to be given their mode and time, deepest first
}

// listedPath is a path in a listing, with the folder that holds it.
type listedPath struct {
	name   string
	parent *node
}

func (p listedPath) node() *node { return p.parent.children[path.Base(p.name)] }

func openUpdate(dir string, skip filetree.Skip) (*update, error) {
	opened, err := os.OpenRoot(dir)
	return &update{dir: opened, skip: skip, wanted: map[string]listedPath{}, received: map[string]bool{}}, err
}

// prepare removes what is stale, makes the folders, and notes the files to fetch.
// It edits the listing now, so that skipped paths keep their entries from known.
func (u *update) prepare(at string, known, now *node) error {
	for base, before := range known.children {
		after := now.children[base]
		if after != nil && (after.unchanged(before) || before.kind == filetree.Folder && after.kind == filetree.Folder) {
			continue
		}
		delete(known.children, base)
		if err := filetree.RemoveAll(filepath.Join(u.dir.Name(), at, base)); err != nil {
			return err
		}
	}
	for base, after := range now.children {
		here, before := listedPath{path.Join(at, base), now}, known.children[base]
		switch {
		case after.kind == filetree.Folder:
			if err := u.prepareFolder(here, before); err != nil {
				return err
			}
		case before != nil:
		case u.skips(here):
			delete(now.children, base)
		default:
			u.wanted[here.name] = here
		}
	}
	return nil
}

func (u *update) skips(p listedPath) bool {
	return u.skip != nil && u.skip(p.name, p.node().kind == filetree.Folder)
}

func (u *update) prepareFolder(here listedPath, before *node) (err error) {
	after, wanted := here.node(), len(u.wanted)
	touched := !after.unchanged(before)
	if before == nil {
		before, err = emptyFolder(), explainCaseClash(u.dir.Mkdir(here.name, 0o700))
	} else if before.mode&0o700 != 0o700 {
		touched, err = true, u.dir.Chmod(here.name, 0o700)
	}
	switch {
	case err != nil:
	case u.skips(here):
		after.children, after.stamp = before.children, "" // so that an exact copy sets its time again
	default:
		err = u.prepare(here.name, before, after)
	}
	if touched || len(u.wanted) > wanted {
		u.folders = append(u.folders, here)
	}
	return err
}

// explainCaseClash explains why a name that was just removed can still exist.
func explainCaseClash(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w: two names differ only in case; keep the lab on a case-sensitive disk", err)
	}
	return err
}

func (u *update) names() io.Reader {
	var names bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(u.wanted)) {
		names.WriteString("./" + name + "\x00")
	}
	return &names
}

// receive reads archives that follow one another, as xargs leaves them.
func (u *update) receive(r io.Reader) error {
	stream := bufio.NewReaderSize(r, 64<<10)
	for {
		first, err := stream.Peek(1)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case first[0] == 0: // padding
			_, err = stream.Discard(1)
		default:
			err = u.receiveArchive(tar.NewReader(stream))
		}
		if u.skip != nil && (errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, tar.ErrHeader)) {
			return discard(stream) // BusyBox gives up on a file that shrinks
		}
		if err != nil {
			return err
		}
	}
}

func (u *update) receiveArchive(archive *tar.Reader) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if here, ok := u.wanted[path.Clean(header.Name)]; ok {
			if err := explainCaseClash(u.write(here, header, archive)); err != nil {
				return err
			}
		}
	}
}

func (u *update) write(here listedPath, header *tar.Header, content io.Reader) (err error) {
	switch entry := here.node(); {
	case entry.kind == filetree.Link && header.Typeflag == tar.TypeSymlink:
		err = u.dir.Symlink(header.Linkname, here.name)
	case header.Typeflag == tar.TypeLink && u.received[path.Clean(header.Linkname)]:
		err = u.dir.Link(path.Clean(header.Linkname), here.name)
	case entry.kind == filetree.File && header.Typeflag == tar.TypeReg:
		// One that has grown since it was listed is cut here, and fetched again next time.
		err = u.writeFile(here.name, entry, io.LimitReader(content, entry.size))
	default:
		return nil
	}
	if err == nil {
		u.received[here.name] = true
		delete(u.wanted, here.name)
	}
	return err
}

func (u *update) writeFile(name string, entry *node, content io.Reader) error {
	file, err := u.dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err = errors.Join(err, file.Chmod(entry.mode), file.Close()); err != nil {
		return errors.Join(err, u.dir.Remove(name))
	}
	return u.dir.Chtimes(name, entry.modTime, entry.modTime)
}

// finish forgets the files that did not arrive, and restores the folders' modes and times.
func (u *update) finish() error {
	for name, missing := range u.wanted {
		if u.skip == nil {
			return fmt.Errorf("the container's tar left out %q", name)
		}
		delete(missing.parent.children, path.Base(name))
	}
	for _, folder := range u.folders {
		entry := folder.node()
		if err := errors.Join(u.dir.Chtimes(folder.name, entry.modTime, entry.modTime), u.dir.Chmod(folder.name, entry.mode)); err != nil {
			return err
		}
	}
	return nil
}
