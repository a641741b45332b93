package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"github.com/nightlab-dev/nightlab/activities/sandbox/internal/supervisor"
	"github.com/nightlab-dev/nightlab/internal/process"
)

// ErrEnded is wrapped by the error for a sandbox that has died or been closed.
var ErrEnded = errors.New("the sandbox has ended")

// connection is the harness's end of a supervisor. The supervisor ends its
// sandbox when the socket closes, which the death of the harness does too.
type connection struct {
	process *exec.Cmd
	socket  *net.UnixConn
	ended   chan struct{}

	writing sync.Mutex
	mu      sync.Mutex
	lastID  int
	waiting map[int]chan supervisor.Message
}

// call is a request that awaits its reply.
type call struct {
	id    int
	reply chan supervisor.Message
}

func startSupervisor(attr *syscall.SysProcAttr, files ...*os.File) (*connection, error) {
	ours, theirs, err := process.SocketPair()
	if err != nil {
		return nil, err
	}
	defer closeFiles(theirs)
	attr.Setsid = true // away from the terminal and its Ctrl-C
	child := &exec.Cmd{
		Args: []string{supervisor.Name},
		// Two threads block in system calls. A third keeps them from waiting on
		// each other, and more would only slow the start.
		Env:         []string{"GOMAXPROCS=3"},
		ExtraFiles:  append([]*os.File{theirs}, files...),
		SysProcAttr: attr,
	}
	if err := spawn(child); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	c := &connection{process: child, socket: ours, ended: make(chan struct{}), waiting: map[int]chan supervisor.Message{}}
	go c.deliverReplies()
	return c, nil
}

func (c *connection) deliverReplies() {
	defer close(c.ended)
	replies := bufio.NewReader(c.socket)
	for {
		reply, err := supervisor.ReadMessage(replies)
		if err != nil {
			return
		}
		c.mu.Lock()
		c.waiting[reply.ID] <- reply
		delete(c.waiting, reply.ID)
		c.mu.Unlock()
	}
}

func (c *connection) send(request supervisor.Message, files ...*os.File) (call, error) {
	c.mu.Lock()
	c.lastID++
	sent := call{id: c.lastID, reply: make(chan supervisor.Message, 1)}
	c.waiting[sent.id] = sent.reply
	c.mu.Unlock()

	request.ID = sent.id
	frame := request.Encode()
	c.writing.Lock()
	defer c.writing.Unlock()
	n, _, err := c.socket.WriteMsgUnix(frame, rights(files), nil)
	if err == nil && n < len(frame) {
		_, err = c.socket.Write(frame[n:])
	}
	if err != nil {
		return call{}, fmt.Errorf("%w: %w", ErrEnded, err)
	}
	return sent, nil
}

func rights(files []*os.File) []byte {
	if len(files) == 0 {
		return nil
	}
	fds := make([]int, len(files))
	for i, file := range files {
		fds[i] = int(file.Fd())
	}
	return syscall.UnixRights(fds...)
}

// await returns the number in a call's reply, or the cause of ctx's end.
func (c *connection) await(ctx context.Context, sent call) (int, error) {
	select {
	case reply := <-sent.reply:
		if reply.Op == supervisor.Failed {
			return 0, errors.New(reply.Fields[0])
		}
		return reply.Number, nil
	case <-c.ended:
		return 0, ErrEnded
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func (c *connection) ask(ctx context.Context, request supervisor.Message, files ...*os.File) error {
	sent, err := c.send(request, files...)
	if err != nil {
		return err
	}
	_, err = c.await(ctx, sent)
	return err
}

// close returns once the supervisor and all that it started have ended.
func (c *connection) close() error {
	err := c.socket.Close()
	// Without namespaces, a command can have stopped its supervisor.
	err = errors.Join(err, c.process.Process.Signal(syscall.SIGCONT))
	var exit *exec.ExitError // a supervisor that died has been reported by Run
	if waitErr := c.process.Wait(); !errors.As(waitErr, &exit) {
		err = errors.Join(err, waitErr)
	}
	return err
}

// closeFiles closes pipes and sockets. It ignores errors, since no data can be lost.
func closeFiles(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
