package report

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// WriteTrials writes one row per trial, by task, arm and attempt.
func WriteTrials(w io.Writer, results notebook.Results, format render.Format) error {
	rows := checkAndSort(slices.Clone(results.Trials))
	return render.Write(w, format, rows, func() render.Document { return trialsDocument(rows, results.Plan.Experiment.Design, format) }, trialFields(trialHeader, nil, rows), rows)
}

// TrialsDocument is the table of WriteTrials, with every column.
func TrialsDocument(results notebook.Results) render.Document {
	return trialsDocument(checkAndSort(slices.Clone(results.Trials)), results.Plan.Experiment.Design, render.Markdown)
}

func trialsDocument(trials []*notebook.Trial, design experiments.Design, format render.Format) render.Document {
	markPasses(trials, design)
	counts := count(trials)
	s := render.Section{Table: render.Tabulate(trialColumns, trials), Notes: []string{
		fmt.Sprintf("%s: %d passed, %d partial, %d failed, %d invalid (no score, and in no mean).",
			render.Plural(counts.Trials, "trial"), counts.Passed, counts.Partial, counts.Failed, counts.Invalid),
	}}
	if format == render.Terminal {
		var hidden []string
		if s.Table, hidden = s.Table.Shed("Turns", "Tickets", "Time", "Cost"); len(hidden) > 0 {
			s.Notes = append(s.Notes, "No room for: "+strings.ToLower(strings.Join(hidden, ", "))+". --format csv has every column.")
		}
	}
	if anyScripted(trials) {
		s.Notes = append(s.Notes, render.ScriptedNote)
	}
	return render.Document{Sections: []render.Section{s}}
}

var trialColumns = slices.Concat([]render.Field[*notebook.Trial]{
	render.TrialID("Trial", func(t *notebook.Trial) string { return t.ID }),
	render.Text("Outcome", func(t *notebook.Trial) string {
		if t.Cause != "" {
			return render.Words(t.Outcome) + ": " + render.Brief(t.Cause)
		}
		return render.Words(t.Outcome)
	}),
	render.Text("Changes", func(t *notebook.Trial) string { return strings.Join(t.Changes, ", ") }),
	render.Figure("Score", func(t *notebook.Trial) string { return render.Shown(t.Score, render.Score, "-") }),
	render.Figure("Tickets", func(t *notebook.Trial) string {
		if t.TicketsTotal == 0 {
			return ""
		}
		return render.OutOf(t.TicketsPassed, t.TicketsTotal)
	}),
	render.Figure("Turns", func(t *notebook.Trial) string { return render.Shown(t.Turns, strconv.Itoa, "unknown") }),
}, measureColumns(), []render.Field[*notebook.Trial]{
	render.Figure("Cost", func(t *notebook.Trial) string { return render.Dollars(t.Cost) }),
	render.Figure("Time", func(t *notebook.Trial) string { return render.Shown(t.Seconds, render.Duration, "unknown") }),
	render.Text("Rules and flags", func(t *notebook.Trial) string {
		return strings.Join(append(lists.Map(t.RulesFired, transcript.RuleChange), t.Flags...), ", ")
	}),
})

func measureColumns() (columns []render.Field[*notebook.Trial]) {
	for _, m := range transcript.Stored {
		if m.ShortTitle != "" {
			columns = append(columns, render.Figure(m.ShortTitle, func(t *notebook.Trial) string { return MeasureText(m, &t.Measures) }))
		}
	}
	return columns
}

// MeasureText formats one trial's or ticket's value of a measure for people. It is empty if that is unknown.
func MeasureText(m *transcript.Measure, all *transcript.Measures) string {
	if value, known := m.Of(all); known && m.Unit != transcript.UnitCount && m.Unit != transcript.UnitBool {
		return meanFormats[m.Unit](value)
	}
	return measureCell(m, all)
}
