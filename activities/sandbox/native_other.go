//go:build !linux

package sandbox

import (
	"os"
	"runtime"
	"syscall"
)

func executable() (string, error) { return os.Executable() }

func namespaces(bool) (*syscall.SysProcAttr, error) {
	return nil, &unavailableError{
		cause: "it needs Linux, and this is " + runtime.GOOS,
		fix:   "run nightlab in a Linux virtual machine",
	}
}
