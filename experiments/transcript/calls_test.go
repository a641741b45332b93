package transcript

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCommandsOfOtherAgents(t *testing.T) {
	for arguments, want := range map[string]string{
		`{"cmd":"ls"}`:                          "ls",
		`{"command":["/bin/bash","-lc","a b"]}`: "a b",
		`{"command":["grep","a b"]}`:            "grep 'a b'",
		`{"input":"text(await tools.exec_command({cmd: \"echo \\\"é\\u003e\\\"\\n\"}));"}`:    "echo \"é>\"\n",
		"tools.exec_command({workdir: '/w', cmd: 'it\\'s'}); tools.exec_command({cmd: `b`})":  "it's\nb",
		"tools.exec_command({cmd: `rm ${x}`}); tools.exec_command({cmd: 'a' + b})":            "",
		`// tools.exec_command({cmd: "a"})` + "\n" + `text("tools.exec_command({cmd: 'b'})")`: "",
	} {
		require.Equal(t, want, Call{Tool: "exec", Arguments: arguments}.Command(), arguments)
	}
}

func TestFreeTextDoesNotHideARepeat(t *testing.T) {
	same := func(tool, a, b string) bool {
		return fingerprint(Call{Tool: tool, Arguments: a}) == fingerprint(Call{Tool: tool, Arguments: b})
	}
	require.True(t, same("Bash", `{"command":"ls","description":"a"}`, `{"command":"ls"}`))
	require.True(t, same("exec", `tools.exec_command({cmd: "ls", justification: "a"})`, `tools.exec_command({cmd: "ls"})`))
	require.False(t, same("create_issue", `{"description":"a"}`, `{"description":"b"}`))
}

func TestLookingAheadChangesNothing(t *testing.T) {
	j, err := OpenJournal(filepath.Join(t.TempDir(), "journal"))
	require.NoError(t, err)
	require.NoError(t, j.Reply(Turn{Calls: []Call{{Tool: "a"}, {Tool: "b"}, {Tool: "a"}}}, 0))
	var ahead []Counts
	for view := range j.Transcript().Ahead() {
		ahead = append(ahead, view.Counts())
	}
	require.Len(t, ahead, 3)
	for _, counts := range ahead {
		require.Equal(t, counts, j.Transcript().Counts())
		require.NoError(t, j.FinishCall(Result{}, 0))
	}
	require.NoError(t, j.Close())
}

func TestAsidesStayPaidForAfterARewind(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	j, err := OpenJournal(path)
	require.NoError(t, err)
	answered, cutOff := j.SideJournal("a"), j.SideJournal("b")
	require.NoError(t, answered.Request())
	require.NoError(t, cutOff.Request())
	require.NoError(t, answered.Reply(Turn{Charge: Charge{Cost: new(2.0)}}, 0))
	_, err = j.Rewind()
	require.NoError(t, err)
	require.NoError(t, j.Close())
	stored, err := readFile(path)
	require.NoError(t, err)
	require.Equal(t, j.Transcript().Measures(), stored.Measures())
	require.Equal(t, []float64{2, 1, 0}, []float64{stored.Measures().Discarded.Cost, float64(stored.Measures().LostRequests), float64(len(stored.SideTurns))})
}
