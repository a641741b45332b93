package importers

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

type entry = imports.Entry

// column parses a cell and stores it in an entry.
type column struct {
	name    string
	read    func(*entry, value) error
	numeric bool // its cells help to infer the file's decimal mark
	list    bool
}

var required = []string{"task", "arm", "score"}

// knownColumns holds the documented columns, and those that `trials` and `export` write.
var knownColumns = append([]*column{
	textColumn("task", value.name, func(e *entry, v string) { e.Task = v }),
	textColumn("arm", value.name, func(e *entry, v string) { e.Arm = v }),
	textColumn("suite", value.name, func(e *entry, v string) { e.Suite = v }),
	numberColumn("score", value.score, func(e *entry, v float64) { e.Score = &v }),
	numberColumn("attempt", value.count, func(e *entry, v int) { e.Attempt, e.Unpaired = v, false }),
	numberColumn("passed", value.boolean, func(e *entry, v bool) { e.Passed = &v }),
	textColumn("outcome", value.outcome, func(e *entry, v transcript.Outcome) { e.Outcome = v }),
	textColumn("cause", value.unescaped, func(e *entry, v string) { e.Cause = v }),
	numberColumn("tickets_passed", value.count, func(e *entry, v int) { e.TicketsPassed = v }),
	numberColumn("tickets_total", value.count, func(e *entry, v int) { e.TicketsTotal = v }),
	listColumn("rules_fired", value.items, func(e *entry, v []string) { e.RulesFired = v }),
	listColumn("flags", value.items, func(e *entry, v []string) { e.Flags = v }),
	listColumn("delivered", value.items, func(e *entry, v []string) { e.Delivered = v }),
	numberColumn("files_changed", value.count, func(e *entry, v int) { diffOf(e).Files = v }),
	numberColumn("lines_added", value.count, func(e *entry, v int) { diffOf(e).Added = v }),
	numberColumn("lines_removed", value.count, func(e *entry, v int) { diffOf(e).Removed = v }),
	textColumn("diff_digest", value.name, func(e *entry, v string) { diffOf(e).Digest = v }),
	numberColumn("scripted", value.boolean, func(e *entry, v bool) { e.Scripted = v }),
	numberColumn("is_control", value.boolean, func(e *entry, v bool) { e.Control = v }),
	numberColumn("unpaired", value.boolean, func(e *entry, v bool) { e.Unpaired = e.Unpaired || v }),
	numberColumn("failed_ticket", value.count, func(e *entry, v int) { e.FailedTicket = v }),
	numberColumn("broke_earlier", value.boolean, func(e *entry, v bool) { e.BrokeEarlier = v }),
}, lists.Map(transcript.Stored, measureColumn)...)

func measureColumn(m *transcript.Measure) *column {
	set := func(e *entry, v float64) { m.Set(&e.Measures, v) }
	switch m.Unit {
	case transcript.UnitCountsByName:
		return listColumn(m.Key(), value.counts, func(e *entry, v map[string]int) { m.SetCounts(&e.Measures, v) })
	case transcript.UnitCount:
		return numberColumn(m.Key(), value.count, func(e *entry, v int) { set(e, float64(v)) })
	case transcript.UnitBool:
		return numberColumn(m.Key(), value.zeroOrOne, set)
	case transcript.UnitShare:
		return numberColumn(m.Key(), value.fraction, set)
	case transcript.UnitDollars:
		return numberColumn(m.Key(), value.dollars, set)
	}
	return numberColumn(m.Key(), value.amount, set)
}

func diffOf(e *entry) *flags.Diff {
	if e.Diff == nil {
		e.Diff = new(flags.Diff)
	}
	return e.Diff
}

func textColumn[T any](name string, parse func(value) (T, error), set func(*entry, T)) *column {
	return &column{name: name, read: func(e *entry, v value) error {
		parsed, err := parse(v)
		if errors.Is(err, errAbsent) {
			return nil
		}
		set(e, parsed)
		return err
	}}
}

// numberColumn is a numeric or boolean column, in which N/A and the like mean unknown.
func numberColumn[T any](name string, parse func(value) (T, error), set func(*entry, T)) *column {
	c := textColumn(name, func(v value) (parsed T, err error) {
		if v.absent() {
			return parsed, errAbsent
		}
		return parse(v)
	}, set)
	c.numeric = true
	return c
}

func listColumn[T any](name string, parse func(value) (T, error), set func(*entry, T)) *column {
	c := textColumn(name, parse, set)
	c.list = true
	return c
}

var byHeading = lists.GroupBy(knownColumns, func(c *column) string { return headingKey(c.name) })

// columnNamed ignores case and punctuation, so "Cost (USD)" is cost_usd. It returns nil for an unknown column.
func columnNamed(heading string) *column {
	if found := byHeading[headingKey(heading)]; found != nil {
		return found[0]
	}
	return nil
}

func headingKey(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}

func missingFrom(columns []*column) []string {
	return lists.Filter(required, func(name string) bool { return !slices.Contains(columns, columnNamed(name)) })
}
