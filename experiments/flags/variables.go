package flags

import (
	"regexp"
	"slices"

	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// search provides the variables and functions of one condition, and keeps the evidence that they find.
type search struct {
	Work
	condition *condition
	evidence  Flag
}

// variables gives all that a condition can see of the ticket, and the names among them that are not on record.
func (s *search) variables() (values map[string]any, unknown map[string]bool) {
	values, unknown = map[string]any{}, map[string]bool{}
	set := func(name string, value any, known bool) { values[name], unknown[name] = value, !known }
	setFunction := func(name string, find finder, known bool) { set(name, s.function(name, find), known) }

	for _, m := range transcript.Table {
		value, known := m.Variable(s.Transcript)
		set(m.Name, value, known)
	}
	set("repeat_streak", values["longest_streak"], !unknown["longest_streak"]) // its older name
	set("cost", values["cost_usd"], !unknown["cost_usd"])
	set("tokens", values["input_tokens"].(int)+values["output_tokens"].(int), !unknown["input_tokens"])
	set("ticket", s.Ticket, true)
	set("outcome", string(s.Transcript.Outcome), true)
	set("rules_fired", s.Transcript.RulesFired(), true)
	setFunction("ran", s.inTurns(commandsRun), true)
	setFunction("said", s.inTurns(func(turn transcript.Turn) []string { return []string{turn.Text} }), true)

	passed, failed := true, []string(nil)
	for _, check := range s.Checks {
		if !check.Passed {
			passed, failed = passed && !check.Required, append(failed, check.Name)
		}
	}
	set("passed", passed, s.Checks != nil)
	set("failed_checks", failed, s.Checks != nil)

	diff := DiffOf(s.Changes)
	set("files_changed", diff.Files, s.DiffKnown)
	set("lines_added", diff.Added, s.DiffKnown)
	set("lines_removed", diff.Removed, s.DiffKnown)
	setFunction("added", s.inLines(added), s.DiffKnown)
	setFunction("removed", s.inLines(removed), s.DiffKnown)
	setFunction("changed", s.inFiles("changed", func(Change) bool { return true }), s.DiffKnown)
	setFunction("created", s.inFiles("created", func(c Change) bool { return c.Created }), s.DiffKnown)
	setFunction("deleted", s.inFiles("deleted", func(c Change) bool { return c.Deleted }), s.DiffKnown)
	return values, unknown
}

// variableTypes has a value of each variable, for the compiler to take its type from.
var variableTypes, _ = (&search{Work: Work{Transcript: new(transcript.Transcript)}}).variables()

// finder returns the first match of its argument.
type finder func(argument string) (Flag, bool)

// function keeps the latest match as the evidence, since && and || stop at the operand that decides.
func (s *search) function(name string, find finder) func(string) bool {
	return func(argument string) bool {
		evidence, found := find(argument)
		if found && !s.condition.negated[literalCall{name, argument}] {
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
