package docker

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed" // the scripts that run in containers
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"
	"golang.org/x/term"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
)

//go:embed run.sh
var runScript string

const (
	exitKilled = 137
	firstTag   = 1 << 30 // far from any limit that a person would set
)

// runningCommand is a command that has begun.
type runningCommand struct {
	*execution
	output io.ReadCloser
	tag    string
	mark   string
}

// Run runs one bash command in the workspace.
func (s *Sandbox) Run(ctx context.Context, c sandbox.Command) (sandbox.Result, error) {
	if refusal, refused := c.Refusal(); refused || ctx.Err() != nil {
		return refusal, ctx.Err()
	}
	running, err := s.begin(ctx, c)
	if err != nil {
		return sandbox.Result{}, fmt.Errorf("run a command: %w", cmp.Or(ctx.Err(), s.endedOr(err)))
	}
	defer running.end()
	result, err := s.finish(ctx, running, c)
	if err != nil {
		return sandbox.Result{}, fmt.Errorf("run a command: %w", err)
	}
	return result, nil
}

// begin returns once the command has its tag (see run.sh), so that a kill cannot miss it.
func (s *Sandbox) begin(ctx context.Context, c sandbox.Command) (_ *runningCommand, err error) {
	s.startLock.RLock()
	defer s.startLock.RUnlock()
	running := &runningCommand{tag: strconv.FormatInt(firstTag+s.commands.Add(1), 10), mark: rand.Text()}
	options := s.asUser(bash(runScript, append([]string{running.tag, running.mark, strconv.Itoa(len(c.Stdin))}, c.Args...)...), c.Env)
	if options.User = cmp.Or(c.User, options.User); c.User == tasks.ImageUser {
		options.User = cmp.Or(s.state.user, root)
	}
	if running.execution, err = s.engine.exec(ctx, s.control.id, options); err != nil {
		return nil, err
	}
	running.output = standardOutput(running.Reader)
	go func() { // a command need not read its input
		_, _ = io.Copy(running.Conn, io.MultiReader(strings.NewReader(c.Script+"\x00"), bytes.NewReader(c.Stdin)))
	}()
	first := []byte{' '}
	if _, err := io.ReadFull(running.output, first); err != nil || first[0] != 0 {
		defer running.end()
		rest, _ := io.ReadAll(io.LimitReader(running.output, 1<<10))
		return nil, fmt.Errorf("bash did not start: %s", bytes.TrimSpace(append(first, rest...)))
	}
	return running, nil
}

// asUser describes a process of the task's. Of two variables with one name, the later wins.
func (s *Sandbox) asUser(argv, env []string) client.ExecCreateOptions {
	return client.ExecCreateOptions{
		User: s.container.User, WorkingDir: s.container.Workdir, Cmd: argv, Env: slices.Concat(s.env, env), AttachStdin: true,
	}
}

// finish waits for a command, and kills it at its timeout or the end of ctx.
func (s *Sandbox) finish(ctx context.Context, running *runningCommand, c sandbox.Command) (sandbox.Result, error) {
	limited, cancel := c.WithTimeout(ctx)
	defer cancel()
	kept, ended := sandbox.NewCapture(c.MaxOutput), make(chan error, 1)
	go func() { ended <- running.collect(kept) }()
	select {
	case err := <-ended:
		result := kept.Result()
		if err == nil {
			result.ExitCode, err = running.exitCode(ctx)
		}
		if err != nil || result.ExitCode != 0 {
			err = s.endedOr(err) // the commands of a removed container look killed
		}
		return result, err
	case <-limited.Done():
		err := errors.Join(ctx.Err(), s.ask("kill", running.tag))
		if err != nil {
			running.end()
		}
		<-ended //nolint:errcheck // how a killed command's stream ended says nothing
		result := kept.Result()
		result.ExitCode, result.TimedOut = exitKilled, true
		return result, err
	}
}

func (c *runningCommand) collect(kept *sandbox.Capture) error {
	if err := copyUntil(kept.Add, c.output, []byte(c.mark)); err != nil {
		return err
	}
	_ = c.CloseWrite() // it fails only if the command has gone without waiting for it
	return discard(c.output)
}

func (c *runningCommand) end() {
	c.Close()
	_ = c.output.Close() // a pipe's never fails
}

// copyUntil passes on what comes before the mark, or else everything.
func copyUntil(add func([]byte), r io.Reader, mark []byte) error {
	buffer, held := make([]byte, 32<<10), 0
	for {
		n, err := r.Read(buffer[held:])
		before, _, found := bytes.Cut(buffer[:held+n], mark)
		if found || errors.Is(err, io.EOF) {
			add(before)
			return nil
		}
		if err != nil {
			return err
		}
		safe := max(0, len(before)-len(mark)+1) // the rest may be how the mark begins
		add(before[:safe])
		held = copy(buffer, before[safe:])
	}
}

// Attach runs a program in the workspace with a user's input and output.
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
		return 0, s.endedOr(err)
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
	return exitCode, cmp.Or(ctx.Err(), s.endedOr(err))
}

func (x *execution) showOnTerminal(ctx context.Context, terminal *os.File, out io.Writer) error {
	resize := func() { // it fails only once the program has gone
		if width, height, err := term.GetSize(int(terminal.Fd())); err == nil {
			_, _ = x.api.ExecResize(ctx, x.id, client.ExecResizeOptions{Height: uint(height), Width: uint(width)})
		}
	}
	restore, err := sandbox.MakeRaw(terminal, resize)
	if err != nil {
		return err
	}
	resize()
	go x.feed(terminal)
	_, err = io.Copy(out, x.Reader)
	return errors.Join(err, restore())
}
