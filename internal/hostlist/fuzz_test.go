package hostlist

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzAnEntryKeepsItsMeaningWhenCleaned(f *testing.F) {
	for _, text := range []string{"Example.com.", "*.example.com:8080", "[::ffff:192.0.2.1]:80", "192.0.2.7/24", "*", "all."} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		clean, err := Clean(text)
		if err != nil {
			return
		}
		written, err := parse(strings.ToLower(strings.TrimSpace(text)))
		require.NoError(t, err)
		require.Equal(t, []entry{written}, List{clean}.entries())
	})
}
