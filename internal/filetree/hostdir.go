package filetree

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

const permBits = 0o1777

// hostDir is an open folder. Working one name at a time from it means that no
// link is followed, even while an agent swaps files, and no path is too long.
type hostDir struct {
	fd   int
	path string // for errors only
}

// cwd resolves whole paths, which come from the caller and are trusted.
var cwd = hostDir{fd: unix.AT_FDCWD}

// hostError tells an error in a host folder from an error in the store.
type hostError struct{ fs.PathError }

// do makes a system call on name, again if a signal interrupts it.
func (d hostDir) do(op, name string, call func() error) error {
	err := call()
	for errors.Is(err, unix.EINTR) {
		err = call()
	}
	if err != nil {
		return &hostError{fs.PathError{Op: op, Path: join(d.path, name), Err: err}}
	}
	return nil
}

func (d hostDir) open(name string, flags int) (fd int, err error) {
	err = d.do("open", name, func() (err error) {
		fd, err = unix.Openat(d.fd, name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600)
		return err
	})
	return fd, err
}

func (d hostDir) openFile(name string, flags int) (*os.File, error) {
	fd, err := d.open(name, flags)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), join(d.path, name)), nil
}

// within calls f with the folder name open.
func (d hostDir) within(name string, f func(hostDir) error) error {
	fd, err := d.open(name, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	return errors.Join(f(hostDir{fd, join(d.path, name)}), unix.Close(fd))
}

// unlocked calls f while the owner of name has the permissions in need.
func (d hostDir) unlocked(name string, stat *unix.Stat_t, need uint32, f func() error) error {
	perm := uint32(stat.Mode) & permBits
	if perm&need == need {
		return f()
	}
	if err := d.chmod(name, perm|need); err != nil {
		return err
	}
	return errors.Join(f(), d.chmod(name, perm))
}

func (d hostDir) names() ([]string, error) {
	var names []string
	var buffer [8 << 10]byte
	for {
		var n int
		err := d.do("list", "", func() (err error) {
			n, err = unix.ReadDirent(d.fd, buffer[:])
			return err
		})
		if err != nil || n == 0 {
			return names, err
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}

func (d hostDir) stat(name string) (stat unix.Stat_t, err error) {
	err = d.do("stat", name, func() error { return unix.Fstatat(d.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	return stat, err
}

func (d hostDir) readlink(name string) (string, error) {
	var n int
	var buffer [unix.PathMax]byte
	err := d.do("readlink", name, func() (err error) {
		n, err = unix.Readlinkat(d.fd, name, buffer[:])
		return err
	})
	return string(buffer[:max(n, 0)]), err
}

func (d hostDir) mkdir(name string) error {
	return d.do("mkdir", name, func() error { return unix.Mkdirat(d.fd, name, 0o700) })
}

func (d hostDir) unlink(name string, flags int) error {
	return d.do("remove", name, func() error { return unix.Unlinkat(d.fd, name, flags) })
}

func (d hostDir) setPerm(perm uint32) error {
	return d.do("chmod", "", func() error { return unix.Fchmod(d.fd, perm) })
}

func (d hostDir) setTime(name string, nanos int64) error {
	when := unix.NsecToTimespec(nanos)
	return d.do("set time", name, func() error {
		return unix.UtimesNanoAt(d.fd, name, []unix.Timespec{when, when}, unix.AT_SYMLINK_NOFOLLOW)
	})
}

func kindOf(stat *unix.Stat_t) Kind {
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return File
	case unix.S_IFDIR:
		return Folder
	case unix.S_IFLNK:
		return Link
	}
	return 0
}
