package notebook

import (
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// Fork says how much of a trial is a copy of another's: every ticket before
// Ticket, and that one up to the point.
type Fork struct {
	Ticket int `json:"ticket"`
	transcript.Shared
	Cost *float64 `json:"cost_usd"` // of all that is shared; nil when unknown
}

// ForkAt describes a trial whose latest shared ticket has this transcript and
// follows the earlier ones. It is nil if the ticket shares nothing.
func ForkAt(earlier []Ticket, t *transcript.Transcript) *Fork {
	if t.Shared == nil {
		return nil
	}
	var cost Spend
	for _, ticket := range earlier {
		cost.Add(ticket.Cost)
	}
	cost.Add(t.Inherited())
	return &Fork{Ticket: len(earlier) + 1, Shared: *t.Shared, Cost: cost.known()}
}

// Fork says what the trial shares with another, or nil if nothing.
func (s *Slot) Fork() (*Fork, error) {
	graded, err := s.Tickets()
	if err != nil {
		return nil, err
	}
	return s.ForkAfter(graded)
}

// ForkAfter is Fork for a caller that has the graded tickets.
func (s *Slot) ForkAfter(graded []Ticket) (*Fork, error) {
	var latest *Fork
	for _, ticket := range graded {
		if ticket.Fork == nil {
			return latest, nil
		}
		latest = ticket.Fork
	}
	open, err := s.transcriptsAfter(len(graded))
	for _, t := range open {
		if fork := ForkAt(graded, t); fork != nil {
			latest, graded = fork, append(graded[:len(graded):len(graded)], Ticket{Measures: t.Measures()})
		}
	}
	return latest, err
}

// Inherited is the cost of what is shared. It is nil if that is unknown, or there is no fork.
func (f *Fork) Inherited() *float64 {
	if f == nil {
		return nil
	}
	return f.Cost
}

// Control is the trial of the same block that this one is compared with.
func (s *Slot) Control() (*Slot, error) {
	id := s.ID
	id.Arm = s.experiment.Plan.Experiment.ControlOf(id.Arm)
	return s.experiment.Slot(id)
}

// refuseNewPairing fails if the scored trials were paired in another way than the plan would pair them.
func (e *Experiment) refuseNewPairing(stored Plan) error {
	const fix = "Undo the edit, or change `name:` to start a new experiment"
	was, now := stored.Experiment, e.Plan.Experiment
	switch {
	case was.Design.Fork != now.Design.Fork:
		return badinput.Errorf("%s already has trials with design.fork: %t, and forked trials cannot be pooled with others.\n%s", e.Name(), was.Design.Fork, fix)
	case was.Design.Fork && was.Control != now.Control:
		return badinput.Errorf("%s already has trials forked from %s, so %s cannot become its control.\n%s", e.Name(), was.Control, now.Control, fix)
	}
	return nil
}
