package notebook

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook/store"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

func twoArms(attempts int) experiments.Experiment {
	return experiments.Experiment{
		Name: "e", Control: "a",
		Arms:  []experiments.Arm{{Name: "a"}, {Name: "b", Prompt: experiments.Prompt{Append: "hurry"}}},
		Tasks: []tasks.Task{{Name: "t", Attempts: attempts, Tickets: []tasks.Ticket{{Prompt: "do it"}}}},
	}
}

func newLab(t testing.TB) *Lab {
	lab, err := Create(t.Context(), filepath.Join(t.TempDir(), "a #lab?"))
	require.NoError(t, err)
	return lab
}

func register(t testing.TB, lab *Lab, planned experiments.Experiment) *Experiment {
	experiment, err := lab.Draft(planned)
	require.NoError(t, err)
	require.NoError(t, experiment.Register())
	return experiment
}

func slotOf(t testing.TB, experiment *Experiment, arm string, attempt int) *Slot {
	slot, err := experiment.Slot(experiments.TrialID{Experiment: "e", Task: "t", Arm: arm, Attempt: attempt})
	require.NoError(t, err)
	return slot
}

func scored(score, cost float64) *Record {
	return &Record{Trial: Trial{Outcome: transcript.Finished, Score: &score, Measures: transcript.Measures{Cost: &cost}}}
}

func invalid(cause string) *Record {
	return &Record{Trial: Trial{Outcome: transcript.Invalid, Cause: cause, Ended: time.Now()}}
}

func resultsOf(t testing.TB, experiment *Experiment) Results {
	results, err := experiment.Results()
	require.NoError(t, err)
	return results
}

func TestATrialHasOneResultHoweverManyAreSaved(t *testing.T) {
	experiment := register(t, newLab(t), twoArms(1))
	slot := slotOf(t, experiment, "a", 1)
	require.NoError(t, slot.Save(invalid("first")))
	require.NoError(t, slot.Save(invalid("second")))
	trials := resultsOf(t, experiment).Trials
	require.Len(t, trials, 1)
	require.Equal(t, "second", trials[0].Cause)

	require.NoError(t, slot.Save(scored(0.5, 2)))
	var racers sync.WaitGroup
	for range 4 {
		racers.Go(func() { require.NoError(t, slot.Save(scored(1, 3))) })
	}
	racers.Wait()
	results := resultsOf(t, experiment)
	require.Len(t, results.Trials, 1)
	require.Equal(t, 0.5, *results.Trials[0].Score)
	require.Equal(t, 2.0, *results.Spent)
}

func TestTheIndexIsRebuiltFromTheRecords(t *testing.T) {
	for name, damage := range map[string]func(path string) error{
		"deleted": os.Remove,
		"garbage": func(path string) error {
			return os.WriteFile(path, []byte("not a database, but long enough to be read as one"), 0o600)
		},
		"truncated": func(path string) error { return os.Truncate(path, 5000) },
		"a hole in an entry": func(path string) error {
			text, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			return os.WriteFile(path, []byte(strings.ReplaceAll(string(text), `"task"`, "\x00\x00\x00\x00\x00\x00")), 0o600)
		},
	} {
		t.Run(name, func(t *testing.T) {
			lab := newLab(t)
			experiment := register(t, lab, twoArms(1))
			require.NoError(t, slotOf(t, experiment, "a", 1).Save(scored(1, 0)))
			before := resultsOf(t, experiment)
			require.Len(t, before.Trials, 1)
			require.NoError(t, damage(lab.indexPath()))
			require.Equal(t, before, resultsOf(t, experiment))
		})
	}
}

func TestSpendCountsUnfinishedTrialsAndKeepsUnknownApartFromZero(t *testing.T) {
	experiment := register(t, newLab(t), twoArms(2))
	require.NoError(t, slotOf(t, experiment, "a", 1).Save(scored(1, 2)))
	journal, err := slotOf(t, experiment, "b", 1).OpenJournal(1)
	require.NoError(t, err)
	require.NoError(t, journal.Start("", "do it"))
	require.NoError(t, journal.Reply(transcript.Turn{Text: "hm", Charge: transcript.Charge{Cost: new(0.25)}}, 0))
	require.NoError(t, journal.Close())
	require.Equal(t, 2.25, *resultsOf(t, experiment).Spent)

	require.NoError(t, slotOf(t, experiment, "a", 2).Save(&Record{Trial: Trial{Score: new(1.0)}}))
	require.Nil(t, resultsOf(t, experiment).Spent)
}

