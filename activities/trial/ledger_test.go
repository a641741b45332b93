package trial

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const ledgerAttempts = 4

// ledgerLab is an experiment with the arms a and b, whose trials are worked through the calls that a run makes.
type ledgerLab struct {
	*notebook.Experiment
	t *testing.T
}

func ledgerLabOf(t *testing.T, budget experiments.Budget, changes ...func(*experiments.Experiment)) ledgerLab {
	planned := experiments.Experiment{
		Name: "e", Control: "a", Concurrency: 2, Budget: budget,
		Arms:  []experiments.Arm{{Name: "a"}, {Name: "b"}},
		Tasks: []tasks.Task{{Name: "t", Attempts: ledgerAttempts, Tickets: []tasks.Ticket{{Prompt: "Do it."}}}},
	}
	for _, change := range changes {
		change(&planned)
	}
	lab, err := notebook.Create(t.TempDir())
	require.NoError(t, err)
	experiment, err := lab.Draft(planned)
	require.NoError(t, err)
	require.NoError(t, experiment.Register())
	return ledgerLab{experiment, t}
}

func (l ledgerLab) open() *Ledger {
	ledger, err := OpenLedger(l.Experiment)
	require.NoError(l.t, err)
	return ledger
}

func (l ledgerLab) slot(arm string, attempt int) *notebook.Slot {
	slot, err := l.Slot(experiments.TrialID{Experiment: "e", Task: "t", Arm: arm, Attempt: attempt})
	require.NoError(l.t, err)
	return slot
}

// reply journals and meters one reply. A nil cost is unknown.
func (l ledgerLab) reply(ledger *Ledger, slot *notebook.Slot, cost *float64) {
	journal, err := slot.OpenJournal(1)
	require.NoError(l.t, err)
	if !journal.Transcript().Started() {
		require.NoError(l.t, journal.Start("", "Do it."))
	}
	turn := transcript.Turn{Text: "Working."}
	turn.Cost = cost
	require.NoError(l.t, errors.Join(journal.Request(), journal.Reply(turn, 0), journal.Close()))
	meter := ledger.begin(slot, 1, 0)
	defer meter.end()
	if cost == nil {
		cost = new(0.0)
	}
	meter.Spend(*cost)
}

// record stores and counts a trial's result. A nil score is invalid.
func (l ledgerLab) record(ledger *Ledger, slot *notebook.Slot, score *float64) notebook.Trial {
	measures, err := slot.Measures()
	require.NoError(l.t, err)
	record := notebook.Record{Trial: notebook.Trial{Score: score, Measures: measures, Ended: time.Now()}}
	require.NoError(l.t, slot.Save(&record))
	ledger.count(record.Trial)
	return record.Trial
}

func (l ledgerLab) status() notebook.Status {
	status, err := StatusOf(l.Experiment)
	require.NoError(l.t, err)
	return status
}

// ledgerAnswer is the state that Admit suspends a trial in, or running if it admits the request.
func ledgerAnswer(t *testing.T, ledger *Ledger) notebook.State {
	t.Helper()
	err := ledger.Admit()
	if suspension, ok := errors.AsType[*Suspension](err); ok {
		return suspension.State
	}
	require.NoError(t, err)
	return notebook.Running
}

func ledgerCounts(status notebook.Status) [2]int { return [2]int{status.Scored, status.Invalid} }

func TestLedgerAdmitsUntilTheDollarsAreSpent(t *testing.T) {
	l := ledgerLabOf(t, experiments.Budget{Cost: 1})
	ledger := l.open()
	l.reply(ledger, l.slot("a", 1), new(0.75))
	require.Equal(t, notebook.Running, ledgerAnswer(t, ledger))
	l.reply(ledger, l.slot("b", 1), new(0.25))
	require.Equal(t, notebook.OutOfBudget, ledgerAnswer(t, ledger))
	require.Equal(t, notebook.OutOfBudget, ledgerAnswer(t, l.open()), "unfinished trials count after a restart too")
}

