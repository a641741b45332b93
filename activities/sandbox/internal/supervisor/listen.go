package supervisor

import (
	"errors"
	"strconv"
	"syscall"
)

// listen makes a listener in this network namespace and hands it to the harness.
// It runs on the thread that forks, so no command can inherit the socket.
func listen(port int, files []int) error {
	if len(files) == 0 {
		return errors.New("the socket for the listener did not arrive")
	}
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return failed("open a socket", err)
	}
	defer closeAll([]int{fd})
	err = syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	if err == nil {
		err = syscall.Bind(fd, &syscall.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}})
	}
	if err == nil {
		err = syscall.Listen(fd, syscall.SOMAXCONN)
	}
	if err == nil {
		err = syscall.Sendmsg(files[0], []byte{0}, syscall.UnixRights(fd), nil, 0)
	}
	return failed("listen on port "+strconv.Itoa(port), err)
}
