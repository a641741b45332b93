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

	mu       sync.Mutex
	status   notebook.Status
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
	ledger := &Ledger{
		experiment: experiment,
		status:     notebook.Status{State: notebook.Running, Seconds: stored.Seconds, Terms: stored.Terms, Spend: results.Spend, Planned: experiment.Planned()},
		opened:     stored.Seconds,
		since:      time.Now(),
		results:    map[string]bool{},
		underway:   map[string]*notebook.Underway{},
	}
	for _, trial := range results.Trials {
		ledger.count(trial)
	}
	if planned := experiment.Plan.Experiment; planned.Design.IsSequential() {
		ledger.order, ledger.monitor = stopping.OrderOf(planned), stopping.Replay(results)
	}
	return ledger, nil
}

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
	l.mu.Lock()
	l.tick()
	l.status.State, l.status.Cause = state, cause
	l.mu.Unlock()
	return l.Save()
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
	l.status.Spend.Unknown = l.status.Spend.Unknown || scored && trial.Cost == nil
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

// meter is the ledger as one ticket's gateway session sees it.
type meter struct {
	*Ledger
	entry *notebook.Underway
}

func (l *Ledger) begin(slot *notebook.Slot, ticket, turns int) meter {
	l.mu.Lock()
	defer l.mu.Unlock()
	if model := slot.Arm.Model; model.API != "" && !model.CostKnown() {
		l.status.Spend.Unknown = true
	}
	entry := &notebook.Underway{Trial: slot.ID.String(), Ticket: ticket, Turns: turns}
	l.underway[entry.Trial] = entry
	return meter{Ledger: l, entry: entry}
}

func (m meter) end() {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.underway, m.entry.Trial)
}

func (m meter) Spend(dollars float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.status.Spend.Dollars += dollars
	m.entry.Turns++
}

func (m meter) Waiting(cause string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.entry.Waiting = cause
}

// StatusOf gives a live run's own status, and otherwise counts from the records.
func StatusOf(experiment *notebook.Experiment) (notebook.Status, error) {
	stored, err := experiment.Status()
	if err != nil || stored.State.Live() || stored.Imported {
		return stored, err
	}
	ledger, err := OpenLedger(experiment)
	if err != nil {
		return stored, err
	}
	ledger.status.Revision, ledger.status.State, ledger.status.Cause = experiment.Plan.Revision, stored.State, stored.Cause
	return ledger.Status(), nil
}
