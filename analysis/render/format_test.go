package render

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASeriesReadsAsOneOutput(t *testing.T) {
	for _, c := range []struct {
		format  Format
		results []string
		want    string
	}{
		{Terminal, []string{"one\n", "", "two\n"}, "one\n\ntwo\n"},
		{CSV, []string{"", "arm\na\n", "arm\nb\n"}, "arm\na\nb\n"},
		{JSON, []string{"1\n", "2\n"}, "[\n  1,\n  2\n]\n"},
		{JSON, nil, "[]\n"},
	} {
		var out strings.Builder
		series := Series{Out: &out, Format: c.format}
		for _, result := range c.results {
			require.NoError(t, series.Add([]byte(result)))
		}
		require.NoError(t, series.Close())
		require.Equal(t, c.want, out.String())
	}
}
