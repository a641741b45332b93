// Package process holds the plumbing between processes on this machine.
package process

import (
	"errors"
	"strconv"
	"syscall"
)

// IsLive reports whether pid, in decimal, is the id of a running process.
func IsLive(pid string) bool {
	number, err := strconv.Atoi(pid)
	return err == nil && !errors.Is(syscall.Kill(number, 0), syscall.ESRCH)
}