func TestLedgerWithNoBudgetAlwaysAdmits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := ledgerLabOf(t, experiments.Budget{})
		ledger := l.open()
		l.reply(ledger, l.slot("a", 1), new(1e6))
		time.Sleep(1000 * time.Hour)
		require.Equal(t, notebook.Running, ledgerAnswer(t, ledger))
	})
}

func TestLedgerCountsOnlyRunningTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := ledgerLabOf(t, experiments.Budget{Time: time.Hour})
		ledger := l.open()
		time.Sleep(5 * time.Hour) // the checks before a run
		ledger.Begin(notebook.Terms{})
		time.Sleep(20 * time.Minute)
		require.NoError(t, ledger.SetState(notebook.Paused, ""))
		time.Sleep(5 * time.Hour)
		require.NoError(t, ledger.SetState(notebook.Running, ""))
		time.Sleep(20 * time.Minute)
		require.NoError(t, ledger.Save())

		time.Sleep(5 * time.Hour) // the process is dead
		require.Equal(t, 2400.0, l.status().Seconds)
		ledger = l.open()
		time.Sleep(20*time.Minute - time.Second)
		require.Equal(t, notebook.Running, ledgerAnswer(t, ledger))
		time.Sleep(time.Second)
		require.Equal(t, notebook.OutOfBudget, ledgerAnswer(t, ledger))
	})
}

func TestLedgerSuspendsInEveryStateButRunning(t *testing.T) {
	l := ledgerLabOf(t, experiments.Budget{})
	for _, state := range []notebook.State{notebook.Paused, notebook.Halted, notebook.Cancelled, notebook.OutOfBudget, notebook.Finished, notebook.Interrupted} {
		ledger := l.open()
		require.NoError(t, ledger.Admit(), "a new run starts whatever state the last one left")
		require.NoError(t, ledger.SetState(state, "why"))
		require.Equal(t, &Suspension{State: state, Cause: "why"}, ledger.Admit())
	}
}

func TestLedgerCountsEachTrialOnce(t *testing.T) {
	l := ledgerLabOf(t, experiments.Budget{})
	ledger, slot := l.open(), l.slot("a", 1)
	invalid := l.record(ledger, slot, nil)
	l.record(ledger, slot, nil)
	require.Equal(t, [2]int{0, 1}, ledgerCounts(ledger.Status()))
	ledger.count(l.record(ledger, slot, new(0.0)))
	require.Equal(t, [2]int{1, 0}, ledgerCounts(ledger.Status()))
	ledger.count(invalid)
	require.Equal(t, [2]int{1, 0}, ledgerCounts(ledger.Status()), "a late invalid record does not undo a score")
	require.Equal(t, [2]int{1, 0}, ledgerCounts(l.open().Status()))
}

func TestLedgerSaysWhenSomeCostIsUnknown(t *testing.T) {
	for name, score := range map[string]*float64{"scored": new(1.0), "invalid": nil} {
		t.Run(name, func(t *testing.T) {
			l := ledgerLabOf(t, experiments.Budget{})
			ledger := l.open()
			l.reply(ledger, l.slot("a", 1), new(0.5))
			l.record(ledger, l.slot("a", 2), nil)
			require.Equal(t, notebook.Spend{Dollars: 0.5}, ledger.Status().Spend, "a trial with no reply cost nothing")

			l.reply(ledger, l.slot("b", 1), nil)
			l.record(ledger, l.slot("b", 1), score)
			require.Equal(t, notebook.Spend{Dollars: 0.5, Unknown: true}, l.open().Status().Spend)
			require.Equal(t, notebook.Spend{Dollars: 0.5, Unknown: true}, ledger.Status().Spend)
		})
	}
	t.Run("a model with no price", func(t *testing.T) {
		l := ledgerLabOf(t, experiments.Budget{}, func(e *experiments.Experiment) { e.Arms[0].Model.API = experiments.Scripted })
		ledger := l.open()
		ledger.begin(l.slot("a", 1), 1, 0)
		require.True(t, ledger.Status().Spend.Unknown)
	})
}

