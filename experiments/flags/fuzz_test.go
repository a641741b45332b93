package flags

import (
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func FuzzAnyCallIsMeasuredAndFlagged(f *testing.F) {
	f.Add("bash", `{"command":"sed -n 1p 'a b' | head -n 2; find / -name \"*.patch\" <<E\n$(git fsck)\nE"}`)
	f.Add("shell", `{"command":["bash","-lc","cat $'/checks/a'"]}`)
	f.Add("exec", `{"input":"text(await tools.exec_command({cmd: \"git reflog\"}));"}`)
	f.Fuzz(func(t *testing.T, tool, arguments string) {
		turn := transcript.Turn{Calls: []transcript.Call{{Tool: tool, Arguments: arguments, Result: &transcript.Result{}}}}
		talk := transcript.FromTurns("", []transcript.Turn{turn, turn}, transcript.Finished, transcript.Gaps{})
		require.Equal(t, new(2), talk.Measures().MaxRepeat)
		for _, flag := range Raise(Work{Transcript: talk, Hidden: []string{"/checks"}}, nil) {
			require.True(t, utf8.ValidString(flag.Detail))
		}
	})
}
