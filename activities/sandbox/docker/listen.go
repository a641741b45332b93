package docker

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	_ "embed" // the scripts that run in containers
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"sync"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/nightlab-dev/nightlab/internal/process"
)

//go:embed relay.sh
var relayScript string

const (
	relayVariable     = "NIGHTLAB_RELAY_IMAGE"
	defaultRelayImage = "busybox:1.37"

	// Ports are picked below those that Linux gives to outgoing connections.
	firstPort, ports = 20000, 12000
	pickTries        = 5
)

var errInUse = errors.New("address already in use")

// listener accepts what a relay accepts. The relay is a container of its own, so
// it needs nothing of the task's image, and no command can reach its processes.
type listener struct {
	relay    *attachedContainer
	address  *net.TCPAddr
	accepted chan net.Conn
	open     context.Context
	close    func() error
}

// Listen opens a TCP port on the sandbox's own loopback.
func (s *Sandbox) Listen(ctx context.Context, port int) (net.Listener, error) {
	image, err := s.engine.Pull(ctx, cmp.Or(os.Getenv(relayVariable), defaultRelayImage))
	if err != nil {
		return nil, fmt.Errorf("the relay, for which %s can name another BusyBox: %w", relayVariable, err)
	}
	for try := 1; ; try++ {
		l, err := s.listen(ctx, image, cmp.Or(port, firstPort+rand.IntN(ports)))
		if err == nil {
			return l, nil
		}
		if port != 0 || try == pickTries || !errors.Is(err, errInUse) {
			return nil, fmt.Errorf("listen in the sandbox: %w", s.endedOr(err))
		}
	}
}

func (s *Sandbox) listen(ctx context.Context, image string, port int) (*listener, error) {
	relay, err := s.engine.launch(ctx, "nightlab-relay-"+cryptorand.Text(),
		container.Config{Image: image, Entrypoint: []string{"sh", "-c", relayScript, "relay", strconv.Itoa(port)}},
		container.HostConfig{NetworkMode: container.NetworkMode("container:" + s.control.id)})
	if err != nil {
		return nil, err
	}
	switch reply, err := relay.line(); reply {
	case "ready":
	case errInUse.Error():
		return nil, errors.Join(errInUse, relay.close())
	default:
		return nil, errors.Join(fmt.Errorf("the relay did not start: %s", reply), err, relay.close())
	}
	open, cancel := context.WithCancel(context.Background())
	l := &listener{relay: relay, address: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port}, accepted: make(chan net.Conn), open: open}
	l.close = sync.OnceValue(func() error {
		cancel()
		defer s.listeners.Delete(l)
		return relay.close()
	})
	s.listeners.Store(l, nil)
	go l.serve()
	return l, nil
}

func (l *listener) Addr() net.Addr { return l.address }

func (l *listener) Close() error { return l.close() }

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) serve() {
	defer func() { _ = l.Close() }() // a later Close returns the same error
	for {
		number, err := l.relay.line()
		if err != nil {
			return
		}
		ours, theirs, err := socketPair()
		if err != nil {
			return
		}
		go l.carry("/"+number, ours)
		select {
		case l.accepted <- theirs:
		case <-l.open.Done():
			_ = theirs.Close()
			return
		}
	}
}

// carry copies one connection's bytes. It uses a process for each direction, since the engine cannot
// close the output of a process that still reads. A failure shows as the end of the connection.
func (l *listener) carry(pipes string, conn *net.UnixConn) {
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(l.open, func() { _ = conn.Close() })()
	ctx, cancel := context.WithCancel(l.open)
	defer cancel()
	engine, id := l.relay.engine, l.relay.id
	go func() {
		_, _ = engine.run(ctx, id, client.ExecCreateOptions{Cmd: []string{"cat", pipes + ".from"}}, nil, func(from io.Reader) error {
			_, err := io.Copy(conn, from)
			return err
		})
		_ = conn.CloseWrite()
	}()
	_, _ = engine.run(ctx, id, client.ExecCreateOptions{Cmd: []string{"sh", "-c", `exec cat >"$0"`, pipes + ".to"}}, conn, discard)
}

// socketPair gives two ends that, unlike net.Pipe's, are buffered and support CloseWrite.
func socketPair() (a, b *net.UnixConn, err error) {
	a, file, err := process.SocketPair()
	if err != nil {
		return nil, nil, err
	}
	if b, err = process.Conn(file); err != nil {
		return nil, nil, errors.Join(err, a.Close())
	}
	return a, b, nil
}
