package trial

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// ErrHandover suspends a trial so that another worker can go on with it.
var ErrHandover = errors.New("the worker is draining")

const (
	tallyInterval = time.Second
	// Each worker reads all tallies, so the more there are the longer a reading
	// lasts. Between them they still read about four times a second.
	readingPerTally = 250 * time.Millisecond
)

// Worker is the process that a share belongs to.
type Worker struct {
	Name     string
	Draining func() bool
	OnSpend  func(dollars float64)
}

// Share is one worker's part in the accounts of a run on a cluster. It writes
// only a tally of its own, and keeps its ledger level with those of the others.
type Share struct {
	Ledger *Ledger
	worker Worker
	run    string
	id     string // names the tally; a restarted worker begins another

	mu        sync.Mutex // held while the bucket is used, which keeps tallies in order
	stored    notebook.Status
	working   int
	idleSince time.Time
	stop      func()
	goodUntil time.Time // the last reading of the tallies holds until then,
	goodUpTo  float64   // or until this worker has spent so much
}

// NewShare gives a worker's share in a run.
func NewShare(experiment *notebook.Experiment, run string, worker Worker) *Share {
	s := &Share{Ledger: newLedger(experiment, notebook.Status{}), worker: worker, run: run, id: rand.Text()[:12]}
	s.Ledger.share = s
	return s
}

// Join keeps the accounts current until leave is called.
func (s *Share) Join() (leave func() error, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.readState(); err != nil {
		return nil, err
	}
	if s.working == 0 {
		// The time that this worker stood idle counts only if another was working.
		if time.Since(s.idleSince) > tallyInterval {
			if err := s.readTallies(true); err != nil {
				return nil, err
			}
		}
		ctx, stop := context.WithCancel(context.Background())
		s.stop = stop
		go s.keepUp(ctx)
	}
	s.working++
	return s.leave, nil
}

func (s *Share) leave() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.working--; s.working == 0 {
		s.idleSince = time.Now()
		s.stop()
	}
	return s.publish()
}

// keepUp ignores errors: while the bucket is away, no journal lets a request out either.
func (s *Share) keepUp(ctx context.Context) {
	for ticks := time.Tick(tallyInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			s.mu.Lock()
			if s.readState() == nil {
				_ = s.publish()
			}
			s.mu.Unlock()
		}
	}
}

// admit brings the ledger level with the other workers, if their spend may matter by now.
func (s *Share) admit() error {
	if s.worker.Draining() {
		return ErrHandover
	}
	if s.Ledger.experiment.Plan.Experiment.Budget.Cost == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().Before(s.goodUntil) && s.tally().Spend.Dollars < s.goodUpTo {
		return nil
	}
	return s.readTallies(false)
}

// spent tells the other workers at once when little of the budget is left.
func (s *Share) spent(dollars float64) {
	s.worker.OnSpend(dollars)
	if s.Ledger.experiment.Plan.Experiment.Budget.Cost == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tally().Spend.Dollars >= s.goodUpTo {
		_ = s.publish() // the next tick tries again
	}
}

func (s *Share) tally() notebook.Tally {
	status := s.Ledger.Status()
	s.Ledger.mu.Lock()
	defer s.Ledger.mu.Unlock()
	return notebook.Tally{ID: s.id, Worker: s.worker.Name, At: time.Now().UTC(), Spend: s.Ledger.own, Seconds: status.Seconds, Underway: status.Underway}
}

func (s *Share) publish() error { return s.Ledger.experiment.SaveTally(s.run, s.tally()) }

func (s *Share) readState() error {
	stored, err := s.Ledger.experiment.Status()
	if err != nil {
		return err
	}
	if !stored.IsRun(s.run) {
		stored.State, stored.Cause = notebook.Interrupted, "a later run has replaced this one"
	}
	s.stored = stored
	s.Ledger.enter(stored.State, stored.Cause)
	return nil
}

func (s *Share) readTallies(setClock bool) error {
	tallies, err := s.Ledger.experiment.Tallies(s.run)
	if err != nil {
		return err
	}
	l := s.Ledger
	seconds := s.stored.Plus(tallies).Seconds
	others := s.stored.Plus(slices.DeleteFunc(tallies, func(tally notebook.Tally) bool { return tally.ID == s.id })).Spend
	l.mu.Lock()
	defer l.mu.Unlock()
	if setClock {
		l.status.Seconds, l.since = seconds, time.Now()
	}
	l.status.Spend.Dollars = others.Dollars + l.own.Dollars
	// No more workers spend at once than trials run, so one such part each comes to half of what is left.
	// Nothing is reserved: until goodUntil, a worker may spend its part although the others have used the rest.
	planned := l.experiment.Plan.Experiment
	s.goodUpTo = l.own.Dollars + (planned.Budget.Cost-l.status.Spend.Dollars)/float64(2*planned.Concurrency)
	s.goodUntil = time.Now().Add(max(tallyInterval, time.Duration(len(tallies))*readingPerTally))
	return nil
}

// Amend is Experiment.AmendRun. This worker's trials need not wait for the next tick to see the change.
func (s *Share) Amend(change func(*notebook.Status)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.Ledger.experiment.AmendRun(s.run, change); err != nil {
		return err
	}
	return s.readState()
}
