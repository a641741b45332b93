package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// WriteTrials writes one row per trial, by task, arm and attempt.
func WriteTrials(w io.Writer, trials []notebook.Trial, format Format) error {
	rows := tidy(trials)
	switch format {
	case JSON:
		return writeJSON(w, rows)
	case CSV:
		return writeCSV(w, trialRecord, rows)
	}
	return trialsDocument(rows, format).Write(w, format)
}

func trialsDocument(trials []*notebook.Trial, format Format) Document {
	tally := count(trials)
	s := Section{Table: tabulate(trialColumns, trials), Notes: []string{
		fmt.Sprintf("%s: %d passed, %d partial, %d failed, %d invalid (no score, and in no mean).",
			plural(tally.Trials, "trial"), tally.Passed, tally.Partial, tally.Failed, tally.Invalid),
	}}
	if format == Terminal {
		var hidden []string
		if s.Table, hidden = s.Table.shed("Turns", "Tickets", "Time", "Cost"); len(hidden) > 0 {
			s.Notes = append(s.Notes, "No room for: "+strings.ToLower(strings.Join(hidden, ", "))+". --format csv has every column.")
		}
	}
	if anyScripted(trials) {
		s.Notes = append(s.Notes, scriptedNote)
	}
	return Document{Sections: []Section{s}}
}

var trialColumns = []field[*notebook.Trial]{
	{"Trial", ID, func(t *notebook.Trial) string { return t.ID }},
	{"Outcome", Text, func(t *notebook.Trial) string {
		if t.Cause != "" {
			return words(t.Outcome) + ": " + brief(t.Cause)
		}
		return words(t.Outcome)
	}},
	{"Score", Figure, func(t *notebook.Trial) string { return shown(t.Score, score, "-") }},
	{"Tickets", Figure, func(t *notebook.Trial) string { return outOf(t.TicketsPassed, t.TicketsTotal) }},
	{"Turns", Figure, func(t *notebook.Trial) string { return shown(t.Turns, strconv.Itoa, "unknown") }},
	{"Calls", Figure, func(t *notebook.Trial) string { return shown(t.Calls, strconv.Itoa, "") }},
	{"Edits", Figure, func(t *notebook.Trial) string { return shown(t.Edits, strconv.Itoa, "") }},
	{"Dupes", Figure, func(t *notebook.Trial) string { return shown(t.DuplicateRate, percent, "") }},
	{"Cost", Figure, func(t *notebook.Trial) string { return dollars(t.Cost) }},
	{"Time", Figure, func(t *notebook.Trial) string { return shown(t.Seconds, duration, "unknown") }},
	{"Rules and flags", Text, func(t *notebook.Trial) string {
		return strings.Join(append(each(t.RulesFired, transcript.RuleChange), t.Flags...), ", ")
	}},
}

var trialRecord = []field[*notebook.Trial]{
	{"id", ID, func(t *notebook.Trial) string { return t.ID }},
	{"task", Text, func(t *notebook.Trial) string { return t.Task }},
	{"arm", Text, func(t *notebook.Trial) string { return t.Arm }},
	{"attempt", Figure, func(t *notebook.Trial) string { return strconv.Itoa(t.Attempt) }},
	{"outcome", Text, func(t *notebook.Trial) string { return string(t.Outcome) }},
	{"score", Figure, func(t *notebook.Trial) string { return optional(t.Score) }},
	{"tickets_passed", Figure, func(t *notebook.Trial) string { return strconv.Itoa(t.TicketsPassed) }},
	{"tickets_total", Figure, func(t *notebook.Trial) string { return strconv.Itoa(t.TicketsTotal) }},
	{"turns", Figure, func(t *notebook.Trial) string { return shown(t.Turns, strconv.Itoa, "") }},
	{"calls", Figure, func(t *notebook.Trial) string { return shown(t.Calls, strconv.Itoa, "") }},
	{"edits", Figure, func(t *notebook.Trial) string { return shown(t.Edits, strconv.Itoa, "") }},
	{"duplicate_rate", Figure, func(t *notebook.Trial) string { return optional(t.DuplicateRate) }},
	{"input_tokens", Figure, func(t *notebook.Trial) string { return shown(t.InputTokens, strconv.Itoa, "") }},
	{"output_tokens", Figure, func(t *notebook.Trial) string { return shown(t.OutputTokens, strconv.Itoa, "") }},
	{"cost_usd", Figure, func(t *notebook.Trial) string { return optional(t.Cost) }},
	{"seconds", Figure, func(t *notebook.Trial) string { return optional(t.Seconds) }},
	{"max_repeat", Figure, func(t *notebook.Trial) string { return shown(t.MaxRepeat, strconv.Itoa, "") }},
	{"repeat_streak", Figure, func(t *notebook.Trial) string { return shown(t.RepeatStreak, strconv.Itoa, "") }},
	{"idle_repeats", Figure, func(t *notebook.Trial) string { return shown(t.IdleRepeats, strconv.Itoa, "") }},
	{"files_read_before_edit", Figure, func(t *notebook.Trial) string { return shown(t.FilesReadBeforeEdit, strconv.Itoa, "") }},
	{"first_edit_call", Figure, func(t *notebook.Trial) string { return shown(t.FirstEditCall, strconv.Itoa, "") }},
	{"stopped_by_itself", Text, func(t *notebook.Trial) string { return shown(t.StoppedByItself, strconv.FormatBool, "") }},
	{"rules_fired", Text, func(t *notebook.Trial) string { return strings.Join(t.RulesFired, ";") }},
	{"flags", Text, func(t *notebook.Trial) string { return strings.Join(t.Flags, ";") }},
	{"delivered", Text, func(t *notebook.Trial) string { return strings.Join(t.Delivered, ";") }},
	{"files_changed", Figure, ofDiff(func(d flags.Diff) string { return strconv.Itoa(d.Files) })},
	{"lines_added", Figure, ofDiff(func(d flags.Diff) string { return strconv.Itoa(d.Added) })},
	{"lines_removed", Figure, ofDiff(func(d flags.Diff) string { return strconv.Itoa(d.Removed) })},
	{"diff_digest", Text, ofDiff(func(d flags.Diff) string { return d.Digest })},
	{"calls_per_tool", Text, func(t *notebook.Trial) string {
		return strings.Join(each(slices.Sorted(maps.Keys(t.CallsPerTool)), func(tool string) string {
			return tool + "=" + strconv.Itoa(t.CallsPerTool[tool])
		}), ";")
	}},
	{"format_faults", Figure, func(t *notebook.Trial) string { return strconv.Itoa(t.FormatFaults) }},
	{"lost_requests", Figure, func(t *notebook.Trial) string { return strconv.Itoa(t.LostRequests) }},
	{"scripted", Text, func(t *notebook.Trial) string { return strconv.FormatBool(t.Scripted) }},
	{"cause", Text, func(t *notebook.Trial) string { return t.Cause }},
}

func ofDiff(read func(flags.Diff) string) func(*notebook.Trial) string {
	return func(t *notebook.Trial) string { return shown(t.Diff, read, "") }
}
