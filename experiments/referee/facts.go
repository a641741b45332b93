package referee

import (
	"errors"
	"fmt"
	"math"
	"regexp"

	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// ErrUnknown marks a rule that needs a figure which the transcript lacks.
var ErrUnknown = errors.New("the transcript does not record it")

// noLimit stands for the turns or seconds left when there is no budget. Arithmetic on it does not overflow.
const noLimit = math.MaxInt32

func (r *Referee) facts(t *transcript.Transcript) *rules.Facts {
	counts, last := t.Counts(), t.Turns[len(t.Turns)-1]
	r.commands.catchUp(t.Commands())
	facts := &rules.Facts{
		Ticket:         r.ticket,
		Turn:           len(t.Turns),
		Calls:          counts.Calls,
		Edits:          counts.Edits,
		CallsSinceEdit: counts.CallsSinceEdit,
		DuplicateRate:  counts.DuplicateRate,
		MaxRepeat:      counts.MaxRepeat,
		RepeatStreak:   counts.RepeatStreak,
		IdleRepeats:    counts.IdleRepeats,
		IdleStreak:     counts.IdleStreak,
		Elapsed:        last.Elapsed().Seconds(),
		TimeLeft:       noLimit,
		TurnsLeft:      r.turnsLeft(t),
		Cost:           counts.Used.Dollars,
		Tokens:         counts.Used.Input + counts.Used.Output,
		Finishing:      last.Finishing() && !t.Gaps.Calls,
		Ran:            func(pattern string) bool { return r.commands.matches[pattern].found },
		RanSinceEdit: func(pattern string) bool {
			match := r.commands.matches[pattern]
			return match.found && match.edits == counts.Edits
		},
	}
	if r.budget.TicketTime > 0 {
		facts.TimeLeft = (r.budget.TicketTime - last.Elapsed()).Seconds()
	}
	if counts.Last != nil {
		facts.Last = callFacts(counts.Last)
		facts.Call = facts.Last
	}
	return facts
}

func (r *Referee) turnsLeft(t *transcript.Transcript) int {
	if r.budget.TicketTurns == 0 {
		return noLimit
	}
	return r.budget.TicketTurns - len(t.Turns)
}

func callFacts(call *transcript.Call) rules.Call {
	facts := rules.Call{Tool: call.Tool, Arguments: call.Arguments, Command: call.Command(), Path: call.Path()}
	if call.Result != nil {
		facts.ExitCode, facts.Output = call.Result.ExitCode, call.Result.Output
	}
	return facts
}

// checkKnown keeps an unknown figure from being read as zero.
func checkKnown(needs rules.Needs, t *transcript.Transcript) error {
	var figure string
	switch used := t.Counts().Used; {
	case used.DollarsUnknown && needs.Uses(rules.OnCost...):
		figure = "the cost"
	case used.TokensUnknown && needs.Uses(rules.OnTokens...):
		figure = "the number of tokens"
	case t.Gaps.Time && needs.Uses(rules.OnTime...):
		figure = "the time"
	case t.Gaps.Edits && needs.Uses(rules.OnEdits...):
		figure = "the number of edits"
	case t.Gaps.Calls && needs.Uses(rules.OnCalls...):
		figure = "the calls"
	case t.Gaps.ExitCodes && needs.Uses(rules.OnExitCodes...):
		figure = "exit codes"
	default:
		return nil
	}
	return fmt.Errorf("it needs %s, and %w", figure, ErrUnknown)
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

func (w *commandWatch) watch(patterns []*regexp.Regexp) {
	if w.matches == nil {
		w.matches = map[string]*match{}
	}
	for _, pattern := range patterns {
		w.matches[pattern.String()] = &match{pattern: pattern}
	}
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
