package importers

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

type entry = notebook.Entry

// column knows how to put a cell into an entry.
type column struct {
	name    string
	read    func(*entry, value) error
	numeric bool // its cells show how the file writes numbers
	list    bool
}

var required = []string{"task", "arm", "score"}

// known holds the documented columns, and those that `trials` and `export` write.
var known = []*column{
	words("task", value.name, func(e *entry, v string) { e.Task = v }),
	words("arm", value.name, func(e *entry, v string) { e.Arm = v }),
	words("suite", value.name, func(e *entry, v string) { e.Suite = v }),
	figure("score", value.score, func(e *entry, v float64) { e.Score = &v }),
	figure("attempt", value.count, func(e *entry, v int) { e.Attempt, e.Unpaired = v, false }),
	figure("passed", value.truth, func(e *entry, v bool) { e.Passed = &v }),
	figure("cost_usd", value.dollars, func(e *entry, v float64) { e.Cost = &v }),
	figure("seconds", value.amount, func(e *entry, v float64) { e.Seconds = &v }),
	words("outcome", value.outcome, func(e *entry, v transcript.Outcome) { e.Outcome = v }),
	words("cause", value.prose, func(e *entry, v string) { e.Cause = v }),
	figure("tickets_passed", value.count, func(e *entry, v int) { e.TicketsPassed = v }),
	figure("tickets_total", value.count, func(e *entry, v int) { e.TicketsTotal = v }),
	figure("turns", value.count, func(e *entry, v int) { e.Turns = &v }),
	figure("calls", value.count, func(e *entry, v int) { e.Calls = &v }),
	figure("edits", value.count, func(e *entry, v int) { e.Edits = &v }),
	figure("duplicate_rate", value.fraction, func(e *entry, v float64) { e.DuplicateRate = &v }),
	figure("input_tokens", value.count, func(e *entry, v int) { e.InputTokens = &v }),
	figure("output_tokens", value.count, func(e *entry, v int) { e.OutputTokens = &v }),
	figure("max_repeat", value.count, func(e *entry, v int) { e.MaxRepeat = &v }),
	figure("repeat_streak", value.count, func(e *entry, v int) { e.RepeatStreak = &v }),
	figure("idle_repeats", value.count, func(e *entry, v int) { e.IdleRepeats = &v }),
	figure("files_read_before_edit", value.count, func(e *entry, v int) { e.FilesReadBeforeEdit = &v }),
	figure("first_edit_call", value.count, func(e *entry, v int) { e.FirstEditCall = &v }),
	figure("stopped_by_itself", value.truth, func(e *entry, v bool) { e.StoppedByItself = &v }),
	list("rules_fired", value.items, func(e *entry, v []string) { e.RulesFired = v }),
	list("flags", value.items, func(e *entry, v []string) { e.Flags = v }),
	list("delivered", value.items, func(e *entry, v []string) { e.Delivered = v }),
	list("calls_per_tool", value.counts, func(e *entry, v map[string]int) { e.CallsPerTool = v }),
	figure("files_changed", value.count, func(e *entry, v int) { diffOf(e).Files = v }),
	figure("lines_added", value.count, func(e *entry, v int) { diffOf(e).Added = v }),
	figure("lines_removed", value.count, func(e *entry, v int) { diffOf(e).Removed = v }),
	words("diff_digest", value.name, func(e *entry, v string) { diffOf(e).Digest = v }),
	figure("format_faults", value.count, func(e *entry, v int) { e.FormatFaults = v }),
	figure("lost_requests", value.count, func(e *entry, v int) { e.LostRequests = v }),
	figure("scripted", value.truth, func(e *entry, v bool) { e.Scripted = v }),
	figure("is_control", value.truth, func(e *entry, v bool) { e.Control = v }),
	figure("unpaired", value.truth, func(e *entry, v bool) { e.Unpaired = e.Unpaired || v }),
	figure("failed_ticket", value.count, func(e *entry, v int) { e.FailedTicket = v }),
	figure("broke_earlier", value.truth, func(e *entry, v bool) { e.BrokeEarlier = v }),
	figure("cache_read_tokens", value.count, func(e *entry, v int) { e.CacheReadTokens = v }),
	figure("cache_write_tokens", value.count, func(e *entry, v int) { e.CacheWriteTokens = v }),
	figure("context_trims", value.count, func(e *entry, v int) { e.ContextTrims = v }),
	list("faults_recovered", value.faults, func(e *entry, v transcript.Faults) { e.FaultsRecovered = v }),
	list("faults_corrected", value.faults, func(e *entry, v transcript.Faults) { e.FaultsCorrected = v }),
	figure("discarded_usd", value.dollars, func(e *entry, v float64) { e.Discarded.Cost = v }),
	figure("discarded_input_tokens", value.count, func(e *entry, v int) { e.Discarded.InputTokens = v }),
	figure("discarded_output_tokens", value.count, func(e *entry, v int) { e.Discarded.OutputTokens = v }),
}

func diffOf(e *entry) *flags.Diff {
	if e.Diff == nil {
		e.Diff = new(flags.Diff)
	}
	return e.Diff
}

func words[T any](name string, parse func(value) (T, error), set func(*entry, T)) *column {
	return &column{name: name, read: func(e *entry, v value) error {
		parsed, err := parse(v)
		if errors.Is(err, errAbsent) {
			return nil
		}
		set(e, parsed)
		return err
	}}
}

// figure is a column in which N/A and the like mean unknown.
func figure[T any](name string, parse func(value) (T, error), set func(*entry, T)) *column {
	c := words(name, func(v value) (parsed T, err error) {
		if v.absent() {
			return parsed, errAbsent
		}
		return parse(v)
	}, set)
	c.numeric = true
	return c
}

func list[T any](name string, parse func(value) (T, error), set func(*entry, T)) *column {
	c := words(name, parse, set)
	c.list = true
	return c
}

var byHeading = lists.GroupBy(known, func(c *column) string { return squeezed(c.name) })

// columnNamed takes "Cost (USD)" for cost_usd. It gives nil for an unknown column.
func columnNamed(heading string) *column {
	if found := byHeading[squeezed(heading)]; found != nil {
		return found[0]
	}
	return nil
}

func squeezed(text string) string {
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
