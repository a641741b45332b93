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

func (a *accounts) add(used transcript.Measures, fork *Fork) {
	cost := used.Cost
	if fork != nil {
		a.forked = true
		if a.saved.Add(fork.Cost); cost != nil && fork.Cost != nil {
			cost = new(*cost - *fork.Cost)
		}
	}
	a.spent.Add(cost)
	a.spent.Dollars += used.Discarded.Cost
}

func (e *Experiment) spend(rows listing) (accounts, error) {
	var spend accounts
	scored := make(map[string]bool, len(rows.files))
	for i, row := range rows.trials {
		if row.Score != nil && e.counts(row.Task, row.Grading) {
			scored[strings.TrimSuffix(rows.files[i], resultEnding(row.Grading))] = true
			spend.add(row.Measures, row.Fork)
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
		if err := errors.Join(err, forkErr); err != nil {
			return spend, fmt.Errorf("adding up spend: %w", err)
		}
		if measures.Turns == nil || *measures.Turns > 0 || measures.Cost != nil || measures.Discarded != (transcript.Discarded{}) {
			spend.add(measures, fork)
		}
	}
	return spend, nil
}
