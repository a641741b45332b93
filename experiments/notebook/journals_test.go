package notebook

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/bucket/buckettest"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// onTwoMachines gives the same trial as each of two workers has it.
func onTwoMachines(t *testing.T) (one, other *Slot) {
	url := buckettest.URL(t)
	worker := func() *Slot { return slotOf(t, register(t, elsewhere(t, url), twoArms(1)), "a", 1) }
	return worker(), worker()
}

func opened(t *testing.T, slot *Slot) *transcript.Journal {
	journal, err := slot.OpenJournal(1)
	require.NoError(t, err)
	return journal
}

func transcriptOf(t *testing.T, slot *Slot) *transcript.Transcript {
	stored, err := slot.Transcript(1)
	require.NoError(t, err)
	return stored
}

func aDollar(text string) transcript.Turn {
	return transcript.Turn{Text: text, Charge: transcript.Charge{Cost: new(1.0)}}
}

func turn(journal *transcript.Journal, text string) error {
	if err := journal.Request(); err != nil {
		return err
	}
	return journal.Reply(aDollar(text), 0)
}

func texts(t *transcript.Transcript) []string {
	return lists.Map(t.Turns, func(turn transcript.Turn) string { return turn.Text })
}

func TestATakeoverFencesTheOldWriterAndKeepsItsSpend(t *testing.T) {
	lost, next := onTwoMachines(t)
	_, err := next.Transcript(1)
	require.ErrorIs(t, err, fs.ErrNotExist)
	old := opened(t, lost)
	require.NoError(t, errors.Join(old.Start("", "go"), turn(old, "kept"), old.Snapshot("s1"), turn(old, "dropped"), turn(old.SideJournal("title"), "aside")))
	require.Equal(t, []string{"kept", "dropped"}, texts(transcriptOf(t, next)), "a reader follows it live")

	fresh := opened(t, next)
	snapshot, err := fresh.Rewind()
	require.NoError(t, err)
	require.EqualValues(t, "s1", snapshot)
	require.ErrorIs(t, old.Request(), ErrSuperseded)
	require.ErrorIs(t, old.SideJournal("title").Request(), ErrSuperseded)
	require.ErrorIs(t, old.End(transcript.Finished, 0), ErrSuperseded)
	require.NoError(t, errors.Join(old.Close(), turn(fresh, "new"), fresh.End(transcript.Finished, 0), fresh.Close()))

	live := transcriptOf(t, lost)
	require.Equal(t, []string{"kept", "new"}, texts(live))
	require.Equal(t, []float64{2, 2}, []float64{live.Spent(), live.Measures().Discarded.Cost})
	require.NoError(t, next.SaveTicket(Ticket{Number: 1}))
	before := lost.experiment.Lab.Bucket.Traffic()
	require.Equal(t, live, transcriptOf(t, lost))
	require.EqualValues(t, 2, lost.experiment.Lab.Bucket.Traffic().Gets-before.Gets)

	left, err := os.ReadDir(lost.experiment.Lab.Local("copies"))
	require.NoError(t, err)
	require.Empty(t, left)
}

func TestASealedJournalStillFencesAndMayGrow(t *testing.T) {
	lost, next := onTwoMachines(t)
	old, fresh := opened(t, lost), opened(t, next)
	require.NoError(t, errors.Join(fresh.Start("", "go"), turn(fresh, "one"), fresh.Close(), next.SaveTicket(Ticket{Number: 1})))
	require.ErrorIs(t, old.Request(), ErrSuperseded)
	again := opened(t, lost)
	require.NoError(t, errors.Join(old.Close(), turn(again, "two"), again.Close()))
	require.Equal(t, []string{"one", "two"}, texts(transcriptOf(t, next)))
}

func TestADamagedPartIsAnErrorAndNotAShorterTranscript(t *testing.T) {
	remove := func(part store.Path) error { return part.Remove(t.Context()) }
	overwrite := func(part store.Path, text []byte) error {
		return errors.Join(remove(part), part.Create(t.Context(), func(w io.Writer) error {
			_, err := w.Write(text)
			return err
		}))
	}
	rewrite := func(change func([]byte) []byte) func(store.Path) error {
		return func(part store.Path) error {
			text, _, err := part.Bytes(t.Context())
			return errors.Join(err, overwrite(part, change(text)))
		}
	}
	torn := rewrite(func(text []byte) []byte { return text[:len(text)-5] })
	for name, c := range map[string]struct {
		part   int
		damage func(store.Path) error
	}{
		"first missing": {0, remove}, "middle missing": {2, remove}, "middle torn": {1, torn}, "last torn": {3, torn},
		"a line short": {0, rewrite(func(text []byte) []byte { return text[:slices.Index(text, '\n')+1] })},
		"zeroed":       {3, rewrite(func(text []byte) []byte { text[3] = 0; return text })},
	} {
		t.Run(name, func(t *testing.T) {
			writer, reader := onTwoMachines(t)
			journal, parts := opened(t, writer), writer.workDir().Join("ticket-1.jsonl"+store.PartsSuffix)
			require.NoError(t, errors.Join(journal.Start("", "go"), turn(journal, "one"), turn(journal, "two"), journal.Close()))
			names, err := parts.List(t.Context())
			require.NoError(t, err)
			require.Len(t, names, 4)
			require.NoError(t, c.damage(parts.Join(names[c.part])))

			_, err = reader.Transcripts()
			require.ErrorContains(t, err, "is damaged")
			_, err = reader.OpenJournal(1)
			require.ErrorContains(t, err, "is damaged")
			require.ErrorContains(t, reader.SaveTicket(Ticket{Number: 1}), "is damaged")
		})
	}
}

// A write succeeds exactly when its writer has seen every earlier one, and the journal holds just those.
func TestInterleavedWritersLeaveOneHistory(t *testing.T) {
	type writer struct {
		*transcript.Journal
		seen int
	}
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 7))
		one, other := onTwoMachines(t)
		slots, writers := []*Slot{one, other, other}, make([]*writer, 3)
		turns, kept, spent, writes := []string{}, 0, 0.0, 0
		for step := range 50 {
			i, text := random.IntN(len(writers)), fmt.Sprint(step)
			if writers[i] != nil && writers[i].seen != writes && random.IntN(3) > 0 {
				require.NoError(t, writers[i].Close())
				writers[i] = nil
			}
			if writers[i] == nil {
				writers[i] = &writer{opened(t, slots[i]), writes}
				continue
			}
			w := writers[i]
			var err error
			var effect func()
			switch random.IntN(5) {
			case 0:
				_, err = w.Rewind()
				effect = func() { turns = turns[:kept] }
			case 1:
				err, effect = w.Snapshot("s"), func() { kept = len(turns) }
			case 2:
				err, effect = turn(w.SideJournal("title"), text), func() { spent++ }
			default:
				err, effect = turn(w.Journal, text), func() { turns, spent = append(turns, text), spent+1 }
			}
			if w.seen != writes {
				require.ErrorIs(t, err, ErrSuperseded, "seed %d, step %d", seed, step)
				continue
			}
			require.NoError(t, err)
			effect()
			writes++
			w.seen = writes
		}
		stored := transcriptOf(t, one)
		require.Equal(t, fmt.Sprint(turns), fmt.Sprint(texts(stored)))
		require.Equal(t, spent, stored.Spent()+stored.Measures().Discarded.Cost)
		for _, w := range writers {
			if w != nil {
				require.NoError(t, w.Close())
			}
		}
	}
}
