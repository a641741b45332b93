package gc

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/analysis/results/freed"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/bucket/buckettest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

const day = 24 * time.Hour

var everything = Job{OlderThan: new(time.Duration(0))}

// testLab is a lab that is filled by hand, through the calls that a run makes.
type testLab struct {
	*notebook.Lab
	t testing.TB
}

func inFolder(t testing.TB) testLab {
	lab, err := notebook.Create(t.Context(), t.TempDir())
	require.NoError(t, err)
	return testLab{lab, t}
}

func inBucket(t testing.TB) testLab { return machineOn(t, buckettest.URL(t)) }

// machineOn opens the lab as another machine would, with a cache of its own.
func machineOn(t testing.TB, url string) testLab {
	lab, err := notebook.CreateIn(t.Context(), url, t.TempDir())
	require.NoError(t, err)
	return testLab{lab, t}
}

func inBoth(t *testing.T, test func(*testing.T, testLab)) {
	t.Run("folder", func(t *testing.T) { test(t, inFolder(t)) })
	t.Run("bucket", func(t *testing.T) { test(t, inBucket(t)) })
}

// tree stores a folder with one file of this text, and the given folders.
func (l testLab) tree(text string, inside ...filetree.ID) filetree.ID {
	own, err := l.Files.ImportFile("file", []byte(text), false)
	require.NoError(l.t, err)
	var entries []filetree.Entry
	for i, id := range append(inside, own) {
		entries = append(entries, filetree.Root(fmt.Sprint(i), id))
	}
	return l.folder(entries...)
}

func (l testLab) folder(entries ...filetree.Entry) filetree.ID {
	id, err := l.Files.Write(func(b *filetree.Batch) (filetree.ID, error) { return b.Folder(entries) })
	require.NoError(l.t, err)
	return id
}

func (l testLab) memo(kind, key string, id filetree.ID) notebook.Memo[filetree.ID] {
	memo := notebook.MemoOf[filetree.ID](l.Lab, kind)
	_, err := memo.Get(key, func() (filetree.ID, error) { return id, nil })
	require.NoError(l.t, err)
	return memo
}

func planOf(attempts int, arms ...string) experiments.Experiment {
	planned := experiments.Experiment{
		Name: "e", Control: "control", Arms: []experiments.Arm{{Name: "control"}},
		Tasks: []tasks.Task{{Name: "t", Attempts: attempts, Tickets: []tasks.Ticket{{Prompt: "One."}, {Prompt: "Two."}}}},
	}
	for _, name := range arms {
		planned.Arms = append(planned.Arms, experiments.Arm{Name: name})
	}
	return planned
}

func (l testLab) register(planned experiments.Experiment) *notebook.Experiment {
	experiment, err := l.Draft(planned)
	require.NoError(l.t, err)
	require.NoError(l.t, experiment.Register())
	return experiment
}

// work journals the snapshots of a first ticket, and grades it on the last.
func (l testLab) work(e *notebook.Experiment, arm string, attempt int, before filetree.ID, snapshots ...filetree.ID) *notebook.Slot {
	slot, err := e.Slot(experiments.TrialID{Experiment: e.Name(), Task: "t", Arm: arm, Attempt: attempt})
	require.NoError(l.t, err)
	journal, err := slot.OpenJournal(1)
	require.NoError(l.t, err)
	require.NoError(l.t, journal.Start("", "One."))
	for _, id := range snapshots {
		require.NoError(l.t, journal.Snapshot(id))
	}
	require.NoError(l.t, journal.Close())
	require.NoError(l.t, slot.SaveTicket(notebook.Ticket{Number: 1, Before: before, After: snapshots[len(snapshots)-1]}))
	return slot
}

func (l testLab) score(slot *notebook.Slot, age time.Duration) {
	require.NoError(l.t, slot.Save(&notebook.Record{Trial: notebook.Trial{Outcome: transcript.Finished, Score: new(1.0), Ended: time.Now().Add(-age)}, Tickets: []notebook.Ticket{{Number: 1}}}))
}

func (l testLab) collect(job Job) freed.Result {
	outcome, err := job.Run(l.t.Context(), l.Lab)
	require.NoError(l.t, err)
	return outcome
}

// extracts reads with nothing cached.
func (l testLab) extracts(id filetree.ID) error {
	lab, err := notebook.Open(l.t.Context(), l.Dir)
	if l.Bucket != nil {
		lab, err = notebook.CreateIn(l.t.Context(), l.Location, l.t.TempDir())
	}
	require.NoError(l.t, err)
	return lab.Files.Extract(id, l.t.TempDir())
}

func (l testLab) requireWhole(ids ...filetree.ID) {
	l.t.Helper()
	for _, id := range ids {
		require.NoError(l.t, l.extracts(id))
	}
}

// sizes lists the files of a lab in a folder that are not empty.
func (l testLab) sizes() (sizes map[string]int64, total int64) {
	sizes = map[string]int64{}
	require.NoError(l.t, filepath.Walk(l.Dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().IsRegular() && info.Size() > 0 && info.Name() != ".gitignore" {
			sizes[path], total = info.Size(), total+info.Size()
		}
		return err
	}))
	return sizes, total
}

func put(t testing.TB, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.RemoveAll(path))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}
