package docker

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/moby/moby/client"
)

// owner is a user of a container.
type owner struct{ uid, gid int }

func (o owner) String() string { return fmt.Sprintf("%d:%d", o.uid, o.gid) }

// archive is a host folder to send to the engine as a tar stream. No link in it is followed.
type archive struct {
	dir   string
	only  string // if set, the one file to take from dir
	owner owner
	// public lets every user read, and run, what the folder's owner may.
	public bool
	// omit, if set, leaves out a slash-separated path and all below it.
	omit func(name string, isDir bool) bool
}

func (e *Engine) upload(ctx context.Context, container, inside string, files archive) error {
	content := piped(files.write)
	_, err := e.api.CopyToContainer(ctx, container, client.CopyToContainerOptions{DestinationPath: inside, Content: content})
	return errors.Join(err, content.Close())
}

func (a archive) write(w io.Writer) error {
	out := tar.NewWriter(w)
	err := a.walk(func(dir *os.Root, header *tar.Header) error {
		if err := out.WriteHeader(header); err != nil || header.Typeflag != tar.TypeReg {
			return err
		}
		file, err := dir.Open(path.Base(header.Name))
		if err != nil {
			return err
		}
		_, err = io.Copy(out, file)
		return errors.Join(err, file.Close())
	})
	if err != nil {
		return err
	}
	return out.Close()
}

// visitor is called with each entry and the folder that holds it.
type visitor func(dir *os.Root, header *tar.Header) error

func (a archive) walk(visit visitor) error {
	dir, err := os.OpenRoot(a.dir)
	if err != nil {
		return err
	}
	return errors.Join(a.folder(dir, "", visit), dir.Close())
}

func (a archive) folder(dir *os.Root, at string, visit visitor) error {
	entries, err := fs.ReadDir(dir.FS(), ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(at, entry.Name())
		if !a.takes(name, entry) {
			continue
		}
		info, err := dir.Lstat(entry.Name())
		if err != nil {
			return err
		}
		if err := whileReadable(dir, info, func() error { return a.entry(dir, name, info, visit) }); err != nil {
			return err
		}
	}
	return nil
}

func (a archive) takes(name string, entry fs.DirEntry) bool {
	special := entry.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
	return !special && (a.only == "" || name == a.only) && (a.omit == nil || !a.omit(name, entry.IsDir()))
}

func (a archive) entry(dir *os.Root, name string, info fs.FileInfo, visit visitor) (err error) {
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Uid: a.owner.uid, Gid: a.owner.gid, Format: tar.FormatPAX}
	if info.Mode()&fs.ModeSticky != 0 {
		header.Mode |= stickyBit
	}
	if a.public {
		header.Mode |= header.Mode >> 6 & 0o5 * 0o11
	}
	switch {
	case info.Mode().IsRegular():
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
	case info.IsDir():
		header.Typeflag = tar.TypeDir
	default:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = dir.Readlink(info.Name()); err != nil {
			return err
		}
	}
	if err := visit(dir, header); err != nil || !info.IsDir() {
		return err
	}
	sub, err := dir.OpenRoot(info.Name())
	if err != nil {
		return err
	}
	return errors.Join(a.folder(sub, name, visit), sub.Close())
}

// whileReadable calls f with the entry readable by its owner, even if an agent removed that permission.
func whileReadable(dir *os.Root, info fs.FileInfo, f func() error) error {
	need := fs.FileMode(0o400)
	if info.IsDir() {
		need = 0o500
	}
	if info.Mode()&need == need || info.Mode()&fs.ModeSymlink != 0 {
		return f()
	}
	if err := dir.Chmod(info.Name(), info.Mode()|need); err != nil {
		return err
	}
	return errors.Join(f(), dir.Chmod(info.Name(), info.Mode()))
}
