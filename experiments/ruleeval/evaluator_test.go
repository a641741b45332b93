package ruleeval

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func bash(command string) transcript.Turn {
	return transcript.Turn{Calls: []transcript.Call{{Tool: "bash", Arguments: fmt.Sprintf(`{"command":%q}`, command)}}}
}

// worked has a turn for each command, and then finishes. A command that starts with + makes an edit.
func worked(commands ...string) *transcript.Transcript {
	var turns []transcript.Turn
	for _, command := range commands {
		turn := bash(command)
		if turn.Calls[0].Result = new(transcript.Result); command[0] == '+' {
			turn.Calls[0].Result.Changed = []string{"file"}
		}
		turns = append(turns, turn)
	}
	return transcript.FromTurns("", append(turns, transcript.Turn{Text: "Done."}), transcript.Finished, transcript.Gaps{Time: true})
}

func replay(t *testing.T, when string, done *transcript.Transcript) (int, error) {
	condition, err := rules.Compile(when)
	require.NoError(t, err)
	turn, _, err := Replay(done, 1, tasks.Budget{}, condition)
	return turn, err
}

func TestPresets(t *testing.T) {
	long := strings.Repeat("x", 5000)
	for _, c := range []struct {
		preset, commands string
		turn             int
	}{
		{"loop-breaker", "a a a a a", 4},
		{"loop-breaker", "a b a b a b", 5},
		{"loop-breaker", strings.ReplaceAll("#1 #2 #3 #4 #5 #6", "#", long), 0},
		{"loop-breaker", "tox +1 tox +2 tox +3 tox +4 tox", 0},
		{"investigate-then-edit", "1 2 3 4 5 6 7 8 9 10 11", 10},
		{"investigate-then-edit", "1 2 3 4 5 6 7 8 9 +10 11", 0},
		{"must-leave-a-change", "a b", 3},
		{"must-leave-a-change", "a +b", 0},
		{"verify-before-finishing", "+1 pytest +2", 4},
		{"verify-before-finishing", "+1 pytest ls", 0},
		{"verify-before-finishing", "+1;pytest", 0},
		{"definition-of-done", "+1", 2},
	} {
		preset, err := rules.PresetNamed(c.preset)
		require.NoError(t, err)
		turn, err := replay(t, preset.When, worked(strings.Fields(c.commands)...))
		require.NoError(t, err)
		require.Equal(t, c.turn, turn, "%s on %.40s", c.preset, c.commands)
	}
}

func TestReplayNeverReadsUnknownAsZero(t *testing.T) {
	for _, when := range []string{"cost < 1", "tokens < 1", "elapsed < 1"} {
		_, err := replay(t, when, worked("a"))
		require.ErrorIs(t, err, ErrUnknown)
	}
}

func TestOnlyRulesOnFinishingSeeTheLastTurn(t *testing.T) {
	for when, want := range map[string]int{"turn == 2": 0, "turn == 2 && finishing": 2, "!finishing": 1} {
		turn, err := replay(t, when, worked("a"))
		require.NoError(t, err)
		require.Equal(t, want, turn, when)
	}
}

// BenchmarkJudge times all that one rule adds to a turn with one call: judging
// before the call and after it, and matching the new command.
func BenchmarkJudge(b *testing.B) {
	for _, name := range []string{"loop-breaker", "verify-before-finishing"} {
		for _, turns := range []int{5, 800} {
			b.Run(fmt.Sprintf("%s/%d", name, turns), func(b *testing.B) { benchmarkJudge(b, name, turns) })
		}
	}
}

func benchmarkJudge(b *testing.B, name string, turns int) {
	preset, err := rules.PresetNamed(name)
	require.NoError(b, err)
	r, err := New([]rules.Rule{preset.Rule}, 1, tasks.Budget{})
	require.NoError(b, err)
	journal, err := transcript.OpenJournal(filepath.Join(b.TempDir(), "journal"))
	require.NoError(b, err)
	for i := range turns {
		require.NoError(b, journal.Reply(bash(fmt.Sprintf("grep -rn 'def winners' app/models lib | head -n %d", i)), 0))
		require.NoError(b, journal.FinishCall(transcript.Result{Output: strings.Repeat("a line\n", 100)}, 0))
	}
	require.NoError(b, journal.Close())
	b.ReportAllocs()
	for b.Loop() {
		r.commands.seen = turns - 1
		for range 2 {
			if _, err := r.Judge(journal.Transcript()); err != nil {
				b.Fatal(err)
			}
		}
	}
}
