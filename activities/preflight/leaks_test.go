package preflight

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/tasks"
)

func answersOf(patch string) []*answer {
	return solutionAnswers(tasks.Task{Tickets: []tasks.Ticket{{Solution: patch}}})
}

func TestMovedAndShortLinesAreNoAnswer(t *testing.T) {
	const moved = "def a_method_that_only_moves_elsewhere"
	require.Empty(t, answersOf("--- a/new.rb\n+++ b/new.rb\n+  "+moved+"\n+end\n\n--- a/old.rb\n+++ b/old.rb\n-"+moved))
}

func TestAnAnswerIsFoundHoweverItIsWrapped(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		lines := make([]string, 2+random.IntN(30))
		for i := range lines {
			lines[i] = fmt.Sprintf("t.string :column_%d_%x", i, random.Uint64()|1<<63)
		}
		newline := []string{"\n", "\r\n"}[random.IntN(2)]
		patch := "+++ b/schema.rb" + newline + "+  " + strings.Join(lines, newline+"+  ")
		answers := answersOf(patch)
		require.Len(t, answers, 1)
		require.Equal(t, "what the solution of ticket 1 adds to schema.rb", answers[0].name)
		require.True(t, answers[0].heldBy([]byte(patch)))
		require.True(t, answers[0].heldBy([]byte(strings.Join(lines, "\x00\x01"))))
		require.False(t, answers[0].heldBy([]byte(lines[0])))
	}
}
