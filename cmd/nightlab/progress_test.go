package main

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
)

func TestTimeLeftFollowsThePaceSoFar(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(seconds, 0) }
	for _, c := range []struct {
		done, total   int
		lastDone, now int64
		want          string
	}{
		{0, 4, 0, 50, "0/4 tasks"},
		{1, 4, 60, 60, "1/4 tasks, about 3m0s left"},
		{1, 4, 60, 90, "1/4 tasks, about 2m30s left"},
		{1, 4, 60, 600, "1/4 tasks, about 10m0s left"},
		{3, 4, 60, 600, "3/4 tasks"},
		{4, 4, 60, 60, "4/4 tasks"},
		{5, 4, 60, 60, "5/5 tasks"},
	} {
		count := workCount{what: "tasks", done: c.done, total: c.total, began: at(0), lastDone: at(c.lastDone)}
		require.Equal(t, c.want, count.describe(at(c.now)))
	}
}

func TestPipedProgressIsAPlainLineNowAndThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stdout, stderr strings.Builder
		p := (&app{stdout: &stdout, stderr: &stderr}).startProgress("tasks", 3)
		time.Sleep(20 * time.Second)
		p.advance()
		p.above.say("a note")
		require.NoError(t, p.above.print("a result"))
		time.Sleep(20 * time.Second)
		p.advance()
		p.setTotal(10)
		time.Sleep(25 * time.Second)
		p.close()
		p.close()
		require.Equal(t, "0/3 tasks\na note\n1/3 tasks, about 30s left\n2/10 tasks, about 2m20s left\n", stderr.String())
		require.Equal(t, "a result\n", stdout.String())
	})
}

func TestOnATerminalProgressStaysBelowOtherLines(t *testing.T) {
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Skip(err)
	}
	defer func() { _ = screen.Close() }()
	p := (&app{stdout: terminal, stderr: terminal}).startProgress("tasks", 1)
	p.above.say("a note")
	p.advance()
	p.close()
	require.NoError(t, terminal.Close())
	shown, _ := io.ReadAll(screen) // a closed terminal ends with an error
	const erased = `\r {9}\r`
	require.Regexp(t, `^(0/1 tasks`+erased+`)+a note\r\n(0/1 tasks`+erased+`)+(1/1 tasks`+erased+`)+$`, string(shown))
}
