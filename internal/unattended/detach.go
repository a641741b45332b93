// Package unattended holds what a run needs with nobody at the terminal.
package unattended

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// The child's end of the pipe on which it says that it is under way.
const readyDescriptor = 3

// Child is a detached copy of this program.
type Child struct {
	PID      int
	Ended    bool // before it was under way
	ExitCode int  // if so; -1 after a signal
}

// Detach runs this program again in a session of its own, writing to log. It waits until the child calls
// the function from Parent, or ends. Meanwhile it copies the log to terminal, and interrupts the child if ctx ends.
func Detach(ctx context.Context, args []string, log *os.File, terminal io.Writer) (Child, error) {
	program, err := os.Executable()
	if err != nil {
		return Child{}, err
	}
	written, err := os.Open(log.Name())
	if err != nil {
		return Child{}, err
	}
	defer func() { _ = written.Close() }()
	ours, theirs, err := os.Pipe()
	if err != nil {
		return Child{}, err
	}
	defer func() { _ = ours.Close() }()
	command := exec.Command(program, args...)
	command.Stdout, command.Stderr, command.ExtraFiles = log, log, []*os.File{theirs}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(command.Start(), theirs.Close()); err != nil {
		return Child{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = command.Process.Signal(os.Interrupt) })()
	defer follow(written, terminal)()

	child := Child{PID: command.Process.Pid}
	if n, _ := ours.Read(make([]byte, 1)); n == 0 || ctx.Err() != nil {
		_ = command.Wait() // the exit code is reported instead
		child.Ended, child.ExitCode = true, command.ProcessState.ExitCode()
	}
	return child, nil
}

// follow copies a growing file until it is stopped.
func follow(file io.Reader, to io.Writer) (stop func()) {
	stopped := make(chan struct{})
	var copying sync.WaitGroup
	copying.Go(func() {
		for last := false; !last; {
			select {
			case <-stopped:
				last = true
			case <-time.After(100 * time.Millisecond):
			}
			_, _ = io.Copy(to, file)
		}
	})
	return func() {
		close(stopped)
		copying.Wait()
	}
}

// Parent returns the function with which the child of Detach tells its parent that it has started.
// Call Parent before starting any process, so that none inherits the pipe.
func Parent() (release func()) {
	syscall.CloseOnExec(readyDescriptor)
	pipe := os.NewFile(readyDescriptor, "parent")
	return sync.OnceFunc(func() {
		_, _ = pipe.Write([]byte{1}) // the parent may have exited
		_ = pipe.Close()
	})
}