func TestLedgerKeepsTheKnownCostOfATrialWithAnUnknownOne(t *testing.T) {
	l := ledgerLabOf(t, experiments.Budget{Cost: 1})
	ledger, slot := l.open(), l.slot("a", 1)
	l.reply(ledger, slot, new(1.0))
	l.reply(ledger, slot, nil)
	require.Equal(t, notebook.OutOfBudget, ledgerAnswer(t, ledger))
	require.Equal(t, notebook.Spend{Dollars: 1, Unknown: true}, l.open().Status().Spend)
	l.record(ledger, slot, new(1.0))
	require.Equal(t, notebook.Spend{Dollars: 1, Unknown: true}, l.open().Status().Spend)
}

func TestLedgerListsTheTrialsUnderWay(t *testing.T) {
	l := ledgerLabOf(t, experiments.Budget{})
	ledger := l.open()
	second, first := ledger.begin(l.slot("b", 1), 2, 7), ledger.begin(l.slot("a", 1), 1, 0)
	second.Spend(0)
	first.Waiting("overloaded")
	before := ledger.Status()
	first.Spend(0)
	second.end()
	require.Equal(t, []notebook.Underway{{Trial: "e/t/a/1", Ticket: 1, Waiting: "overloaded"}, {Trial: "e/t/b/1", Ticket: 2, Turns: 8}}, before.Underway)
	require.Equal(t, []notebook.Underway{{Trial: "e/t/a/1", Ticket: 1, Turns: 1, Waiting: "overloaded"}}, ledger.Status().Underway)
}

func TestStatusOfADeadRunIsCountedFromTheRecords(t *testing.T) {
	l := ledgerLabOf(t, experiments.Budget{})
	lock, err := l.Lab.Lock(t.Context(), "e")
	require.NoError(t, err)
	ledger := l.open()
	ledger.Begin(notebook.Terms{Smoke: true})
	ledger.begin(l.slot("b", 1), 1, 0)
	require.NoError(t, ledger.Save())
	l.reply(ledger, l.slot("a", 1), new(2.0))
	l.record(ledger, l.slot("a", 1), new(1.0))
	live := l.status()
	require.Equal(t, notebook.Running, live.State)
	require.Len(t, live.Underway, 1)

	require.NoError(t, lock.Close())
	require.Equal(t, notebook.Status{
		Revision: 1, State: notebook.Interrupted, Seconds: live.Seconds, Terms: notebook.Terms{Smoke: true},
		Spend: notebook.Spend{Dollars: 2}, Planned: 2 * ledgerAttempts, Scored: 1, Underway: []notebook.Underway{},
	}, l.status())
}

func TestLedgerAgreesWithTheRecordsAfterAnySteps(t *testing.T) {
	sequential := func(e *experiments.Experiment) {
		e.Design = experiments.Design{Kind: experiments.Sequential, Effect: 0.3}
	}
	for seed := range uint64(10) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				random, l := rand.New(rand.NewPCG(seed, 0)), ledgerLabOf(t, experiments.Budget{}, sequential)
				ledger, scored := l.open(), map[string]bool{}
				var dollars, seconds float64
				for range 40 {
					slot := l.slot([]string{"a", "b"}[random.IntN(2)], 1+random.IntN(ledgerAttempts))
					switch step := random.IntN(8); {
					case step == 0:
						require.NoError(t, ledger.Save())
						time.Sleep(time.Hour)
						ledger = l.open()
					case step == 1:
						time.Sleep(time.Minute)
						seconds += 60
					case scored[slot.Key]:
					case step == 2:
						l.record(ledger, slot, nil)
					case step <= 4:
						l.record(ledger, slot, new(float64(random.IntN(2))))
						scored[slot.Key] = true
					default:
						cost := float64(random.IntN(8)) / 8 // sums of these are exact in any order
						l.reply(ledger, slot, &cost)
						dollars += cost
					}
				}
				require.NoError(t, ledger.Save())
				status := ledger.Status()
				require.Equal(t, []float64{dollars, seconds, float64(len(scored))}, []float64{status.Spend.Dollars, status.Seconds, float64(status.Scored)})
				require.Equal(t, status, l.open().Status())
			})
		})
	}
}
