package scripted

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzAScriptThatLoadsCanAnswer(f *testing.F) {
	f.Add("behaviours:\n- {when: {ticket: a}, chance: 0.5, repeat: forever, steps: [{bash: ls, repeat: 2}, say: Done.]}\n- steps: [edit: {path: a, old: b}]", uint8(3))
	f.Fuzz(func(t *testing.T, text string, turns uint8) {
		script, err := Parse("model.yaml", []byte(text))
		if err != nil {
			require.Regexp(t, `^model.yaml:\d+: `, err.Error())
			return
		}
		next, _ := script.next(Conversation{Ticket: text, Turns: int(turns)})
		require.True(t, next.Say != nil || next.callFor(nil) != nil)
	})
}
