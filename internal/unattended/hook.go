package unattended

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// Hook is a user's shell command, run on the host. Data reaches it only through Input and Env, never in the command line.
type Hook struct {
	Command, Dir string
	Input        string
	Env          []string // NAME=VALUE, besides this process's own
	Timeout      time.Duration
}

// Run runs the command. At the time-out it is killed with all that it started.
func (h Hook) Run(ctx context.Context, output io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, h.Timeout)
	defer cancel()
	command := exec.CommandContext(ctx, "sh", "-c", h.Command)
	command.Dir, command.Env = h.Dir, append(os.Environ(), h.Env...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(h.Input), output, output
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel, command.WaitDelay = func() error { return killGroup(command) }, time.Second
	err := command.Run()
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("stopped after %s", h.Timeout)
	}
	return err
}
