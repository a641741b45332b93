// Package referee judges rules against a transcript. It changes nothing, so one
// transcript can be shown to several referees, live or long after.
package referee

import (
	"fmt"

	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Referee follows one ticket's transcript as it grows. After a rewind, make a new one.
type Referee struct {
	rules    []*rules.Compiled
	ticket   int
	budget   tasks.Budget
	commands commandWatch
}

// New compiles the rules for a ticket, counted from 1.
func New(list []rules.Rule, ticket int, budget tasks.Budget) (*Referee, error) {
	compiled := make([]*rules.Compiled, len(list))
	for i, rule := range list {
		var err error
		if compiled[i], err = rule.Compile(); err != nil {
			return nil, fmt.Errorf("rule %q: %w", rule.Name, err)
		}
	}
	return newReferee(compiled, ticket, budget), nil
}

func newReferee(compiled []*rules.Compiled, ticket int, budget tasks.Budget) *Referee {
	r := &Referee{rules: compiled, ticket: ticket, budget: budget}
	for _, rule := range compiled {
		r.commands.watch(rule.Patterns)
	}
	return r
}

// Uses reports whether any rule mentions one of the variables.
func (r *Referee) Uses(variables ...string) bool {
	for _, rule := range r.rules {
		if rule.Uses(variables...) {
			return true
		}
	}
	return false
}

// Judge says which rules fire now: a deny if a call is pending, and otherwise
// those due after the last turn, unless the transcript already holds them. A
// deny or a stop comes alone.
func (r *Referee) Judge(t *transcript.Transcript) ([]transcript.Firing, error) {
	if len(r.rules) == 0 || !r.inPlay(t) {
		return nil, nil
	}
	facts := r.facts(t)
	var fired []transcript.Firing
	for _, rule := range r.rules {
		if !isDue(rule, t, facts.Finishing) {
			continue
		}
		firing, holds, err := fire(rule, t, facts)
		switch {
		case err != nil:
			return nil, &Error{Rule: rule.Name, Turn: len(t.Turns), Cause: err}
		case holds && (rule.Stop || rule.Deny != ""):
			return []transcript.Firing{firing}, nil
		case holds:
			fired = append(fired, firing)
		}
	}
	return fired, nil
}

// inPlay reports whether a rule could still change anything.
func (r *Referee) inPlay(t *transcript.Transcript) bool {
	if len(t.Turns) == 0 {
		return false
	}
	last := t.Turns[len(t.Turns)-1]
	if last.Refused || r.budget.TicketTime > 0 && last.Elapsed() >= r.budget.TicketTime {
		return false
	}
	return t.Pending() != nil || r.turnsLeft(t) > 0 && !last.Took(transcript.Say, transcript.Stop, transcript.Narrow)
}

func isDue(rule *rules.Compiled, t *transcript.Transcript, finishing bool) bool {
	if rule.Condition.BeforeCall() != (t.Pending() != nil) || finishing && !rule.Condition.Uses("finishing") {
		return false
	}
	history := t.History(rule.Name)
	return rule.Due(history.Times, len(t.Turns)-history.LastTurn, finishing)
}

func fire(rule *rules.Compiled, t *transcript.Transcript, facts *rules.Facts) (firing transcript.Firing, holds bool, err error) {
	if err := checkKnown(rule.Needs, t); err != nil {
		return firing, false, err
	}
	if holds, err = rule.Condition.Holds(facts); !holds {
		return firing, false, err
	}
	firing = transcript.Firing{Rule: rule.Name, Action: actionOf(rule.Rule), Tools: rule.Tools}
	if rule.Message != nil {
		firing.Message, err = rule.Message.Render(facts)
	}
	return firing, true, err
}

func actionOf(rule rules.Rule) string {
	switch {
	case rule.Stop:
		return transcript.Stop
	case rule.Deny != "":
		return transcript.Deny
	case rule.Tools != nil:
		return transcript.Narrow
	}
	return transcript.Say
}

// Error says that a rule could be judged neither true nor false.
type Error struct {
	Rule  string // empty for a condition that stands alone
	Turn  int
	Cause error
}

func (e *Error) Error() string {
	subject := "the condition"
	if e.Rule != "" {
		subject = fmt.Sprintf("rule %q", e.Rule)
	}
	return fmt.Sprintf("%s cannot be judged at turn %d: %v", subject, e.Turn, e.Cause)
}

func (e *Error) Unwrap() error { return e.Cause }
