package notebook

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Spend is a sum of costs, some of which may be unknown.
type Spend struct {
	Dollars float64 `json:"dollars"` // the known part
	Unknown bool    `json:"unknown,omitempty"`
}

// Add counts one more cost; nil is an unknown one.
func (s *Spend) Add(cost *float64) {
	if cost == nil {
		s.Unknown = true
		return
	}
	s.Dollars += *cost
}

// known is nil if any part is unknown.
func (s Spend) known() *float64 {
	if s.Unknown {
		return nil
	}
	return &s.Dollars
}

func (r *Results) setSpend(spend Spend) { r.Spend, r.Spent = spend, spend.known() }

// accounts keeps what was really spent apart from what forked trials inherited.
type accounts struct {
	spent, saved Spend
	forked       bool
}

// addTrial counts the trial with that key, whose cost is nil if any reply's is unknown.
func (a *accounts) addTrial(e *Experiment, key string, used transcript.Measures, fork *Fork) error {
	a.add(used.Cost, fork)
	a.spent.Dollars += used.Discarded.Cost
	if used.Cost != nil || e.Plan.Experiment.Budget.Cost == 0 {
		return nil
	}
	// The other replies still count against a budget, and only the journals have their cost.
	tickets, err := (&Slot{Key: key, experiment: e}).Transcripts()
	for _, ticket := range tickets {
		a.spent.Dollars += ticket.DollarsPaid()
	}
	return err
}

func (a *accounts) add(cost *float64, fork *Fork) {
	if fork != nil {
		a.forked = true
		if a.saved.Add(fork.Cost); cost != nil && fork.Cost != nil {
			cost = new(*cost - *fork.Cost)
		}
	}
	a.spent.Add(cost)
}

func (e *Experiment) spend(rows listing) (accounts, error) {
	var spend accounts
	scored := make(map[string]bool, len(rows.files))
	for i, row := range rows.trials {
		if row.Score != nil && e.counts(row.Task, row.Grading) {
			key := strings.TrimSuffix(rows.files[i], resultEnding(row.Grading))
			scored[key] = true
			if err := spend.addTrial(e, key, row.Measures, row.Fork); err != nil {
				return spend, fmt.Errorf("adding up spend: %w", err)
			}
		}
	}
	keys, err := list(e.dir.join("work"))
	if err != nil {
		return spend, err
	}
	for _, key := range keys {
		if scored[key] {
			continue
		}
		slot := &Slot{Key: key, experiment: e}
		measures, err := slot.Measures()
		fork, forkErr := slot.Fork()
		err = errors.Join(err, forkErr)
		if err == nil && (measures.Turns == nil || *measures.Turns > 0 || measures.Cost != nil || measures.Discarded != (transcript.Discarded{})) {
			err = spend.addTrial(e, key, measures, fork)
		}
		if err != nil {
			return spend, fmt.Errorf("adding up spend: %w", err)
		}
	}
	return spend, nil
}
