package statusview

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const attempts = 4

// testLab is an experiment with the arms a and b, whose trials are stored as a run stores them.
type testLab struct {
	*notebook.Experiment
	t *testing.T
}

func newTestLab(t *testing.T, design experiments.Design) testLab {
	lab, err := notebook.Create(t.Context(), t.TempDir())
	require.NoError(t, err)
	experiment, err := lab.Draft(experiments.Experiment{
		Name: "e", Control: "a", Design: design, Budget: experiments.Budget{Cost: 100}, Arms: []experiments.Arm{{Name: "a"}, {Name: "b"}},
		Tasks: []tasks.Task{{Name: "t", Attempts: attempts, Tickets: []tasks.Ticket{{Prompt: "Do it."}}}},
	})
	require.NoError(t, err)
	require.NoError(t, experiment.Register())
	return testLab{experiment, t}
}

func (l testLab) slot(arm string, attempt int) *notebook.Slot {
	slot, err := l.Slot(experiments.TrialID{Experiment: "e", Task: "t", Arm: arm, Attempt: attempt})
	require.NoError(l.t, err)
	return slot
}

// reply journals one reply. A nil cost is unknown.
func (l testLab) reply(slot *notebook.Slot, cost *float64) {
	journal, err := slot.OpenJournal(1)
	require.NoError(l.t, err)
	if !journal.Transcript().Started() {
		require.NoError(l.t, journal.Start("", "Do it."))
	}
	turn := transcript.Turn{Text: "Working."}
	turn.Cost = cost
	require.NoError(l.t, errors.Join(journal.Request(), journal.Reply(turn, 0), journal.Close()))
}

// record stores a trial's result. A nil score is invalid.
func (l testLab) record(slot *notebook.Slot, score *float64) notebook.Trial {
	measures, err := slot.Measures()
	require.NoError(l.t, err)
	record := notebook.Record{Trial: notebook.Trial{Score: score, Measures: measures, Ended: time.Now()}}
	require.NoError(l.t, slot.Save(&record))
	return record.Trial
}

func (l testLab) counted() notebook.Status {
	status, err := Counted(l.Experiment, notebook.Status{})
	require.NoError(l.t, err)
	return status
}

func TestEachTrialCountsOnce(t *testing.T) {
	l := newTestLab(t, experiments.Design{})
	counter, slot := NewCounter(notebook.Results{Plan: l.Plan}), l.slot("a", 1)
	add := func(trial notebook.Trial) [2]int {
		counter.Add(trial)
		status := counter.Fill(notebook.Status{})
		return [2]int{status.Scored, status.Invalid}
	}
	invalid := l.record(slot, nil)
	require.Equal(t, [2]int{0, 1}, add(invalid))
	require.Equal(t, [2]int{0, 1}, add(l.record(slot, nil)))
	require.Equal(t, [2]int{1, 0}, add(l.record(slot, new(0.0))))
	require.Equal(t, [2]int{1, 0}, add(invalid), "a late invalid record does not undo a score")
}

func TestTheKnownPartOfTheSpendIsKeptBesideAnUnknownOne(t *testing.T) {
	for _, score := range []*float64{new(1.0), nil} {
		l := newTestLab(t, experiments.Design{})
		l.reply(l.slot("a", 1), new(0.5))
		l.record(l.slot("a", 2), nil)
		require.Equal(t, notebook.Spend{Dollars: 0.5}, l.counted().Spend, "a trial with no reply cost nothing")

		l.reply(l.slot("b", 1), new(1.0))
		l.reply(l.slot("b", 1), nil)
		require.Equal(t, notebook.Spend{Dollars: 1.5, Unknown: true}, l.counted().Spend)
		l.record(l.slot("b", 1), score)
		require.Equal(t, notebook.Spend{Dollars: 1.5, Unknown: true}, l.counted().Spend)
	}
}

func TestCountingOneByOneAgreesWithTheRecords(t *testing.T) {
	for seed := range uint64(10) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, l := rand.New(rand.NewPCG(seed, 0)), newTestLab(t, experiments.Design{Kind: experiments.Sequential, Effect: 0.3})
			counter, scored, dollars := NewCounter(notebook.Results{Plan: l.Plan}), map[string]bool{}, 0.0
			for range 30 {
				slot := l.slot([]string{"a", "b"}[random.IntN(2)], 1+random.IntN(attempts))
				switch step := random.IntN(6); {
				case scored[slot.Key]:
				case step == 0:
					counter.Add(l.record(slot, nil))
				case step <= 2:
					counter.Add(l.record(slot, new(float64(random.IntN(2)))))
					scored[slot.Key] = true
				default:
					cost := float64(random.IntN(8)) / 8 // sums of these are exact in any order
					l.reply(slot, &cost)
					dollars += cost
				}
			}
			require.Len(t, scored, l.counted().Scored)
			require.Equal(t, counter.Fill(notebook.Status{Revision: 1, Spend: notebook.Spend{Dollars: dollars}}), l.counted())
		})
	}
}
