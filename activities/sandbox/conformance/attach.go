package conformance

import (
	"bufio"
	"errors"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
	"golang.org/x/term"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
)

func (s Suite) attachWithPipes(t *testing.T) {
	var out, errs strings.Builder
	console := sandbox.Console{In: strings.NewReader("seq 100000; echo bad >&2; sleep 999 & exit 5"), Out: &out, Err: &errs}
	code, err := s.start(t).Attach(t.Context(), []string{"bash"}, console)
	require.NoError(t, err)
	require.Equal(t, 5, code)
	require.Equal(t, 100000, strings.Count(out.String(), "\n"))
	require.Equal(t, "bad\n", errs.String())
}

func (s Suite) attachOnTerminal(t *testing.T) {
	keyboard, terminal, err := pty.Open()
	require.NoError(t, err)
	defer func() { require.NoError(t, errors.Join(keyboard.Close(), terminal.Close())) }()
	require.NoError(t, pty.Setsize(terminal, &pty.Winsize{Rows: 30, Cols: 100}))
	before, err := term.GetState(int(terminal.Fd()))
	require.NoError(t, err)

	const script = `trap 'stty size' WINCH; trap 'exit 9' INT; stty size </dev/tty; while :; do sleep 0.01; done`
	box, ended := s.start(t), make(chan int)
	go func() {
		code, _ := box.Attach(t.Context(), []string{"bash", "-c", script}, sandbox.Console{In: terminal, Out: terminal})
		ended <- code
	}()
	screen := bufio.NewReader(keyboard)
	require.Equal(t, "30 100\r\n", readLine(t, screen))
	require.NoError(t, pty.Setsize(terminal, &pty.Winsize{Rows: 40, Cols: 120}))
	require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGWINCH))
	require.Equal(t, "40 120\r\n", readLine(t, screen))
	_, err = io.WriteString(keyboard, "\x03")
	require.NoError(t, err)
	require.Equal(t, 9, <-ended)

	after, err := term.GetState(int(terminal.Fd()))
	require.NoError(t, err)
	require.Equal(t, before, after)
}
