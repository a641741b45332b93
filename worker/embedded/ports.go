package embedded

import (
	"errors"
	"net"
	"strconv"
)

const loopback = "127.0.0.1"

// ports are where the server's three services listen.
type ports struct{ frontend, history, matching int }

// freePorts finds three unused ports. The server takes only numbers, not listeners, so another
// program may still take one before the server binds it.
func freePorts() (free ports, err error) {
	for _, port := range []*int{&free.frontend, &free.history, &free.matching} {
		listener, listenErr := net.ListenTCP("tcp", &net.TCPAddr{IP: net.ParseIP(loopback)})
		if listenErr != nil {
			return ports{}, listenErr
		}
		// Each stays open until all are chosen, so that the three differ.
		defer func() { err = errors.Join(err, listener.Close()) }()
		*port = listener.Addr().(*net.TCPAddr).Port
	}
	return free, nil
}

func address(port int) string {
	return net.JoinHostPort(loopback, strconv.Itoa(port))
}
