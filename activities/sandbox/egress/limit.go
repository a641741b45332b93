package egress

import (
	"net"
	"sync"
)

// limited is like netutil.LimitListener, whose connections cannot be half closed.
type limited struct {
	net.Listener
	open chan struct{}
}

func limit(listener net.Listener) net.Listener {
	return limited{Listener: listener, open: make(chan struct{}, maxConnections)}
}

func (l limited) Accept() (net.Conn, error) {
	l.open <- struct{}{}
	conn, err := l.Listener.Accept()
	if err != nil {
		<-l.open
		return nil, err
	}
	return counted{Conn: conn, release: sync.OnceFunc(func() { <-l.open })}, nil
}

type counted struct {
	net.Conn
	release func()
}

func (c counted) Close() error {
	c.release()
	return c.Conn.Close()
}

func (c counted) CloseWrite() error { return closeWrite(c.Conn) }
