package sandbox

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOutputKeepsWholeCharactersFromBothEnds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	cut := regexp.MustCompile(`^(.*)\n\[\.\.\. (\d+) bytes cut \.\.\.\]\n(.*)$`)
	for range 2000 {
		var text string
		for range random.IntN(60) {
			text += []string{"a", "é", "語", "🌙"}[random.IntN(4)]
		}
		limit := 1 + random.IntN(100)
		kept := NewCapture(limit)
		for rest := []byte(text); len(rest) > 0; {
			n := 1 + random.IntN(len(rest))
			kept.Add(rest[:n])
			rest = rest[n:]
			require.LessOrEqual(t, len(kept.head)+len(kept.tail), 2*limit)
		}
		result := kept.Result()
		if len(text) <= limit {
			require.Equal(t, Result{Output: text}, result)
			continue
		}
		require.True(t, result.Truncated)
		require.NotContains(t, result.Output, "\uFFFD")
		parts := cut.FindStringSubmatch(result.Output)
		head, tail := parts[1], parts[3]
		require.True(t, strings.HasPrefix(text, head) && strings.HasSuffix(text, tail))
		require.InDelta(t, limit-3, len(head)+len(tail), 3)
		require.Equal(t, fmt.Sprint(len(text)-len(head)-len(tail)), parts[2])
	}
}
