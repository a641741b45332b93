package trial

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nightlab-dev/nightlab/analysis/stopping"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Suspension says why a trial must wait. Its work is kept, unscored.
type Suspension struct {
	State notebook.State
	Cause string
}

func (s *Suspension) Error() string { return fmt.Sprintf("suspended (%s) %s", s.State, s.Cause) }

// Ledger keeps a running experiment's accounts, and decides whether work may go on.
type Ledger struct {
	experiment *notebook.Experiment
	saving     sync.Mutex // keeps saves in order
	share      *Share     // nil unless other workers spend too

	mu       sync.Mutex
	status   notebook.Status
	own      notebook.Spend  // the part of status.Spend that went through this ledger
	opened   float64         // status.Seconds as it was stored
	since    time.Time       // when status.Seconds was last brought up to date
	results  map[string]bool // by trial: true if scored, false if invalid
	underway map[string]*notebook.Underway
	order    stopping.Order
	monitor  *stopping.Monitor // for display; nil unless the design is sequential
}

// OpenLedger starts from what the notebook holds.
func OpenLedger(experiment *notebook.Experiment) (*Ledger, error) {
	stored, err := experiment.Status()
	if err != nil {
		return nil, err
	}
	results, err := experiment.LeanResults()
	if err != nil {
		return nil, err
	}
	ledger := newLedger(experiment, notebook.Status{State: notebook.Running, Seconds: stored.Seconds, Terms: stored.Terms, Spend: results.Spend})
	ledger.countAll(results.Trials)
	return ledger, nil
}

func newLedger(experiment *notebook.Experiment, status notebook.Status) *Ledger {
	status.Planned, status.Scored, status.Invalid = experiment.Planned(), 0, 0
	return &Ledger{
		experiment: experiment, status: status, opened: status.Seconds, since: time.Now(),
		results: map[string]bool{}, underway: map[string]*notebook.Underway{},
	}
}

func (l *Ledger) countAll(trials []notebook.Trial) {
	for _, trial := range trials {
		l.count(trial)
	}
	if plan := l.experiment.Plan; plan.Experiment.Design.IsSequential() {
		l.order, l.monitor = stopping.OrderOf(plan.Experiment), stopping.Replay(notebook.Results{Plan: plan, Trials: trials})
	}
}

func (l *Ledger) shared() bool { return l.share != nil }

// tick needs the lock. The monotonic clock leaves out time asleep.
func (l *Ledger) tick() {
	now := time.Now()
	if l.status.State == notebook.Running {
		l.status.Seconds += now.Sub(l.since).Seconds()
	}
	l.since = now
}

// Admit gives a *Suspension if no new model request may be sent.
func (l *Ledger) Admit() error {
	if l.shared() {
		if err := l.share.admit(); err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tick()
	budget := l.experiment.Plan.Experiment.Budget
	switch {
	case l.status.State != notebook.Running:
		return &Suspension{State: l.status.State, Cause: l.status.Cause}
	case budget.Cost > 0 && l.status.Spend.Dollars >= budget.Cost:
		return &Suspension{State: notebook.OutOfBudget, Cause: fmt.Sprintf("budget.experiment.cost of $%g is spent", budget.Cost)}
	case budget.Time > 0 && l.status.Seconds >= budget.Time.Seconds():
		return &Suspension{State: notebook.OutOfBudget, Cause: fmt.Sprintf("budget.experiment.time of %s is used up", budget.Time)}
	}
	return nil
}

// SetState records a change of state. Any state but running suspends the trials.
func (l *Ledger) SetState(state notebook.State, cause string) error {
	if l.shared() {
		return l.share.Amend(func(status *notebook.Status) { status.State, status.Cause = state, cause })
	}
	l.enter(state, cause)
	return l.Save()
}

func (l *Ledger) enter(state notebook.State, cause string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tick()
	l.status.State, l.status.Cause = state, cause
}

// Begin starts a run on the given terms. The time since OpenLedger does not count.
func (l *Ledger) Begin(terms notebook.Terms) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status.Terms, l.status.Seconds, l.since = terms, l.opened, time.Now()
}

// Save stores the status, so that the time used outlives a crash.
func (l *Ledger) Save() error {
	l.saving.Lock()
	defer l.saving.Unlock()
	return l.experiment.SaveStatus(l.Status())
}

// Status is where the experiment stands now.
func (l *Ledger) Status() notebook.Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.tick()
	status := l.status
	status.Underway = make([]notebook.Underway, 0, len(l.underway))
	for _, one := range l.underway {
		status.Underway = append(status.Underway, *one)
	}
	slices.SortFunc(status.Underway, func(a, b notebook.Underway) int { return cmp.Compare(a.Trial, b.Trial) })
	status.Evidence = l.evidence()
	return status
}

// evidence needs the lock.
func (l *Ledger) evidence() []notebook.Evidence {
	if l.monitor == nil {
		return nil
	}
	return lists.Map(l.monitor.Bets, func(bet *stopping.Bet) notebook.Evidence {
		return notebook.Evidence{
			Arm: l.experiment.Plan.Experiment.Arms[bet.Arm].Name, State: string(bet.State()),
			Blocks: bet.Reached, Evidence: bet.Evidence(), Goal: l.monitor.Design.Goal(),
		}
	})
}

// count notes a trial's record. Counting it again changes nothing.
func (l *Ledger) count(trial notebook.Trial) {
	l.mu.Lock()
	defer l.mu.Unlock()
	scored := trial.Score != nil
	gotReplies := trial.Turns != nil && *trial.Turns > 0
	if trial.Cost == nil && (scored || gotReplies) {
		l.status.Spend.Unknown = true
	}
	wasScored, seen := l.results[trial.ID]
	if wasScored {
		return
	}
	if l.monitor != nil {
		l.monitor.Add(l.order.Place(trial.Task, trial.Arm, trial.Attempt), trial.Score)
	}
	if seen {
		l.status.Invalid--
	}
	if l.results[trial.ID] = scored; scored {
		l.status.Scored++
	} else {
		l.status.Invalid++
	}
}
