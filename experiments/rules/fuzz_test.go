package rules

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func FuzzAMistakeIsPlacedInItsText(f *testing.F) {
	f.Add("let n = calls; n > 3 && !ran(`make\\s`) || elapsed > duration('1m')", "{{ last.command }} took {{ elapsed / 60 }} é")
	f.Add("any(split(last.output, ' '), # matches 'a+') ? turn in 1..3 : finishing", `{{ "{{" }}`)
	f.Fuzz(func(t *testing.T, when, say string) {
		rule, err := Rule{When: when, Say: say}.Compile()
		if err != nil {
			mistake := Locate(err)
			require.GreaterOrEqual(t, mistake.Offset, 0)
			require.LessOrEqual(t, mistake.Offset, len(map[string]string{"when": when, "say": say}[mistake.Key]))
			return
		}
		never := func(string) bool { return false }
		facts := after(transcript.Turn{}, transcript.Turn{})
		facts.Ran, facts.RanSinceEdit = never, never
		if _, err := rule.Condition.Holds(facts); err != nil {
			require.ErrorAs(t, err, new(*Error))
		}
		message, _ := rule.Message.Render(facts)
		require.True(t, utf8.ValidString(message))
	})
}
