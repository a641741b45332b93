package filetree

import (
	"errors"

	"golang.org/x/sys/unix"
)

var errNoOverlays = errors.New("overlays need Linux")

// SyncAll makes everything under dir durable.
func SyncAll(dir string) error { return errors.Join(unix.Sync(), syncPath(dir)) }

func (d hostDir) chmod(name string, perm uint32) error {
	return d.do("chmod", name, func() error { return unix.Fchmodat(d.fd, name, perm, unix.AT_SYMLINK_NOFOLLOW) })
}

func (hostDir) whiteout(string) error { return errNoOverlays }
func (hostDir) opaque() (bool, error) { return false, errNoOverlays }
func (hostDir) makeOpaque() error     { return errNoOverlays }
