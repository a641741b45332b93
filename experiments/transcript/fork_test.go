package transcript

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// The workspace is modelled by its count of writes, and a snapshot is named after that count.
func TestPointsAreExactAndCanBeInherited(t *testing.T) {
	random, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	for round := range 20 {
		path := filepath.Join(dir, fmt.Sprint(round))
		journal, err := OpenJournal(path)
		require.NoError(t, err)
		require.NoError(t, journal.Start("", "Go."))
		writes, stored := 0, map[filetree.ID]bool{"0": true}
		var states []filetree.ID
		for range 8 {
			tool := []string{"read", "bash"}[random.IntN(2)]
			require.NoError(t, journal.Reply(Turn{Calls: []Call{{Tool: tool}}, Charge: Charge{Cost: new(1.0)}}, time.Second))
			require.NoError(t, journal.BeginCall())
			require.NoError(t, journal.FinishCall(Result{}, 0))
			if tool == "bash" {
				writes++
			}
			state := filetree.ID(fmt.Sprint(writes))
			if states = append(states, state); random.IntN(3) == 0 {
				stored[state] = true
				require.NoError(t, journal.Snapshot(state))
			}
		}
		require.NoError(t, journal.Close())

		text, err := os.ReadFile(path)
		require.NoError(t, err)
		points, err := Source{path, bytes.NewReader(text)}.Points("0")
		require.NoError(t, err)
		require.Len(t, points, len(states))
		for i, point := range points {
			if !stored[states[i]] {
				require.Empty(t, point.Snapshot)
				continue
			}
			var copied bytes.Buffer
			require.NoError(t, Source{path, bytes.NewReader(text)}.Inherit(&copied, Shared{From: "source", Point: point}))
			require.NoError(t, os.WriteFile(path+".copy", copied.Bytes(), 0o600))
			branch, err := readFile(path + ".copy")
			require.NoError(t, err)
			require.Equal(t, states[i], branch.Snapshot)
			require.Len(t, branch.Turns, i+1)
			require.Equal(t, time.Duration(i+1)*time.Second, branch.Elapsed())
			require.Equal(t, float64(i+1), *branch.Inherited())
		}
	}
}

func TestARewindKeepsTheFork(t *testing.T) {
	journal, err := OpenJournal(filepath.Join(t.TempDir(), "journal"))
	require.NoError(t, err)
	require.NoError(t, journal.Follow([]Follower{{Arm: "leaves"}, {Arm: "stays"}}))
	require.NoError(t, journal.Start("", "Go."))
	require.NoError(t, journal.Reply(Turn{Text: "One."}, 0))
	require.NoError(t, journal.Fork([]string{"leaves"}, "files"))
	forks := journal.Transcript().Forks
	require.NoError(t, journal.Reply(Turn{Text: "Two."}, 0))

	snapshot, err := journal.Rewind()
	require.NoError(t, err)
	require.Equal(t, filetree.ID("files"), snapshot)
	require.Len(t, forks, 1)
	require.Equal(t, forks, journal.Transcript().Forks)
	require.Equal(t, []Follower{{Arm: "stays"}}, journal.Transcript().Followers())
	require.NoError(t, journal.Close())
}