func TestAnEditIsRefusedOnlyOnceItsArmHasAScore(t *testing.T) {
	lab := newLab(t)
	first := register(t, lab, twoArms(1))
	require.NoError(t, slotOf(t, first, "b", 1).Save(invalid("no such model")))

	edited := twoArms(1)
	edited.Arms[1].Prompt.Append = "slow down"
	second := register(t, lab, edited)
	require.Equal(t, 2, second.Plan.Revision)
	require.Empty(t, resultsOf(t, second).Trials, "other digests are never pooled")
	require.NoError(t, slotOf(t, second, "b", 1).Save(scored(1, 0)))

	_, err := lab.Draft(twoArms(1))
	require.True(t, badinput.Is(err))
	require.ErrorContains(t, err, `prompt.append: "slow down" -> "hurry"`)
}

func TestScoredTrialsCannotBeDropped(t *testing.T) {
	lab := newLab(t)
	require.NoError(t, slotOf(t, register(t, lab, twoArms(3)), "b", 2).Save(scored(0, 0)))
	noArm, noTask := twoArms(3), twoArms(3)
	noArm.Arms, noTask.Tasks[0].Name = noArm.Arms[:1], "other"
	for want, planned := range map[string]experiments.Experiment{"the arm b": noArm, "the task t": noTask, "attempts at t after number 1": twoArms(1)} {
		_, err := lab.Draft(planned)
		require.ErrorContains(t, err, want)
	}
	register(t, lab, twoArms(2))
}

func TestTrialsOfAnotherSandboxImageAreNotPooled(t *testing.T) {
	lab, planned := newLab(t), twoArms(2)
	require.NoError(t, slotOf(t, register(t, lab, planned), "a", 1).Save(scored(1, 0)))
	planned.Sandbox.Image = "ruby:3.4"
	_, err := lab.Draft(planned)
	require.ErrorContains(t, err, "the sandbox changed")
}

func TestReorderingKeepsTheControlAndThePlan(t *testing.T) {
	lab := newLab(t)
	register(t, lab, twoArms(1))
	reordered := twoArms(1)
	reordered.Control, reordered.Arms[0], reordered.Arms[1] = "b", reordered.Arms[1], reordered.Arms[0]
	plan := register(t, lab, reordered).Plan
	require.Equal(t, 1, plan.Revision)
	require.Equal(t, "a", plan.Experiment.Control)
}

func TestARunThatDiedReadsAsInterrupted(t *testing.T) {
	lab := newLab(t)
	experiment := register(t, lab, twoArms(1))
	lock, err := lab.Lock(t.Context(), "e")
	require.NoError(t, err)
	require.NoError(t, experiment.SaveStatus(Status{State: Running}))
	require.Equal(t, Running, resultsOf(t, experiment).State)
	_, err = lab.Lock(t.Context(), "e")
	require.ErrorContains(t, err, "already running")
	require.NoError(t, lock.Close())
	require.Equal(t, Interrupted, resultsOf(t, experiment).State)
}

func TestOnlyALabOrAnEmptyFolderIsUsed(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("mine"), 0o600))
	_, err := Create(t.Context(), dir)
	require.ErrorContains(t, err, "is not a lab")

	require.NoError(t, os.WriteFile(filepath.Join(dir, labFileName), []byte(`{"format": 99}`), 0o600))
	_, err = Open(t.Context(), dir)
	require.ErrorContains(t, err, "upgrade nightlab")
}

func TestALabWhoseMakingWasCutShortIsHiddenFromGit(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, store.WriteFirst(t.Context(), store.InFolder(dir).Join(labFileName), newLabFile()))
	_, err := Create(t.Context(), dir)
	require.NoError(t, err)
	require.FileExists(t, dir+"/.gitignore")
}
