package report

import (
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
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
	return trialsDocument(rows).Write(w, format)
}

func trialsDocument(trials []*notebook.Trial) Document {
	tally := count(trials)
	s := Section{Table: tabulate(trialColumns, trials), Notes: []string{
		fmt.Sprintf("%s: %d passed, %d partial, %d failed, %d invalid (no score, and in no mean).",
			plural(tally.Trials, "trial"), tally.Passed, tally.Partial, tally.Failed, tally.Invalid),
	}}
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
	{"Tickets", Figure, func(t *notebook.Trial) string { return fmt.Sprintf("%d/%d", t.TicketsPassed, t.TicketsTotal) }},
	{"Turns", Figure, func(t *notebook.Trial) string { return shown(t.Turns, strconv.Itoa, "unknown") }},
	{"Cost", Figure, func(t *notebook.Trial) string { return dollars(t.Cost) }},
	{"Time", Figure, func(t *notebook.Trial) string { return shown(t.Seconds, duration, "unknown") }},
	{"Flags", Text, func(t *notebook.Trial) string { return strings.Join(t.Flags, ", ") }},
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
	{"scripted", Text, func(t *notebook.Trial) string { return strconv.FormatBool(t.Scripted) }},
	{"cause", Text, func(t *notebook.Trial) string { return t.Cause }},
}
