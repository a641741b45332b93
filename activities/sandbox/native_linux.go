package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// namespaces says how to start a supervisor that can isolate itself.
func namespaces(hostNetwork bool) (*syscall.SysProcAttr, error) {
	flags := uintptr(unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS)
	if !hostNetwork {
		flags |= unix.CLONE_NEWNET
	}
	return &syscall.SysProcAttr{
		// For a user namespace, Go does a full fork so that the parent can write the ID maps, and copying
		// the page tables is slow. The supervisor writes its own maps, so the cheaper vfork will do.
		Cloneflags: flags | unix.CLONE_VM | unix.CLONE_VFORK,
		// An overlay accesses files with the rights of whoever mounted it, so it needs the file capabilities too.
		AmbientCaps: []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_RESOURCE, unix.CAP_SETPCAP,
			unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN, unix.CAP_FSETID,
		},
	}, nil
}

// spawn starts this program again as a supervisor.
func spawn(child *exec.Cmd) error {
	child.Path = "/proc/self/exe" // works even after the program's file is replaced or deleted
	// The Go runtime's monitor thread would wake every 20 µs while the supervisor
	// waits in a system call. It inherits this slack, which lets it sleep longer.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	setTimerSlack(2 * time.Millisecond)
	defer setTimerSlack(0)
	return child.Start()
}

// setTimerSlack affects the calling thread; 0 restores its default. Failure costs only time.
func setTimerSlack(slack time.Duration) {
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(slack), 0, 0, 0)
}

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
		closeFiles(tree)
		return nil, err
	}
	return tree, nil
}

// usersWithoutRoot is a user namespace that maps only the user nobody. Making
// one needs a process, so this briefly starts an idle supervisor.
var usersWithoutRoot = sync.OnceValues(func() (*os.File, error) {
	nobody := []syscall.SysProcIDMap{{ContainerID: 65534, HostID: 65534, Size: 1}}
	conn, err := startSupervisor(&syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER, UidMappings: nobody, GidMappings: nobody})
	if err != nil {
		return nil, err
	}
	users, err := os.Open(fmt.Sprintf("/proc/%d/ns/user", conn.process.Process.Pid))
	return users, errors.Join(err, conn.close())
})
