//go:build !linux

package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

func spawn(child *exec.Cmd) (err error) {
	if child.Path, err = os.Executable(); err != nil {
		return err
	}
	return child.Start()
}

func mountOwnerless(string) (*os.File, error) { return nil, errors.ErrUnsupported }

func namespaces(bool) (*syscall.SysProcAttr, error) {
	return nil, &unavailableError{
		cause: "it needs Linux, and this is " + runtime.GOOS,
		fix:   "run nightlab in a Linux virtual machine",
	}
}
