package docker

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/moby/moby/client"
)

// execution is a process that was started in a running container.
type execution struct {
	client.HijackedResponse
	api *client.Client
	id  string
}

func (e *Engine) exec(ctx context.Context, container string, options client.ExecCreateOptions) (*execution, error) {
	options.AttachStdout, options.AttachStderr = true, true
	created, err := e.api.ExecCreate(ctx, container, options)
	if err != nil {
		return nil, err
	}
	attached, err := e.api.ExecAttach(ctx, created.ID, client.ExecAttachOptions{TTY: options.TTY})
	if err != nil {
		return nil, err
	}
	return &execution{HijackedResponse: attached.HijackedResponse, api: e.api, id: created.ID}, nil
}

// feed sends the process all its input, which it need not read.
func (x *execution) feed(input io.Reader) {
	_, _ = io.Copy(x.Conn, input)
	_ = x.CloseWrite()
}

// exitCode polls, since the engine may end the output a moment before it has the exit code.
func (x *execution) exitCode(ctx context.Context) (int, error) {
	for {
		state, err := x.api.ExecInspect(ctx, x.id, client.ExecInspectOptions{})
		if err != nil || !state.Running {
			return state.ExitCode, err
		}
		time.Sleep(pollInterval)
	}
}

// run runs a process to its end. read must take all its standard output, or fail.
func (e *Engine) run(ctx context.Context, container string, options client.ExecCreateOptions, input io.Reader, read func(io.Reader) error) (exitCode int, err error) {
	options.AttachStdin = input != nil
	running, err := e.exec(ctx, container, options)
	if err != nil {
		return 0, err
	}
	defer running.Close()
	defer context.AfterFunc(ctx, running.Close)()
	if input != nil {
		go running.feed(input)
	}
	output := standardOutput(running.Reader)
	if err := cmp.Or(read(output), output.Close()); err != nil {
		return 0, cmp.Or(ctx.Err(), err)
	}
	return running.exitCode(ctx)
}

// asRoot describes one of nightlab's own scripts, whose output must not vary with the image.
func asRoot(dir, script string, args ...string) client.ExecCreateOptions {
	return client.ExecCreateOptions{
		User: root, WorkingDir: dir, Cmd: bash(script, args...),
		// Without the flag, GNU tar reads backslashes in names as escapes. BusyBox does not, and ignores the variable.
		Env: []string{"LC_ALL=C", "TZ=UTC0", "TAR_OPTIONS=--no-unquote"},
	}
}

func discard(r io.Reader) error {
	_, err := io.Copy(io.Discard, r)
	return err
}
