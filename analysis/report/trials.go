package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// WriteTrials writes one row per trial, by task, arm and attempt.
func WriteTrials(w io.Writer, results notebook.Results, format view.Format) error {
	rows := tidy(slices.Clone(results.Trials))
	return view.Write(w, format, rows, func() view.Document { return trialsDocument(rows, results.Plan.Experiment.Design, format) }, trialRecord, rows)
}

// TrialsDocument is the table of WriteTrials, with every column.
func TrialsDocument(results notebook.Results) view.Document {
	return trialsDocument(tidy(slices.Clone(results.Trials)), results.Plan.Experiment.Design, view.Markdown)
}

func trialsDocument(trials []*notebook.Trial, design experiments.Design, format view.Format) view.Document {
	markPasses(trials, design)
	tally := count(trials)
	s := view.Section{Table: view.Tabulate(trialColumns, trials), Notes: []string{
		fmt.Sprintf("%s: %d passed, %d partial, %d failed, %d invalid (no score, and in no mean).",
			view.Plural(tally.Trials, "trial"), tally.Passed, tally.Partial, tally.Failed, tally.Invalid),
	}}
	if format == view.Terminal {
		var hidden []string
		if s.Table, hidden = s.Table.Shed("Turns", "Tickets", "Time", "Cost"); len(hidden) > 0 {
			s.Notes = append(s.Notes, "No room for: "+strings.ToLower(strings.Join(hidden, ", "))+". --format csv has every column.")
		}
	}
	if anyScripted(trials) {
		s.Notes = append(s.Notes, view.ScriptedNote)
	}
	return view.Document{Sections: []view.Section{s}}
}

var trialColumns = []view.Field[*notebook.Trial]{
	view.ID("Trial", func(t *notebook.Trial) string { return t.ID }),
	view.Text("Outcome", func(t *notebook.Trial) string {
		if t.Cause != "" {
			return view.Words(t.Outcome) + ": " + view.Brief(t.Cause)
		}
		return view.Words(t.Outcome)
	}),
	view.Figure("Score", func(t *notebook.Trial) string { return view.Shown(t.Score, view.Score, "-") }),
	view.Figure("Tickets", func(t *notebook.Trial) string {
		if t.TicketsTotal == 0 {
			return ""
		}
		return view.OutOf(t.TicketsPassed, t.TicketsTotal)
	}),
	view.Figure("Turns", func(t *notebook.Trial) string { return view.Shown(t.Turns, strconv.Itoa, "unknown") }),
	view.Figure("Calls", func(t *notebook.Trial) string { return view.Shown(t.Calls, strconv.Itoa, "") }),
	view.Figure("Edits", func(t *notebook.Trial) string { return view.Shown(t.Edits, strconv.Itoa, "") }),
	view.Figure("Dupes", func(t *notebook.Trial) string { return view.Shown(t.DuplicateRate, view.Percent, "") }),
	view.Figure("Cost", func(t *notebook.Trial) string { return view.Dollars(t.Cost) }),
	view.Figure("Time", func(t *notebook.Trial) string { return view.Shown(t.Seconds, view.Duration, "unknown") }),
	view.Text("Rules and flags", func(t *notebook.Trial) string {
		return strings.Join(append(lists.Map(t.RulesFired, transcript.RuleChange), t.Flags...), ", ")
	}),
}

