package filetree

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"
)

// opaqueAttribute marks an upper folder that hides the lower one of its name.
const opaqueAttribute = "user.overlay.opaque"

// SyncAll makes everything under dir durable.
func SyncAll(dir string) error {
	return cwd.within(dir, func(d hostDir) error {
		return d.do("sync", "", func() error { return unix.Syncfs(d.fd) })
	})
}

// chmod goes through /proc because fchmodat follows links before Linux 6.6.
func (d hostDir) chmod(name string, perm uint32) error {
	fd, err := d.open(name, unix.O_PATH)
	if err != nil {
		return err
	}
	err = d.do("chmod", name, func() error { return unix.Chmod("/proc/self/fd/"+strconv.Itoa(fd), perm) })
	return errors.Join(err, unix.Close(fd))
}

// whiteout hides the lower entry called name.
func (d hostDir) whiteout(name string) error {
	return d.do("whiteout", name, func() error { return unix.Mknodat(d.fd, name, unix.S_IFCHR, 0) })
}

func (d hostDir) opaque() (bool, error) {
	var value [1]byte
	err := d.do("getxattr", "", func() error {
		_, err := unix.Fgetxattr(d.fd, opaqueAttribute, value[:])
		return err
	})
	if errors.Is(err, unix.ENODATA) {
		return false, nil
	}
	return value[0] == 'y', err
}

func (d hostDir) makeOpaque() error {
	return d.do("setxattr", "", func() error { return unix.Fsetxattr(d.fd, opaqueAttribute, []byte("y"), 0) })
}
