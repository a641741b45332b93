// Command nightlab runs A/B experiments on coding agents.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// The exit codes are a documented interface.
const (
	exitDone        = 0
	exitFailed      = 1
	exitBadInput    = 2
	exitIncomplete  = 3
	exitGateFailed  = 4
	exitInterrupted = 130
)

// exitError ends the program with a code of its own, and in silence if it has no message.
type exitError struct {
	code    int
	message string
}

func (e *exitError) Error() string { return e.message }

// defaultPath stands in for an unset PATH, as it would in a shell.
const defaultPath = "/usr/local/bin:/usr/bin:/bin"

func main() {
	if os.Getenv("PATH") == "" {
		_ = os.Setenv("PATH", defaultPath) // only a malformed name fails
	}
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	// A second Ctrl-C kills the process, which is safe too.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// stopSignals leaves out a hangup that nohup has set to be ignored, since listening for it would undo that.
func stopSignals() []os.Signal {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	app := &app{stdout: stdout, stderr: stderr}
	root := newRootCommand(app)
	root.SetArgs(args)
	return app.explain(ctx, root.ExecuteContext(ctx))
}

// explain prints what went wrong, if anything did, and gives the exit code.
func (a *app) explain(ctx context.Context, err error) int {
	code := a.exitCode(ctx, err)
	if code == exitInterrupted && !errors.As(err, new(*exitError)) {
		err = errors.New("interrupted; the same command carries on from here")
	}
	if err != nil && err.Error() != "" {
		_, _ = fmt.Fprintln(a.stderr, "nightlab:", safetext.Terminal(err.Error()))
	}
	return code
}

func (a *app) exitCode(ctx context.Context, err error) int {
	var exit *exitError
	switch {
	case err == nil:
		return exitDone
	case errors.As(err, &exit):
		return exit.code
	case ctx.Err() != nil:
		return exitInterrupted
	case !a.began || badinput.Is(err) || errors.As(err, new(*configfile.Error)):
		return exitBadInput
	}
	return exitFailed
}
