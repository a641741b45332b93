package conformance

import (
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/sandbox"
)

func (s Suite) results(t *testing.T) {
	large := strings.Repeat("née\x00\r\n", 500_000)
	cases := map[string]struct {
		command sandbox.Command
		want    sandbox.Result
	}{
		"interleaved":    {sandbox.Command{Script: "echo a; echo b >&2; echo c >/dev/stdout; exit 3"}, sandbox.Result{Output: "a\nb\nc\n", ExitCode: 3}},
		"bash syntax":    {sandbox.Command{Script: `a=(x y); [[ ${a[1]} == y ]] && cat <(echo {1..3})`}, sandbox.Result{Output: "1 2 3\n"}},
		"arguments":      {sandbox.Command{Script: `printf '[%s]' "$@"`, Args: []string{"a b", "", "$(x)"}}, sandbox.Result{Output: "[a b][][$(x)]"}},
		"missing":        {sandbox.Command{Script: "no-such-program 2>/dev/null"}, sandbox.Result{ExitCode: 127}},
		"leading dash":   {sandbox.Command{Script: "-x 2>/dev/null"}, sandbox.Result{ExitCode: 127}},
		"killed":         {sandbox.Command{Script: "kill -9 $$"}, sandbox.Result{ExitCode: 137}},
		"kills group":    {sandbox.Command{Script: "kill 0"}, sandbox.Result{ExitCode: 143}},
		"broken pipe":    {sandbox.Command{Script: "yes | head -1"}, sandbox.Result{Output: "y\n"}},
		"no input":       {sandbox.Command{Script: "cat; test -c /dev/stdin"}, sandbox.Result{}},
		"no terminal":    {sandbox.Command{Script: "(: </dev/tty) 2>/dev/null"}, sandbox.Result{ExitCode: 1}},
		"unread input":   {sandbox.Command{Script: "true", Stdin: []byte(large)}, sandbox.Result{}},
		"exact bytes":    {sandbox.Command{Script: "cat", Stdin: []byte(large), MaxOutput: len(large)}, sandbox.Result{Output: large}},
		"not UTF-8":      {sandbox.Command{Script: `printf 'a\377b'`}, sandbox.Result{Output: "a\uFFFDb"}},
		"NUL in script":  {sandbox.Command{Script: "echo \x00"}, sandbox.Result{Output: "bash: a command cannot contain a NUL byte\n", ExitCode: 126}},
		"long arguments": {sandbox.Command{Args: []string{strings.Repeat("x", 200_000)}}, sandbox.Result{Output: "bash: the arguments are longer than 98304 bytes\n", ExitCode: 126}},
		"large script": {
			sandbox.Command{Script: "#" + strings.Repeat("x", 1<<20) + "\necho $1; cat; exit 4", Args: []string{"arg"}, Stdin: []byte("in")},
			sandbox.Result{Output: "arg\nin", ExitCode: 4},
		},
		"flood": {
			sandbox.Command{Script: "echo top; head -c 50000000 /dev/zero; echo end", MaxOutput: 8},
			sandbox.Result{Output: "top\n\n[... 50000000 bytes cut ...]\nend\n", Truncated: true},
		},
	}
	box := s.start(t)
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { require.Equal(t, c.want, box.Result(c.command)) })
	}
}

func (s Suite) concurrentCommands(t *testing.T) {
	box := s.start(t)
	results, errs := make([]sandbox.Result, 50), make([]error, 50)
	var group sync.WaitGroup
	for i := range results {
		group.Go(func() {
			results[i], errs[i] = box.Run(t.Context(), sandbox.Command{Script: "cat; exit " + strconv.Itoa(i), Stdin: []byte(strconv.Itoa(i))})
		})
	}
	group.Wait()
	require.NoError(t, errors.Join(errs...))
	for i, result := range results {
		require.Equal(t, sandbox.Result{Output: strconv.Itoa(i), ExitCode: i}, result)
	}
}

func (s Suite) variables(t *testing.T) {
	box := s.start(t)
	const script = `echo "$EXTRA|$PAGER|$TERM"`
	require.Equal(t, "a b|less|dumb\n", box.Result(sandbox.Command{Script: script, Env: []string{"EXTRA=a b", "PAGER=less"}}).Output)
	require.Equal(t, "|cat|dumb", box.Sh(script))
}

func (s Suite) keys(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "planted-key")
	spec := NewSpec(t)
	for _, spec.Network = range []bool{false, true} {
		box := Start(t, s.Backend, spec)
		require.NotContains(t, box.Sh("env"), "planted")
		require.NoError(t, box.Close())
	}
}
