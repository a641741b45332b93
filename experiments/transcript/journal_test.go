package transcript

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

func open(t *testing.T, path string) *Journal {
	j, err := OpenJournal(path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, j.Close()) })
	return j
}

func started(t *testing.T) (*Journal, string) {
	path := filepath.Join(t.TempDir(), "journal.jsonl")
	j := open(t, path)
	require.NoError(t, j.Start("system", "prompt"))
	return j, path
}

// play adds a two-second, one-dollar turn with one call.
func play(t require.TestingT, j *Journal, arguments string, changed ...string) {
	charge := Charge{Usage: &Usage{Input: 100, Output: 10}, Cost: new(1.0)}
	require.NoError(t, j.Request())
	require.NoError(t, j.Reply(Turn{Calls: []Call{{ID: "a", Tool: "bash", Arguments: arguments}}, Charge: charge}, time.Second))
	require.NoError(t, j.BeginCall())
	require.NoError(t, j.FinishCall(Result{Output: "ok", Changed: changed}, time.Second))
}

func TestMeasures(t *testing.T) {
	j, _ := started(t)
	long := strings.Repeat("x", 5000)
	play(t, j, `{"a":1,"b":"<"}`)
	play(t, j, `{ "b": "\u003c", "a": 1 }`)
	play(t, j, `{"a":"`+long+`1"}`, "file")
	require.False(t, j.Transcript().Measures().SilentTruncation)
	play(t, j, `{"a":"`+long+`2"}`)
	first := j.Transcript().Measures()
	require.Equal(t, Measures{
		Turns: new(4), Calls: new(4), Edits: new(1), DuplicateRate: new(0.25), InputTokens: new(400), OutputTokens: new(40),
		MaxRepeat: new(2), RepeatStreak: new(2), IdleRepeats: new(1), CallsPerTool: map[string]int{"bash": 4},
		FilesReadBeforeEdit: new(0), FirstEditCall: new(3), Cost: new(4.0), Seconds: new(8.0), SilentTruncation: true,
	}, first)

	total := Sum([]Measures{first, {Calls: new(6), DuplicateRate: new(0.5), Cost: new(0.5)}})
	require.Equal(t, 0.4, *total.DuplicateRate)
	require.Equal(t, 4.5, *total.Cost)

	require.NoError(t, j.Reply(Turn{Text: "no usage"}, 0))
	require.Nil(t, j.Transcript().Measures().Cost)
	require.Equal(t, 4.0, j.Transcript().Spent())
	require.Nil(t, Sum([]Measures{j.Transcript().Measures(), first}).Cost)
}

func TestRewindChargesTheTrialOnlyForWhatItKeeps(t *testing.T) {
	j, _ := started(t)
	play(t, j, `{}`)
	id, err := j.Rewind()
	require.NoError(t, err)
	require.Empty(t, id)
	require.False(t, j.Transcript().Started())

	play(t, j, `{}`)
	require.NoError(t, j.Snapshot("one"))
	play(t, j, `{}`, "file")
	require.NoError(t, j.End(TurnLimit, 0))
	require.Empty(t, j.Transcript().Snapshot)
	id, err = j.Rewind()
	require.NoError(t, err)
	require.Equal(t, filetree.ID("one"), id)
	require.Empty(t, j.Transcript().Outcome)
	m := j.Transcript().Measures()
	require.Equal(t, []int{1, 1, 0, 100, 10}, []int{*m.Turns, *m.Calls, *m.Edits, *m.InputTokens, *m.OutputTokens})
	require.Equal(t, []float64{1, 1, 2}, []float64{*m.Cost, j.Transcript().Spent(), *m.Seconds})
	require.Equal(t, Discarded{InputTokens: 200, OutputTokens: 20, Cost: 2}, m.Discarded)
	require.Equal(t, Discarded{InputTokens: 400, OutputTokens: 40, Cost: 4}, Sum([]Measures{m, m}).Discarded)
}

func TestRequestLostToAKillIsCountedOnce(t *testing.T) {
	j, path := started(t)
	require.NoError(t, j.Request())
	require.NoError(t, j.Rejected("busy"))
	require.NoError(t, j.Request())
	live, err := readFile(path)
	require.NoError(t, err)
	require.Zero(t, live.Measures().LostRequests, "it may still be in flight")

	j = open(t, path)
	play(t, j, `{}`)
	stored, err := readFile(path)
	require.NoError(t, err)
	require.Equal(t, 1, stored.Measures().LostRequests)
	require.Equal(t, stored, j.Transcript())
}

func TestAnyHistoryCutAnywhereResumes(t *testing.T) {
	folder := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		path := filepath.Join(folder, "journal")
		require.NoError(t, os.RemoveAll(path))
		j, err := OpenJournal(path)
		require.NoError(t, err)
		require.NoError(t, j.Start("", "prompt"))
		for _, action := range rapid.SliceOfN(rapid.IntRange(0, 5), 0, 8).Draw(t, "actions") {
			switch action {
			case 0:
				require.NoError(t, j.Snapshot("id"))
			case 1:
				_, err = j.Rewind()
				require.NoError(t, err)
			default:
				play(t, j, rapid.String().Draw(t, "arguments"))
			}
		}
		require.NoError(t, j.Close())
		stored, err := readFile(path)
		require.NoError(t, err)
		require.Equal(t, j.Transcript(), stored)

		text, err := os.ReadFile(path)
		require.NoError(t, err)
		text = text[:rapid.IntRange(0, len(text)).Draw(t, "cut")]
		whole := text[:bytes.LastIndexByte(text, '\n')+1]
		tail := rapid.SampledFrom([]string{"", "\x00\x00\"}\n{\"event\":\"result\"}\n"}).Draw(t, "tail")
		require.NoError(t, os.WriteFile(path, []byte(string(text)+tail), 0o644))
		j, err = OpenJournal(path)
		require.NoError(t, err)
		require.NoError(t, j.End(TimeLimit, 0))
		require.NoError(t, j.Close())
		text, err = os.ReadFile(path)
		require.NoError(t, err)
		require.True(t, bytes.HasPrefix(text, whole))
		stored, err = readFile(path)
		require.NoError(t, err)
		require.Equal(t, j.Transcript(), stored)
	})
}

func TestUnreadableJournalsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"format":2,"event":"start"}`:             ":1: the journal has format 2",
		`{"format":1,"event":"start"}` + "\nrot":   ":2: the journal is damaged",
		`{"format":1,"event":"result"}`:            "no call waiting",
		`{"format":1,"event":"something unknown"}`: "unknown event",
	} {
		path := filepath.Join(t.TempDir(), "journal")
		require.NoError(t, os.WriteFile(path, []byte(text+"\n"), 0o644))
		_, err := OpenJournal(path)
		require.ErrorContains(t, err, want)
	}
}

func readFile(path string) (*Transcript, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return Source{path, bytes.NewReader(text)}.Transcript()
}
