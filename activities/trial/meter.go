package trial

import (
	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// meter is the ledger as one ticket's gateway session sees it.
type meter struct {
	*Ledger
	entry *notebook.Underway
}

func (l *Ledger) begin(slot *notebook.Slot, ticket, turns int) meter {
	l.mu.Lock()
	defer l.mu.Unlock()
	if model := slot.Arm.Model; model.API != "" && !model.CostKnown() {
		l.status.Spend.Unknown, l.own.Unknown = true, true
	}
	entry := &notebook.Underway{Trial: slot.ID.String(), Ticket: ticket, Turns: turns, Label: slot.Arm.WorkerLabel()}
	l.underway[entry.Trial] = entry
	return meter{Ledger: l, entry: entry}
}

func (m meter) end() {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.underway, m.entry.Trial)
}

func (m meter) Spend(dollars float64) {
	if m.shared() {
		defer m.share.spent(dollars)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.status.Spend.Dollars += dollars
	m.own.Dollars += dollars
	m.entry.Turns++
}

func (m meter) Waiting(cause string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.entry.Waiting = cause
}

// seat is set on a cluster, where a model's limit is kept by counting trials.
func (m meter) seat() gateway.Seat {
	if m.shared() {
		return gateway.NewSeat()
	}
	return gateway.Seat{}
}
