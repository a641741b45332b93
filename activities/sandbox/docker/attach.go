package docker

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"
	"golang.org/x/term"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
)

// Attach runs a program in the workspace with a person at its input and output.
func (s *Sandbox) Attach(ctx context.Context, argv []string, console sandbox.Console) (exitCode int, err error) {
	defer func() { err = errors.Join(err, s.Close()) }()
	options := s.asUser(bash(`exec "$@"`, argv...), nil)
	terminal, onTerminal := console.Terminal()
	if onTerminal {
		// Older engines take a size only once the program runs, so it waits for one.
		const sized = `for _ in {1..100}; do [[ $(stty size 2>&1) == [1-9]* ]] && break; sleep 0.01; done; exec "$@"`
		options = s.asUser(bash(sized, argv...), []string{"TERM=" + os.Getenv("TERM")})
		options.TTY = true
	}
	running, err := s.engine.exec(ctx, s.control.id, options)
	if err != nil {
		return 0, s.blame(err)
	}
	defer running.Close()
	defer context.AfterFunc(ctx, running.Close)()
	if onTerminal {
		err = running.showOnTerminal(ctx, terminal, console.Out)
	} else {
		go running.feed(console.In)
		_, err = stdcopy.StdCopy(console.Out, console.Err, running.Reader)
	}
	if err == nil {
		exitCode, err = running.exitCode(ctx)
	}
	return exitCode, cmp.Or(ctx.Err(), s.blame(err))
}

func (x *execution) showOnTerminal(ctx context.Context, terminal *os.File, out io.Writer) error {
	resize := func() { // it fails only once the program has gone
		if width, height, err := term.GetSize(int(terminal.Fd())); err == nil {
			_, _ = x.api.ExecResize(ctx, x.id, client.ExecResizeOptions{Height: uint(height), Width: uint(width)})
		}
	}
	restore, err := sandbox.TakeTerminal(terminal, resize)
	if err != nil {
		return err
	}
	resize()
	go x.feed(terminal)
	_, err = io.Copy(out, x.Reader)
	return errors.Join(err, restore())
}
