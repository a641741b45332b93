package transcript

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzAJournalIsRefusedAtALineOrReplays(f *testing.F) {
	f.Add(`{"format":1,"event":"start","prompt":"p"}
{"event":"request"}
{"event":"reply","turn":{"calls":[{"id":"a","tool":"bash","arguments":"{\"command\":\"cat a\"}"},{"malformed":true,"result":{}}]}}
{"event":"reply","aside":"s","turn":{"text":"t"}}
{"event":"begin"}
{"event":"result","result":{"changed":["a"]},"fired":[{"rule":"r"}]}
{"event":"fired","fired":[{"rule":"r"}]}
{"event":"followed","followers":[{"arm":"b"}]}
{"event":"fork","arms":["b"],"snapshot":"s"}
{"event":"trim","trim":{}}
{"event":"rewind"}
{"event":"end","outcome":"finished"}
`)
	f.Fuzz(func(t *testing.T, text string) {
		read, err := Source{"journal", strings.NewReader(text)}.Transcript()
		if err != nil {
			require.Regexp(t, `^journal:\d+: `, err.Error())
			return
		}
		torn, err := Source{"journal", strings.NewReader(text + `{"event":"re`)}.Transcript()
		require.NoError(t, err)
		require.Equal(t, read.Measures(), torn.Measures())
		for moment := range read.Moments() {
			require.LessOrEqual(t, len(moment.Turns), len(read.Turns))
		}
	})
}
