// Package ruleeval judges rules against a transcript. It never changes the transcript,
// so several evaluators can share one, during a run or afterwards.
package ruleeval

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Evaluator follows one ticket's transcript as it grows. After a rewind, make a new one.
type Evaluator struct {
	rules    []*rules.Compiled
	ticket   int
	budget   tasks.Budget
	commands commandWatch
}

// New compiles the rules for a ticket, counted from 1.
func New(list []rules.Rule, ticket int, budget tasks.Budget) (*Evaluator, error) {
	compiled := make([]*rules.Compiled, len(list))
	for i, rule := range list {
		var err error
		if compiled[i], err = rule.Compile(); err != nil {
			return nil, fmt.Errorf("rule %q: %w", rule.Name, err)
		}
	}
	return newEvaluator(compiled, ticket, budget), nil
}

func newEvaluator(compiled []*rules.Compiled, ticket int, budget tasks.Budget) *Evaluator {
	r := &Evaluator{rules: compiled, ticket: ticket, budget: budget, commands: commandWatch{matches: map[string]*match{}}}
	for _, rule := range compiled {
		for _, pattern := range rule.Patterns {
			r.commands.matches[pattern.String()] = &match{pattern: pattern}
		}
	}
	return r
}

// Uses reports whether any rule mentions one of the variables.
func (r *Evaluator) Uses(variables ...string) bool {
	return slices.ContainsFunc(r.rules, func(rule *rules.Compiled) bool { return rule.Uses(variables...) })
}

// Judge returns the rules that fire now. With a call pending, only deny rules are judged. Otherwise it
// judges those due after the last turn, unless that turn already has firings. A deny or a stop is returned alone.
func (r *Evaluator) Judge(t *transcript.Transcript) ([]transcript.Firing, error) {
	if len(r.rules) == 0 || !r.canFire(t) {
		return nil, nil
	}
	facts := r.facts(t)
	var fired []transcript.Firing
	for _, rule := range r.rules {
		if !isDue(rule, t, facts.Finishing()) {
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

// canFire reports whether a rule could still affect the ticket.
func (r *Evaluator) canFire(t *transcript.Transcript) bool {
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

// Error says that a rule could not be evaluated.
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

// Replay finds the first turn, counted from 1, at which a rule with this
// condition would have fired on a stored ticket. If the condition needs a
// figure that the transcript lacks, the error is ErrUnknown.
func Replay(t *transcript.Transcript, ticket int, budget tasks.Budget, condition *rules.Condition) (turn int, fired bool, err error) {
	// Such a transcript has no pending call, so a condition on calls would never be judged.
	if t.Gaps.Calls && condition.Uses(rules.OnCalls...) {
		return 0, false, &Error{Turn: 1, Cause: checkKnown(condition.Needs, t)}
	}
	r := newEvaluator([]*rules.Compiled{{Needs: condition.Needs, Condition: condition}}, ticket, budget)
	for sofar := range t.Moments() {
		firings, err := r.Judge(sofar)
		if err != nil {
			return 0, false, err
		}
		if len(firings) > 0 {
			return len(sofar.Turns), true, nil
		}
	}
	return 0, false, nil
}

// ErrUnknown marks a rule that needs a figure which the transcript lacks.
var ErrUnknown = errors.New("the transcript does not record it")

// noLimit stands for the turns or seconds left when there is no budget. Arithmetic on it does not overflow.
const noLimit = math.MaxInt32

func (r *Evaluator) facts(t *transcript.Transcript) *rules.Facts {
	r.commands.catchUp(t.Commands())
	facts := &rules.Facts{
		Transcript: t, Ticket: r.ticket, TimeLeft: noLimit, TurnsLeft: r.turnsLeft(t),
		Ran: func(pattern string) bool { return r.commands.matches[pattern].found },
		RanSinceEdit: func(pattern string) bool {
			match := r.commands.matches[pattern]
			return match.found && match.edits == t.Counts().Edits
		},
	}
	if r.budget.TicketTime > 0 {
		facts.TimeLeft = (r.budget.TicketTime - t.Turns[len(t.Turns)-1].Elapsed()).Seconds()
	}
	return facts
}

// checkKnown keeps an unknown figure from being read as zero.
func checkKnown(needs rules.Needs, t *transcript.Transcript) error {
	if missing := needs.Missing(t); missing != "" {
		return fmt.Errorf("it needs %s, and %w", missing, ErrUnknown)
	}
	return nil
}

func (r *Evaluator) turnsLeft(t *transcript.Transcript) int {
	if r.budget.TicketTurns == 0 {
		return noLimit
	}
	return r.budget.TicketTurns - len(t.Turns)
}

// commandWatch matches each command against each pattern once.
type commandWatch struct {
	matches map[string]*match // by pattern
	seen    int
}

// match is the latest command that a pattern matched.
type match struct {
	pattern *regexp.Regexp
	found   bool
	edits   int
}

func (w *commandWatch) catchUp(commands []transcript.Command) {
	for _, command := range commands[w.seen:] {
		for _, m := range w.matches {
			if m.pattern.MatchString(command.Text) {
				m.found, m.edits = true, command.Edits
			}
		}
	}
	w.seen = len(commands)
}
