package process

import (
	"errors"
	"net"
	"os"
	"syscall"
)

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
