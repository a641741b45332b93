package sandbox

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// namespaces says how to start a supervisor that can isolate itself.
func namespaces(hostNetwork bool) (*syscall.SysProcAttr, error) {
	flags := uintptr(unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS)
	if !hostNetwork {
		flags |= unix.CLONE_NEWNET
	}
	return &syscall.SysProcAttr{
		// For a user namespace Go would fork in full, copying the harness's page
		// tables so that it can write the ID maps meanwhile. The supervisor writes
		// its own, so the child can borrow the harness's memory as any other does.
		Cloneflags: flags | unix.CLONE_VM | unix.CLONE_VFORK,
		// An overlay acts with the rights of whoever mounted it, hence those on files.
		AmbientCaps: []uintptr{
			unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SYS_RESOURCE, unix.CAP_SETPCAP,
			unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_CHOWN, unix.CAP_FSETID,
		},
	}, nil
}
