package hostlist

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEntriesHaveOneSpelling(t *testing.T) {
	for written, want := range map[string]string{
		"  Example.COM.  ": "example.com", "*.Example.com:8080": "*.example.com:8080", "*": All, "[::1]": "::1",
		"[::1]:8080": "[::1]:8080", "::ffff:10.0.0.5": "10.0.0.5", "10.0.0.9/24": "10.0.0.0/24",
	} {
		got, err := Clean(written)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	for _, bad := range []string{"", "https://example.com", "a.com/x", "a.com:0", "a.com:70000", "a.*.com", "*.10.0.0.1", "0x7f.1", "2130706433", "a b", "me@a.com"} {
		_, err := Clean(bad)
		require.ErrorContains(t, err, "cannot be allowed", bad)
	}
}

func TestMatching(t *testing.T) {
	list := List{"a.test", "*.b.test", "c.test:8080", "10.0.0.0/24", "localhost:4873"}
	for text, want := range map[string]bool{
		"a.test:80": true, "A.test.:443": true, "a.test:22": false, "x.a.test:443": false, "xa.test:443": false,
		"x.y.b.test:443": true, "b.test:443": false, "xb.test:443": false, "x.b.test.evil.test:443": false,
		"c.test:8080": true, "c.test:443": false, "10.0.0.7:443": true, "10.0.1.7:443": false, "10.0.0.7:22": false,
		"127.0.0.1:4873": true, "[::1]:4873": true, "127.0.0.1:4874": false,
	} {
		target, err := ParseTarget(text, 0)
		require.NoError(t, err)
		require.Equal(t, want, list.Allows(target), text)
		require.True(t, List{All}.Allows(target))
		require.False(t, List{All}.Names(target))
	}
}
