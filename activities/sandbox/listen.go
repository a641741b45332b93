package sandbox

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"syscall"

	"github.com/nightlab-dev/nightlab/activities/sandbox/internal/supervisor"
	"github.com/nightlab-dev/nightlab/internal/process"
)

func (s *session) Listen(ctx context.Context, port int) (net.Listener, error) {
	if port < 0 || port > math.MaxUint16 {
		return nil, fmt.Errorf("%d is not a port", port)
	}
	ours, theirs, err := process.SocketPair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = ours.Close() }() // nothing is written through it
	defer release(theirs)
	if err := s.conn.ask(ctx, supervisor.Message{Op: supervisor.Listen, Number: port}, theirs); err != nil {
		return nil, err
	}
	file, err := receiveFile(ours)
	if err != nil {
		return nil, fmt.Errorf("receive a listener from the sandbox: %w", err)
	}
	defer release(file)
	listener, err := net.FileListener(file)
	if err != nil {
		return nil, err
	}
	go func() {
		<-s.conn.ended
		_ = listener.Close() // its user may have closed it already
	}()
	return listener, nil
}

func receiveFile(from *net.UnixConn) (*os.File, error) {
	control := make([]byte, syscall.CmsgSpace(4))
	_, size, _, _, err := from.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) == 0 {
		return nil, errors.Join(errors.New("no file arrived"), err)
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil || len(fds) == 0 {
		return nil, errors.Join(errors.New("no file arrived"), err)
	}
	return os.NewFile(uintptr(fds[0]), "listener"), nil
}
