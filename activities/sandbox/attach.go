package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/nightlab-dev/nightlab/activities/sandbox/internal/supervisor"
)

// Console is a user's input and output. If In and Out are terminals, a program gets a pseudo-terminal
// of its own, and otherwise pipes. It never gets these files themselves, since it could reach the host through them.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
}

// Terminal gives In, and reports whether it and Out are terminals.
func (c Console) Terminal() (*os.File, bool) {
	in, inIsFile := c.In.(*os.File)
	out, outIsFile := c.Out.(*os.File)
	return in, inIsFile && outIsFile && term.IsTerminal(int(in.Fd())) && term.IsTerminal(int(out.Fd()))
}

func (s *session) Attach(ctx context.Context, argv []string, console Console) (code int, err error) {
	var link consoleLink
	// Close the sandbox first: the output stays open until every process that holds it has ended.
	defer func() { err = errors.Join(err, s.Close(), link.close()) }()
	request, env := supervisor.Message{Op: supervisor.Attach}, []string{"env"}
	if terminal, ok := console.Terminal(); ok {
		request.Number, env = supervisor.OnTerminal, append(env, "TERM="+os.Getenv("TERM"))
		err = link.openTerminal(terminal, console.Out)
	} else {
		err = link.openPipes(console)
	}
	if err != nil {
		return 0, fmt.Errorf("connect the console: %w", err)
	}
	request.Fields, _ = s.invocation(Command{Script: `exec "$@"`, Args: append(env, argv...)})
	running, err := s.conn.send(request, link.theirs...)
	if err != nil {
		return 0, err
	}
	s.watch.Begin(running.id)
	code, err = s.conn.await(ctx, running)
	breach, watchErr := s.endWatching(running.id)
	if breach != nil {
		return exitKilled, errors.New("the sandbox passed " + breach.Limit)
	}
	return code, cmp.Or(err, watchErr)
}

// consoleLink carries bytes between a console and a program.
type consoleLink struct {
	theirs  []*os.File // the program's standard input, output and error
	outputs sync.WaitGroup
	restore func() error // set while the console is in raw mode
}

func (l *consoleLink) openPipes(console Console) error {
	theirs, input, err := os.Pipe()
	if err != nil {
		return err
	}
	l.theirs = append(l.theirs, theirs)
	go func() {
		_, _ = io.Copy(input, console.In) // a program need not read its input
		closeFiles(input)
	}()
	for _, to := range []io.Writer{console.Out, console.Err} {
		output, theirs, err := os.Pipe()
		if err != nil {
			return err
		}
		l.theirs = append(l.theirs, theirs)
		l.copyOutput(to, output)
	}
	return nil
}

func (l *consoleLink) openTerminal(terminal *os.File, out io.Writer) error {
	ours, theirs, err := pty.Open()
	if err != nil {
		return err
	}
	l.theirs = []*os.File{theirs, theirs, theirs}
	l.copyOutput(out, ours)
	if err := copySize(terminal, ours); err != nil {
		return err
	}
	// A resize fails only once the program has gone.
	if l.restore, err = MakeRaw(terminal, func() { _ = copySize(terminal, ours) }); err != nil {
		return err
	}
	go func() { _, _ = io.Copy(ours, terminal) }()
	return nil
}

// copySize is pty.InheritSize for a terminal that may be closed meanwhile.
func copySize(from, to *os.File) error {
	size, err := unix.IoctlGetWinsize(int(from.Fd()), unix.TIOCGWINSZ)
	if err != nil {
		return err
	}
	held, err := to.SyscallConn()
	if err != nil {
		return err
	}
	closed := held.Control(func(fd uintptr) { err = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, size) })
	return errors.Join(closed, err)
}

// MakeRaw makes a terminal raw, so that Ctrl-C and Ctrl-Z reach a program as
// plain bytes, and calls onResize as its size changes, until restore is called.
func MakeRaw(terminal *os.File, onResize func()) (restore func() error, err error) {
	previous, err := term.MakeRaw(int(terminal.Fd()))
	if err != nil {
		return nil, err
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	go func() {
		for range resized {
			onResize()
		}
	}()
	return func() error {
		signal.Stop(resized)
		close(resized)
		return term.Restore(int(terminal.Fd()), previous)
	}, nil
}

func (l *consoleLink) copyOutput(to io.Writer, output *os.File) {
	l.outputs.Go(func() {
		_, _ = io.Copy(to, output) // a terminal's output ends with an error, not EOF
		closeFiles(output)
	})
}

func (l *consoleLink) close() error {
	closeFiles(l.theirs...)
	l.outputs.Wait()
	if l.restore == nil {
		return nil
	}
	return l.restore()
}
