package trial

import (
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

const (
	ledgerRun      = "first"
	ledgerTakeover = time.Minute
)

// submit begins a run on a cluster, with what earlier runs used.
func (l ledgerLab) submit(run string, dollars, seconds float64) {
	require.NoError(l.t, l.SaveStatus(notebook.Status{
		State: notebook.Running, Seconds: seconds, Spend: notebook.Spend{Dollars: dollars},
		Cluster: &notebook.ClusterRun{Run: run, Takeover: ledgerTakeover},
	}))
}

func (l ledgerLab) share(worker string) *Share {
	return NewShare(l.Experiment, ledgerRun, Worker{Name: worker, Draining: func() bool { return false }, OnSpend: func(float64) {}})
}

func (l ledgerLab) join(share *Share) (leave func()) {
	leaveShare, err := share.Join()
	require.NoError(l.t, err)
	return func() { require.NoError(l.t, leaveShare()) }
}

// ledgerWait lets time pass, and the shares finish what was due by then.
func ledgerWait(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestSharesSpendOneBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := ledgerLabOf(t, experiments.Budget{Cost: 10})
		l.submit(ledgerRun, 2, 0)
		one, two := l.share("one"), l.share("two")
		defer l.join(one)()
		defer l.join(two)()
		l.reply(one.Ledger, l.slot("a", 1), new(4.0))
		l.reply(two.Ledger, l.slot("b", 1), new(3.0))
		require.Equal(t, notebook.Running, ledgerAnswer(t, one.Ledger))
		l.reply(one.Ledger, l.slot("a", 1), new(1.0))
		require.Equal(t, notebook.OutOfBudget, ledgerAnswer(t, one.Ledger))
		require.Equal(t, notebook.OutOfBudget, ledgerAnswer(t, two.Ledger))
		require.Equal(t, notebook.Spend{Dollars: 10}, l.status().Spend)
	})
}

func TestSharesPassTheBudgetByAtMostTwoRepliesEach(t *testing.T) {
	const budget, mostPerReply, workers = 8.0, 0.25, 3
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			l := ledgerLabOf(t, experiments.Budget{Cost: budget}, func(e *experiments.Experiment) { e.Concurrency = workers })
			l.submit(ledgerRun, 0, 0)
			var group sync.WaitGroup
			var paid [workers]float64
			for i := range workers {
				random, share := rand.New(rand.NewPCG(seed, uint64(i))), l.share("worker")
				defer l.join(share)()
				meter := share.Ledger.begin(l.slot("a", i+1), 1, 0)
				group.Go(func() {
					for meter.Admit() == nil {
						time.Sleep(time.Duration(300+random.IntN(1000)) * time.Millisecond)
						cost := mostPerReply / float64(int(1)<<random.IntN(3))
						meter.Spend(cost)
						paid[i] += cost
					}
				})
			}
			group.Wait()
			ledgerWait(tallyInterval)
			spent := paid[0] + paid[1] + paid[2]
			require.GreaterOrEqual(t, spent, budget, "seed %d", seed)
			require.LessOrEqual(t, spent, budget+2*workers*mostPerReply, "seed %d", seed)
			require.Equal(t, spent, l.status().Spend.Dollars, "seed %d", seed)
		})
	}
}

func TestSharesCountTimeOnceAndOnlyWhileSomeoneWorks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := ledgerLabOf(t, experiments.Budget{Time: 110 * time.Second})
		l.submit(ledgerRun, 0, 100)
		one, two := l.share("one"), l.share("two")
		leaveOne := l.join(one)
		ledgerWait(2 * time.Second)
		leaveTwo := l.join(two)
		ledgerWait(2 * time.Second)
		leaveOne()
		ledgerWait(2 * time.Second)
		leaveTwo()
		ledgerWait(time.Hour)
		require.Equal(t, 106.0, l.status().Seconds)

		defer l.join(one)()
		ledgerWait(3 * time.Second)
		require.Equal(t, notebook.Running, ledgerAnswer(t, one.Ledger))
		ledgerWait(time.Second)
		require.Equal(t, notebook.OutOfBudget, ledgerAnswer(t, one.Ledger))
	})
}

func TestSharesFollowTheStateOfTheirRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := ledgerLabOf(t, experiments.Budget{})
		l.submit(ledgerRun, 0, 0)
		one, two := l.share("one"), l.share("two")
		defer l.join(one)()
		defer l.join(two)()
		require.NoError(t, one.Ledger.SetState(notebook.Paused, ""))
		require.Equal(t, notebook.Paused, ledgerAnswer(t, one.Ledger))
		ledgerWait(10 * tallyInterval)
		require.Equal(t, notebook.Paused, ledgerAnswer(t, two.Ledger))
		require.LessOrEqual(t, l.status().Seconds, tallyInterval.Seconds(), "the pause counts only until each worker has seen it")

		require.NoError(t, one.Ledger.SetState(notebook.Cancelled, ""))
		require.NoError(t, two.Ledger.SetState(notebook.Running, ""))
		require.Equal(t, notebook.Cancelled, ledgerAnswer(t, two.Ledger), "an ended run stays ended")

		l.submit("second", 0, 0)
		require.NoError(t, one.Ledger.SetState(notebook.Halted, ""))
		require.Equal(t, notebook.Interrupted, ledgerAnswer(t, one.Ledger))
		require.Equal(t, notebook.Running, l.status().State, "a worker of the old run cannot stop the new one")
	})
}

func TestADrainingWorkerHandsItsTrialsOver(t *testing.T) {
	l := ledgerLabOf(t, experiments.Budget{})
	share := NewShare(l.Experiment, ledgerRun, Worker{Draining: func() bool { return true }})
	require.ErrorIs(t, share.Ledger.Admit(), ErrHandover)
}

func TestSurveyShowsATrialWithTheWorkerThatHasItNow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := ledgerLabOf(t, experiments.Budget{}, func(e *experiments.Experiment) { e.Arms[1].Model.API = experiments.Scripted })
		l.submit(ledgerRun, 0, 0)
		for turns, worker := range []string{"old", "new"} {
			share := l.share(worker)
			leave := l.join(share)
			share.Ledger.begin(l.slot("a", 1), 1, turns).Spend(1)
			share.Ledger.begin(l.slot("b", 1), 1, 0)
			leave() // with the trials still in its tally, as a killed worker's are
			ledgerWait(time.Second)
		}
		l.record(l.open(), l.slot("b", 1), new(1.0))
		status := l.status()
		require.Equal(t, []notebook.Underway{{Trial: "e/t/a/1", Ticket: 1, Turns: 2, Worker: "new"}}, status.Underway)
		require.Equal(t, notebook.Spend{Dollars: 2, Unknown: true}, status.Spend)
		require.Equal(t, [2]int{1, 0}, ledgerCounts(status))

		ledgerWait(ledgerTakeover)
		require.Empty(t, l.status().Underway)
	})
}
