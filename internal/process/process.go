// Package process holds the plumbing between processes on this machine.
package process

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// IsLive reports whether pid, in decimal, is the id of a running process.
func IsLive(pid string) bool {
	number, err := strconv.Atoi(pid)
	return err == nil && !errors.Is(syscall.Kill(number, 0), syscall.ESRCH)
}

// SocketPair gives two connected sockets that no child inherits by accident.
func SocketPair() (*net.UnixConn, *os.File, error) {
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(pair[1]), "theirs")
	ours, err := Conn(os.NewFile(uintptr(pair[0]), "ours"))
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

// Conn turns one of SocketPair's files into a connection, and closes the file.
func Conn(socket *os.File) (*net.UnixConn, error) {
	conn, err := net.FileConn(socket)
	if err = errors.Join(err, socket.Close()); err != nil {
		return nil, err
	}
	return conn.(*net.UnixConn), nil
}

const scratchMark = ".nightlab-scratch-"

// ScratchPrefix begins the name of a temporary file or folder of this process,
// so that Abandoned finds it if the process is killed.
func ScratchPrefix() string { return scratchMark + strconv.Itoa(os.Getpid()) + "-" }

// IsScratch reports whether a name begins with the ScratchPrefix of any process.
func IsScratch(name string) bool { return strings.HasPrefix(name, scratchMark) }

// Abandoned lists the temporary files and folders in dir whose processes have ended. A missing dir has none.
func Abandoned(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		rest, isScratch := strings.CutPrefix(entry.Name(), scratchMark)
		if pid, _, _ := strings.Cut(rest, "-"); isScratch && !IsLive(pid) {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, err
}
