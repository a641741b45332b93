package filetree

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// RemoveAll removes path and all below it, whatever its permissions and depth.
// It is no error if path is absent.
func RemoveAll(path string) error { return cwd.remove(path) }

// Empty removes everything in the folder dir, which stays.
func Empty(dir string) error {
	if err := cwd.chmod(dir, 0o755); err != nil {
		return err
	}
	return cwd.within(dir, func(d hostDir) error { return (&remover{}).empty(d, 0) })
}

func (d hostDir) remove(name string) error { return (&remover{}).remove(d, name, -1) }

// remover limits how many folders are open at once, by moving deeply nested ones up to the top.
type remover struct {
	top     hostDir
	movedUp []string
}

func (r *remover) remove(parent hostDir, name string, depth int) error {
	err := parent.unlink(name, 0)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	stat, statErr := parent.stat(name)
	if statErr != nil || kindOf(&stat) != Folder {
		return err
	}
	if stat.Mode&0o700 != 0o700 {
		if err := parent.chmod(name, 0o700); err != nil {
			return err
		}
	}
	if depth >= MaxDepth {
		moved := rand.Text()
		r.movedUp = append(r.movedUp, moved)
		return parent.do("move", name, func() error { return unix.Renameat(parent.fd, name, r.top.fd, moved) })
	}
	if err := parent.within(name, func(d hostDir) error { return r.empty(d, depth+1) }); err != nil {
		return err
	}
	return parent.unlink(name, unix.AT_REMOVEDIR)
}

func (r *remover) empty(d hostDir, depth int) error {
	if depth == 0 {
		r.top = d
	}
	names, err := d.names()
	for i := 0; err == nil && i < len(names); i++ {
		err = r.remove(d, names[i], depth)
		if depth == 0 {
			names, r.movedUp = append(names, r.movedUp...), nil
		}
	}
	return err
}

// RemoveByWayOf renames each folder to trash before it removes it, so that a kill
// never leaves a half-removed folder in place. It is no error if one is absent.
func RemoveByWayOf(trash string, dirs ...string) error {
	for _, dir := range dirs {
		if err := RemoveAll(trash); err != nil {
			return err
		}
		if err := os.Rename(dir, trash); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return RemoveAll(trash)
}
