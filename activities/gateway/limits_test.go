package gateway

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/activities/gateway/protocol"
)

func TestAReplyThatIsTooLongIsNeitherStoredNorAskedForAgain(t *testing.T) {
	megabyte := strings.Repeat("a", 1<<20)
	endless := func(start, more string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			for _, err := io.WriteString(w, start); err == nil; {
				_, err = io.WriteString(w, more)
			}
		}
	}
	for name, answer := range map[string]http.HandlerFunc{
		"an endless line":   endless("data: ", megabyte),
		"an endless stream": endless("", ":"+megabyte[:60_000]+"\n\n"),
		"an endless body":   endless(`{"choices":"`, megabyte),
		"too much text":     streams("stop", slices.Repeat([]string{inContent(megabyte)}, protocol.MaxPieceBytes>>20+1)...),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, answer)
			require.ErrorContains(t, r.run(t.Context()), "it holds over 16 MiB")
			require.Len(t, r.requests(), 1)
			require.Empty(t, r.config.Journal.Transcript().Turns)
		})
	}
}
