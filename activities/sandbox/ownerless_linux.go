package sandbox

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// mountOwnerless makes a mount of dir, not yet attached anywhere, in which root owns
// nothing, so that only what everyone may read can be read. It takes real root, and
// a file system with ID-mapped mounts, which a container's overlay is not.
func mountOwnerless(dir string) (*os.File, error) {
	users, err := usersWithoutRoot()
	if err != nil {
		return nil, err
	}
	fd, err := unix.OpenTree(unix.AT_FDCWD, dir, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return nil, err
	}
	tree := os.NewFile(uintptr(fd), dir)
	err = unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{
		Attr_set:    unix.MOUNT_ATTR_IDMAP | unix.MOUNT_ATTR_RDONLY,
		Userns_fd:   uint64(users.Fd()),
		Propagation: unix.MS_PRIVATE, // or what a sandbox mounts inside it would appear on the host
	})
	if err != nil {
		release(tree)
		return nil, err
	}
	return tree, nil
}

// usersWithoutRoot is a user namespace that knows only the user nobody. Making
// one takes a process, and a supervisor that is asked nothing will do.
var usersWithoutRoot = sync.OnceValues(func() (*os.File, error) {
	nobody := []syscall.SysProcIDMap{{ContainerID: 65534, HostID: 65534, Size: 1}}
	conn, err := startSupervisor(&syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, UidMappings: nobody, GidMappings: nobody})
	if err != nil {
		return nil, err
	}
	users, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", conn.process.Process.Pid))
	return users, errors.Join(err, conn.close())
})
