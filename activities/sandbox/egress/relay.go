package egress

import (
	"bufio"
	"context"
	"io"
	"net"
	"sync"
)

// readAhead is a connection whose first bytes are in a buffer already.
type readAhead struct {
	net.Conn
	buffered *bufio.Reader
}

func (c readAhead) Read(p []byte) (int, error) {
	if c.buffered.Buffered() > 0 {
		return c.buffered.Read(p)
	}
	return c.Conn.Read(p)
}

func (c readAhead) CloseWrite() error { return closeWrite(c.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// relay carries bytes both ways until both ends have finished or ctx ends.
func relay(ctx context.Context, a, b net.Conn) {
	end := func() { hangUp(a); hangUp(b) }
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

// hangUp closes what may be closed already, and has no one left to tell.
func hangUp(conn io.Closer) { _ = conn.Close() }
