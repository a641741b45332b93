package egress

import (
	"bufio"
	"context"
	"io"
	"net"
	"sync"
)

// bufferedConn is a connection whose first bytes are in a buffer already.
type bufferedConn struct {
	net.Conn
	buffered *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) {
	if c.buffered.Buffered() > 0 {
		return c.buffered.Read(p)
	}
	return c.Conn.Read(p)
}

func (c bufferedConn) CloseWrite() error { return closeWrite(c.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// relay carries bytes both ways until both ends have finished or ctx ends.
func relay(ctx context.Context, a, b net.Conn) {
	end := func() { closeQuietly(a); closeQuietly(b) }
	defer end()
	defer context.AfterFunc(ctx, end)()
	var directions sync.WaitGroup
	for _, pair := range [][2]net.Conn{{a, b}, {b, a}} {
		directions.Go(func() {
			if _, err := io.Copy(pair[0], pair[1]); err != nil || closeWrite(pair[0]) != nil {
				end()
			}
		})
	}
	directions.Wait()
}

// closeQuietly closes a connection that may be closed already.
func closeQuietly(conn io.Closer) { _ = conn.Close() }

// limitedListener is like netutil.LimitListener, whose connections cannot be half closed.
type limitedListener struct {
	net.Listener
	open chan struct{}
}

func limit(listener net.Listener) net.Listener {
	return limitedListener{Listener: listener, open: make(chan struct{}, maxConnections)}
}

func (l limitedListener) Accept() (net.Conn, error) {
	l.open <- struct{}{}
	conn, err := l.Listener.Accept()
	if err != nil {
		<-l.open
		return nil, err
	}
	return countedConn{Conn: conn, release: sync.OnceFunc(func() { <-l.open })}, nil
}

type countedConn struct {
	net.Conn
	release func()
}

func (c countedConn) Close() error {
	c.release()
	return c.Conn.Close()
}

func (c countedConn) CloseWrite() error { return closeWrite(c.Conn) }