var trialRecord = []view.Field[*notebook.Trial]{
	view.ID("id", func(t *notebook.Trial) string { return t.ID }),
	view.Text("task", func(t *notebook.Trial) string { return t.Task }),
	view.Text("arm", func(t *notebook.Trial) string { return t.Arm }),
	view.Figure("attempt", func(t *notebook.Trial) string { return strconv.Itoa(t.Attempt) }),
	view.Text("outcome", func(t *notebook.Trial) string { return string(t.Outcome) }),
	view.Figure("score", func(t *notebook.Trial) string { return view.Optional(t.Score) }),
	view.Figure("tickets_passed", func(t *notebook.Trial) string { return strconv.Itoa(t.TicketsPassed) }),
	view.Figure("tickets_total", func(t *notebook.Trial) string { return strconv.Itoa(t.TicketsTotal) }),
	view.Figure("turns", func(t *notebook.Trial) string { return view.Shown(t.Turns, strconv.Itoa, "") }),
	view.Figure("calls", func(t *notebook.Trial) string { return view.Shown(t.Calls, strconv.Itoa, "") }),
	view.Figure("edits", func(t *notebook.Trial) string { return view.Shown(t.Edits, strconv.Itoa, "") }),
	view.Figure("duplicate_rate", func(t *notebook.Trial) string { return view.Optional(t.DuplicateRate) }),
	view.Figure("input_tokens", func(t *notebook.Trial) string { return view.Shown(t.InputTokens, strconv.Itoa, "") }),
	view.Figure("output_tokens", func(t *notebook.Trial) string { return view.Shown(t.OutputTokens, strconv.Itoa, "") }),
	view.Figure("cost_usd", func(t *notebook.Trial) string { return view.Optional(t.Cost) }),
	view.Figure("seconds", func(t *notebook.Trial) string { return view.Optional(t.Seconds) }),
	view.Figure("max_repeat", func(t *notebook.Trial) string { return view.Shown(t.MaxRepeat, strconv.Itoa, "") }),
	view.Figure("repeat_streak", func(t *notebook.Trial) string { return view.Shown(t.RepeatStreak, strconv.Itoa, "") }),
	view.Figure("idle_repeats", func(t *notebook.Trial) string { return view.Shown(t.IdleRepeats, strconv.Itoa, "") }),
	view.Figure("files_read_before_edit", func(t *notebook.Trial) string { return view.Shown(t.FilesReadBeforeEdit, strconv.Itoa, "") }),
	view.Figure("first_edit_call", func(t *notebook.Trial) string { return view.Shown(t.FirstEditCall, strconv.Itoa, "") }),
	view.Text("stopped_by_itself", func(t *notebook.Trial) string { return view.Shown(t.StoppedByItself, strconv.FormatBool, "") }),
	view.Text("rules_fired", func(t *notebook.Trial) string { return strings.Join(t.RulesFired, ";") }),
	view.Text("flags", func(t *notebook.Trial) string { return strings.Join(t.Flags, ";") }),
	view.Text("delivered", func(t *notebook.Trial) string { return strings.Join(t.Delivered, ";") }),
	view.Figure("files_changed", ofDiff(func(d flags.Diff) string { return strconv.Itoa(d.Files) })),
	view.Figure("lines_added", ofDiff(func(d flags.Diff) string { return strconv.Itoa(d.Added) })),
	view.Figure("lines_removed", ofDiff(func(d flags.Diff) string { return strconv.Itoa(d.Removed) })),
	view.Text("diff_digest", ofDiff(func(d flags.Diff) string { return d.Digest })),
	view.Text("calls_per_tool", func(t *notebook.Trial) string { return countsText(t.CallsPerTool) }),
	view.Figure("format_faults", func(t *notebook.Trial) string { return strconv.Itoa(t.FormatFaults) }),
	view.Figure("lost_requests", func(t *notebook.Trial) string { return strconv.Itoa(t.LostRequests) }),
	view.Text("scripted", func(t *notebook.Trial) string { return strconv.FormatBool(t.Scripted) }),
	view.Text("cause", func(t *notebook.Trial) string { return t.Cause }),
}

func countsText[Name ~string](counts map[Name]int) string {
	return strings.Join(lists.Map(slices.Sorted(maps.Keys(counts)), func(name Name) string {
		return string(name) + "=" + strconv.Itoa(counts[name])
	}), ";")
}

func ofDiff(read func(flags.Diff) string) func(*notebook.Trial) string {
	return func(t *notebook.Trial) string { return view.Shown(t.Diff, read, "") }
}
