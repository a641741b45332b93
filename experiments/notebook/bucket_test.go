package notebook

import (
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/bucket/buckettest"
)

// elsewhere opens a lab as a machine that has never seen it would.
func elsewhere(t testing.TB, location string) *Lab {
	lab, err := CreateIn(t.Context(), location, t.TempDir())
	require.NoError(t, err)
	return lab
}

// inBoth runs a test on a folder and on a bucket. again opens the same lab anew.
func inBoth(t *testing.T, test func(t *testing.T, lab *Lab, again func() *Lab)) {
	t.Run("folder", func(t *testing.T) {
		lab := newLab(t)
		test(t, lab, func() *Lab { return lab })
	})
	t.Run("bucket", func(t *testing.T) {
		url := buckettest.URL(t)
		test(t, elsewhere(t, url), func() *Lab { return elsewhere(t, url) })
	})
}

func TestAnotherMachineReadsEveryKindOfRecord(t *testing.T) {
	inBoth(t, func(t *testing.T, lab *Lab, again func() *Lab) {
		experiment := register(t, lab, twoArms(20))
		for attempt := 1; attempt <= 20; attempt++ {
			require.NoError(t, slotOf(t, experiment, "a", attempt).Save(scored(1, 2)))
		}
		slot := slotOf(t, experiment, "b", 1)
		require.NoError(t, errors.Join(slot.Save(invalid("one")), slot.Save(invalid("two")), slot.AddRefusal(1, Refusal{Host: "h"})))
		require.NoError(t, experiment.SaveStatus(Status{State: Finished}))
		_, err := MemoOf[int](lab, "suites").Get("k", func() (int, error) { return 7, nil })
		require.NoError(t, err)
		_, err = MachineMemoOf[int](lab, "proven").Get("k", func() (int, error) { return 7, nil })
		require.NoError(t, err)

		other := again()
		seen, err := other.OnlyExperiment()
		require.NoError(t, err)
		results := resultsOf(t, seen)
		require.Equal(t, Finished, results.State)
		require.Equal(t, 40.0, *results.Spent)
		require.Equal(t, "two", results.Trials[20].Cause)
		trials, err := seen.Trials()
		require.NoError(t, err)
		require.Equal(t, results.Trials, trials)
		refusals, err := slotOf(t, seen, "b", 1).Refusals(1)
		require.NoError(t, err)
		require.Equal(t, []Refusal{{Host: "h"}}, refusals)
		require.True(t, MemoOf[int](other, "suites").Has("k"))
		require.Equal(t, lab.Bucket == nil, MachineMemoOf[int](other, "proven").Has("k"))
	})
}

func TestScoredKeysAgreeWithEachSlot(t *testing.T) {
	inBoth(t, func(t *testing.T, lab *Lab, _ func() *Lab) {
		planned := twoArms(2)
		planned.Arms[1].Name, planned.Tasks = "b.1", append(planned.Tasks, planned.Tasks[0])
		planned.Tasks[1].Name = "t.a"
		first := register(t, lab, planned)
		plan := first.Plan
		plan.Gradings = map[string]string{"t.a": "0123456789ab"}
		regraded := lab.withPlan(plan)
		slotsOf := func(e *Experiment) (slots []*Slot) {
			for _, block := range planned.Blocks() {
				for _, arm := range planned.Arms {
					slot, err := e.Slot(experiments.TrialID{Experiment: "e", Task: block.Task, Arm: arm.Name, Attempt: block.Attempt})
					require.NoError(t, err)
					slots = append(slots, slot)
				}
			}
			return slots
		}
		for _, slot := range slotsOf(first) {
			require.NoError(t, slot.Save([]*Record{scored(1, 0), invalid("no")}[slot.ID.Attempt-1]))
		}
		for _, slot := range slotsOf(regraded) {
			if slot.ID.Task == "t.a" && slot.ID.Arm == "a" && slot.ID.Attempt == 2 {
				require.NoError(t, slot.Save(scored(0, 0)))
			}
		}
		for experiment, count := range map[*Experiment]int{first: 4, regraded: 3} {
			keys, err := experiment.ScoredKeys()
			require.NoError(t, err)
			require.Len(t, keys, count)
			for _, slot := range slotsOf(experiment) {
				has, err := slot.Scored()
				require.NoError(t, err)
				require.Equal(t, has, keys[slot.Key], slot.Key)
			}
		}
	})
}

func TestAForkInheritsFromAGradedTicket(t *testing.T) {
	inBoth(t, func(t *testing.T, lab *Lab, again func() *Lab) {
		source := slotOf(t, register(t, lab, twoArms(1)), "a", 1)
		journal := opened(t, source)
		require.NoError(t, errors.Join(journal.Start("", "go"), turn(journal, "one"), journal.Snapshot("s1"), turn(journal, "two"), journal.Close()))
		require.NoError(t, source.SaveTicket(Ticket{Number: 1, Before: "s0"}))

		experiment := register(t, again(), twoArms(1))
		source, fork := slotOf(t, experiment, "a", 1), slotOf(t, experiment, "b", 1)
		points, err := source.Points(1)
		require.NoError(t, err)
		require.NoError(t, fork.Inherit(1, source, transcript.Shared{From: "a", Point: points[0]}))
		journal = opened(t, fork)
		require.NoError(t, errors.Join(turn(journal, "own"), journal.Close()))
		require.NoError(t, fork.Inherit(1, source, transcript.Shared{From: "a", Point: points[1]}))
		forked := transcriptOf(t, fork)
		require.Equal(t, []string{"one", "own"}, texts(forked))
		require.Equal(t, 1.0, *forked.Inherited())
	})
}

func TestALabInABucketIsMadeOnceAndOnlyWhereNothingIs(t *testing.T) {
	url, dir := buckettest.URL(t), t.TempDir()
	_, err := Open(t.Context(), url)
	require.ErrorContains(t, err, url+" is not a lab")

	var group errgroup.Group
	labs := make([]*Lab, 2)
	for i := range labs {
		group.Go(func() (err error) {
			labs[i], err = CreateIn(t.Context(), url+"/lab/", dir)
			return err
		})
	}
	require.NoError(t, group.Wait())
	require.Equal(t, labs[0].ID, labs[1].ID)
	require.Equal(t, url+"/lab", labs[0].Location)
	require.True(t, strings.HasPrefix(labs[0].Dir, dir))

	neighbour, err := CreateIn(t.Context(), url+"/lab2", dir)
	require.NoError(t, err)
	require.NotEqual(t, labs[0].Dir, neighbour.Dir)
	_, err = CreateIn(t.Context(), url, dir)
	require.ErrorContains(t, err, "is not a lab")
	_, err = Create(t.Context(), "gs://labs/x")
	require.True(t, badinput.Is(err))
	require.NoDirExists(t, "gs:")
}
