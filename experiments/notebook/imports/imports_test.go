package imports

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

func newLab(t *testing.T) *notebook.Lab {
	lab, err := notebook.Create(t.Context(), t.TempDir())
	require.NoError(t, err)
	return lab
}

func firstBatch(lab *notebook.Lab) string {
	return filepath.Join(lab.Dir, "experiments", "e", "imported-1.jsonl")
}

// entryOf takes attempt 0 for none.
func entryOf(task, arm string, attempt int, score float64) Entry {
	trial := notebook.Trial{Outcome: transcript.Finished, Score: &score, Measures: transcript.Measures{Cost: new(0.0)}}
	trial.Task, trial.Arm, trial.Attempt, trial.Unpaired = task, arm, attempt, attempt == 0
	return Entry{Trial: trial, Origin: fmt.Sprint("row-", score)}
}

func importInto(t *testing.T, lab *notebook.Lab, entries ...Entry) (Receipt, error) {
	return Add(t.Context(), lab, Request{Name: "e", Source: "t.csv", Entries: entries})
}

func importedInto(t *testing.T, lab *notebook.Lab, entries ...Entry) notebook.Results {
	_, err := importInto(t, lab, entries...)
	require.NoError(t, err)
	experiment, err := lab.Experiment("e")
	require.NoError(t, err)
	results, err := experiment.Results()
	require.NoError(t, err)
	return results
}

func TestAShuffledGrowingFileAddsEachRowOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, numbered := range []int{0, 1} {
		lab, spent := newLab(t), 0.0
		var entries []Entry
		for range 8 {
			for range random.IntN(20) + 1 {
				entry := entryOf(fmt.Sprint(random.IntN(3)), fmt.Sprint(random.IntN(2)), numbered*(len(entries)+1), float64(random.IntN(2)))
				entry.Cost = new(float64(random.IntN(3)))
				entries, spent = append(entries, entry), spent+*entry.Cost
			}
			random.Shuffle(len(entries), func(i, j int) { entries[i], entries[j] = entries[j], entries[i] })
			results, ids := importedInto(t, lab, entries...), map[string]bool{}
			for _, trial := range results.Trials {
				ids[trial.ID] = true
			}
			require.Len(t, results.Trials, len(entries))
			require.Len(t, ids, len(entries))
			require.Equal(t, spent, *results.Spent)
			slices.Reverse(entries)
			require.Equal(t, results, importedInto(t, lab, entries...))
		}
	}
}

func TestConflictsAreRefusedAndStoreNothing(t *testing.T) {
	otherSuite := entryOf("t", "a", 1, 1)
	otherSuite.Suite = "web"
	for want, entries := range map[string][]Entry{
		"row-0: the score of e/t/a/1 is 0 here, and 1 in the lab":            {entryOf("t", "a", 1, 0)},
		"row-0.5: the score 0.5 is new, and that of the stored e/t/a/1":      {entryOf("t", "a", 0, 0.5)},
		`row-0: attempt 2 of arm "a" on task "t" is also at row-1, with oth`: {entryOf("t", "a", 2, 1), entryOf("t", "a", 2, 0)},
		`is in suite "web" here, and in "cli" before`:                        {otherSuite},
	} {
		lab, first := newLab(t), entryOf("t", "a", 1, 1)
		first.Suite = "cli"
		before := importedInto(t, lab, first)
		_, err := importInto(t, lab, append(entries, entryOf("new", "b", 1, 1))...)
		require.ErrorContains(t, err, want)
		require.True(t, badinput.Is(err))
		require.Equal(t, before, importedInto(t, lab, first))
	}
}

func TestAResavedFileAddsNothing(t *testing.T) {
	lab := newLab(t)
	importedInto(t, lab, entryOf("t", "a", 1, 1.0/3), entryOf("t", "b", 0, 2.0/3))
	receipt, err := importInto(t, lab, entryOf("t", "b", 0, 0.666666667), entryOf("t", "a", 1, 1.0/3), entryOf("t", "a", 1, 1.0/3))
	require.NoError(t, err)
	require.Equal(t, Receipt{Plan: receipt.Plan, Known: 2, Revised: 1, Repeated: 1}, receipt)
	require.Equal(t, "a", receipt.Plan.Experiment.Control)
}

func TestTheControlIsChosenThenNamedThenFirst(t *testing.T) {
	entries := []Entry{entryOf("t", "z", 1, 1), entryOf("t", "a", 1, 1), entryOf("t", "control", 1, 1)}
	require.Equal(t, "z", importedInto(t, newLab(t), entries[:2]...).Plan.Experiment.Control)
	lab := newLab(t)
	require.Equal(t, "control", importedInto(t, lab, entries...).Plan.Experiment.Control)
	_, err := Add(t.Context(), lab, Request{Name: "e", Control: "b", Entries: entries})
	require.ErrorContains(t, err, "it has a, control, z")
	_, err = Add(t.Context(), lab, Request{Name: "e", Control: "a", Entries: entries})
	require.NoError(t, err)
	require.Equal(t, "a", importedInto(t, lab, entries...).Plan.Experiment.Control)
}

func TestAnyNameGivesItsOwnIDAndNoPath(t *testing.T) {
	lab := newLab(t)
	results := importedInto(t, lab, entryOf("a/b", "c", 1, 0), entryOf("a", "b/c", 1, 0.1), entryOf("a%2Fb", "c", 1, 0.2), entryOf("../..", "日本\n", 1, 0.3))
	require.Equal(t, "e/..%2F../日本%0A/1", results.Trials[3].ID)
	for _, trial := range results.Trials {
		found, err := lab.FindImported(trial.ID)
		require.NoError(t, err)
		require.Equal(t, trial, *found)
	}
	files, err := store.InFolder(lab.Dir).Join("experiments", "e").List(t.Context())
	require.NoError(t, err)
	require.Equal(t, []string{"imported-1.jsonl", "plan-1.json"}, files)
	_, err = Add(t.Context(), lab, Request{Name: "../e", Entries: []Entry{entryOf("t", "a", 1, 1)}})
	require.ErrorContains(t, err, "cannot be a name")
}

func TestAnImportCutShortIsFinishedByTheNext(t *testing.T) {
	lab, entry := newLab(t), entryOf("t", "a", 1, 1)
	whole := importedInto(t, lab, entry)
	require.NoError(t, os.Remove(firstBatch(lab)))
	require.Equal(t, whole, importedInto(t, lab, entry))
}

func TestTooManyArmsAreRefused(t *testing.T) {
	entries := make([]Entry, maxArms+1)
	for i := range entries {
		entries[i] = entryOf("t", fmt.Sprint(i), 1, 1)
	}
	_, err := importInto(t, newLab(t), entries...)
	require.ErrorContains(t, err, "over the limit")
}

func TestABatchThatLostItsEndIsNotTakenForWhole(t *testing.T) {
	lab := newLab(t)
	importedInto(t, lab, entryOf("t", "a", 1, 1), entryOf("t", "a", 2, 1))
	text, err := os.ReadFile(firstBatch(lab))
	require.NoError(t, err)
	require.NoError(t, os.Truncate(firstBatch(lab), int64(bytes.LastIndex(text, []byte(`{"id"`)))))
	_, err = lab.FindImported("e/t/a/1")
	require.ErrorContains(t, err, "imported-1.jsonl is damaged")
}
