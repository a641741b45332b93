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
	"github.com/nightlab-dev/nightlab/internal/safetext"
	"github.com/nightlab-dev/nightlab/internal/yamlfile"
)

// The exit codes are a documented interface.
const (
	exitDone        = 0
	exitFailed      = 1
	exitBadInput    = 2
	exitIncomplete  = 3
	exitInterrupted = 130
)

// exitError ends the program with a code of its own, and in silence if it has no message.
type exitError struct {
	code    int
	message string
}

func (e *exitError) Error() string { return e.message }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A second Ctrl-C kills the process, which is safe too.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	app := &app{stdout: stdout, stderr: stderr}
	root := newRootCommand(app)
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return exitDone
	}
	code := exitFailed
	var exit *exitError
	switch {
	case errors.As(err, &exit):
		code = exit.code
	case ctx.Err() != nil:
		code, err = exitInterrupted, errors.New("interrupted; the same command carries on from here")
	case !app.began || badinput.Is(err) || errors.As(err, new(*yamlfile.Error)):
		code = exitBadInput
	}
	if message := err.Error(); message != "" {
		_, _ = fmt.Fprintln(stderr, "nightlab:", safetext.Terminal(message))
	}
	return code
}
