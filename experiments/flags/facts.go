package flags

import (
	"regexp"
	"slices"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// facts is what a user's condition can see of a ticket.
type facts struct {
	Ticket  int    `expr:"ticket"`
	Outcome string `expr:"outcome"`
	Passed  bool   `expr:"passed"`

	Turns               int     `expr:"turns"`
	Calls               int     `expr:"calls"`
	Edits               int     `expr:"edits"`
	DuplicateRate       float64 `expr:"duplicate_rate"`
	MaxRepeat           int     `expr:"max_repeat"`
	RepeatStreak        int     `expr:"repeat_streak"`
	IdleRepeats         int     `expr:"idle_repeats"`
	FilesReadBeforeEdit int     `expr:"files_read_before_edit"`
	FirstEditCall       int     `expr:"first_edit_call"`
	StoppedByItself     bool    `expr:"stopped_by_itself"`
	FormatFaults        int     `expr:"format_faults"`
	Tokens              int     `expr:"tokens"`
	Cost                float64 `expr:"cost"`
	Seconds             float64 `expr:"seconds"`

	CallsPerTool map[string]int `expr:"calls_per_tool"`
	RulesFired   []string       `expr:"rules_fired"`
	FailedChecks []string       `expr:"failed_checks"`

	FilesChanged int `expr:"files_changed"`
	LinesAdded   int `expr:"lines_added"`
	LinesRemoved int `expr:"lines_removed"`

	Ran     func(pattern string) bool `expr:"ran"`
	Said    func(pattern string) bool `expr:"said"`
	Added   func(pattern string) bool `expr:"added"`
	Removed func(pattern string) bool `expr:"removed"`
	Changed func(glob string) bool    `expr:"changed"`
	Created func(glob string) bool    `expr:"created"`
	Deleted func(glob string) bool    `expr:"deleted"`
}

// search answers one condition's questions about a ticket, and keeps what it found.
type search struct {
	Work
	condition *condition
	unknown   []string // the facts that are not on record
	evidence  Flag
}

func (s *search) facts() facts {
	m, diff := s.Transcript.Measures(), DiffOf(s.Changes)
	f := facts{
		Ticket: s.Ticket, Outcome: string(s.Transcript.Outcome), Passed: true,

		Turns:               value(s, "turns", m.Turns),
		Calls:               value(s, "calls", m.Calls),
		Edits:               value(s, "edits", m.Edits),
		DuplicateRate:       value(s, "duplicate_rate", m.DuplicateRate),
		MaxRepeat:           value(s, "max_repeat", m.MaxRepeat),
		RepeatStreak:        value(s, "repeat_streak", m.RepeatStreak),
		IdleRepeats:         value(s, "idle_repeats", m.IdleRepeats),
		FilesReadBeforeEdit: value(s, "files_read_before_edit", m.FilesReadBeforeEdit),
		FirstEditCall:       value(s, "first_edit_call", m.FirstEditCall),
		StoppedByItself:     value(s, "stopped_by_itself", m.StoppedByItself),
		Tokens:              value(s, "tokens", m.InputTokens) + value(s, "tokens", m.OutputTokens),
		Cost:                value(s, "cost", m.Cost),
		Seconds:             value(s, "seconds", m.Seconds),

		FormatFaults: m.FormatFaults, CallsPerTool: m.CallsPerTool, RulesFired: s.Transcript.RulesFired(),
		FilesChanged: diff.Files, LinesAdded: diff.Added, LinesRemoved: diff.Removed,

		Ran:     s.function("ran", s.inTurns(commandsRun)),
		Said:    s.function("said", s.inTurns(func(turn transcript.Turn) []string { return []string{turn.Text} })),
		Added:   s.function("added", s.inLines(added)),
		Removed: s.function("removed", s.inLines(removed)),
		Changed: s.function("changed", s.inFiles("changed", func(Change) bool { return true })),
		Created: s.function("created", s.inFiles("created", func(c Change) bool { return c.Created })),
		Deleted: s.function("deleted", s.inFiles("deleted", func(c Change) bool { return c.Deleted })),
	}
	for _, check := range s.Checks {
		if !check.Passed {
			f.Passed, f.FailedChecks = f.Passed && !check.Required, append(f.FailedChecks, check.Name)
		}
	}
	if s.Checks == nil {
		s.unknown = append(s.unknown, "passed", "failed_checks")
	}
	if !s.DiffKnown {
		s.unknown = append(s.unknown, "files_changed", "lines_added", "lines_removed", "added", "removed", "changed", "created", "deleted")
	}
	return f
}

func value[T any](s *search, name string, measure *T) (known T) {
	if measure == nil {
		s.unknown = append(s.unknown, name)
		return known
	}
	return *measure
}

// finder looks for the first place that shows its argument.
type finder func(argument string) (Flag, bool)

// function keeps the latest find as the evidence, since && and || stop at the part that decides.
func (s *search) function(name string, find finder) func(string) bool {
	return func(argument string) bool {
		evidence, found := find(argument)
		if found && !s.condition.negated[use{name, argument}] {
			s.evidence = evidence
		}
		return found
	}
}

func (s *search) pattern(text string) *regexp.Regexp { return s.condition.patterns[text] }

func commandsRun(turn transcript.Turn) (commands []string) {
	for _, call := range turn.Calls {
		if command := call.Command(); command != "" && call.Ran() {
			commands = append(commands, command)
		}
	}
	return commands
}

func (s *search) inTurns(textsOf func(transcript.Turn) []string) finder {
	return func(pattern string) (Flag, bool) {
		for i, turn := range s.Transcript.Turns {
			texts := textsOf(turn)
			if at := slices.IndexFunc(texts, s.pattern(pattern).MatchString); at >= 0 {
				return Flag{Turn: i + 1, Detail: excerpt(texts[at])}, true
			}
		}
		return Flag{}, false
	}
}

func (s *search) inLines(mark side) finder {
	return func(pattern string) (Flag, bool) {
		for _, change := range s.Changes {
			for line := range change.lines(mark) {
				if s.pattern(pattern).MatchString(line) {
					return Flag{Path: change.Path, Detail: excerpt(line)}, true
				}
			}
		}
		return Flag{}, false
	}
}

func (s *search) inFiles(detail string, counts func(Change) bool) finder {
	return func(glob string) (Flag, bool) {
		for _, change := range s.Changes {
			if counts(change) && matches(glob, change.Path) {
				return Flag{Path: change.Path, Detail: detail}, true
			}
		}
		return Flag{}, false
	}
}
