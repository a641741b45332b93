package mining

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestExpectationKeepsOnlyWhatWasExpectedAndWhatCame(t *testing.T) {
	for message, want := range map[string]string{
		"expected 'a' to be 'b' // Object.is equality\nAssertionError: expected 'a' to be 'b' // Object.is equality\n ❯ test/a.test.ts:3:1": "expected 'a' to be 'b'",
		"    args_test.go:12: want 1, got 2\n--- FAIL: TestA (0.00s)":                                                                       "want 1, got 2",
		"assert <Cart at 0x7f12> == 3\ndef test_a():\n    secret()":                                                                         "assert <Cart> == 3",
		"expected { a: 1, …(4) } to deeply equal { …(5) }":                                                                                  "",
		"SyntaxError: bad cmd\n    lib/a.rb:3:in `parse'":                                                                                   "SyntaxError: bad cmd",
		"assert False is True":               "",
		"TypeError: parse is not a function": "",
	} {
		require.Equal(t, want, expectation(message))
	}
}

func TestTheLogIsReadAsEditorsAndCrashesLeaveIt(t *testing.T) {
	dir := t.TempDir()
	text := "\ufeffaaaaaaa 11111111 dropped its tests pass\r\n\r\nbbbbbbb\t22222222\tto-edit  too thin\r\nccccccc 333"
	require.NoError(t, os.WriteFile(filepath.Join(dir, LogFile), []byte(text), 0o644))
	for _, task := range []string{"tasks/bbbbbbb-moved-by-hand", "tasks/ddddddd+eeeeeee-not-logged"} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, task), 0o755))
	}
	l, err := readLog(dir)
	require.NoError(t, err)
	require.Equal(t, map[string]Status{"aaaaaaa": Dropped, "bbbbbbb": Kept, "ddddddd": Kept, "eeeeeee": Kept}, l.status)
	require.Equal(t, map[string]bool{"bbbbbbb": true, "ddddddd": true, "eeeeeee": false}, l.leads)
}

func TestGistPicksTheLineThatNamesTheError(t *testing.T) {
	for output, want := range map[string]string{
		"collection failure\nE   ImportError: no yaml\n1 error": "E   ImportError: no yaml",
		"fetching\ncould not resolve host\ndone":                "could not resolve host",
		"one\ntwo\n":                                            "two",
	} {
		require.Equal(t, want, gist(output))
	}
}
