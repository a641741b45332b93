package tryrule

import (
	"fmt"
	"io"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
)

// Write writes the result. As CSV it has one row per trial in which the condition held.
func (r *Result) Write(w io.Writer, format view.Format) error {
	return view.Write(w, format, r, r.document, record, r.Firings)
}

func (r *Result) document() view.Document {
	tried := view.Plural(r.Trials, "scored trial")
	if r.Unscored > 0 {
		tried = fmt.Sprintf("%s (%d with no score)", view.Plural(r.Trials, "trial"), r.Unscored)
	}
	s := view.Section{Table: view.Tabulate(columns, r.Firings), Sentences: []string{
		fmt.Sprintf("`%s` would have fired in %d of %s.", r.When, r.Fired, tried),
	}}
	if r.Trials == 0 {
		s.Sentences = []string{fmt.Sprintf("`%s` could not be tried on any trial.", r.When)}
	}
	if r.Fired > 0 {
		harm := ""
		if r.Passes > 0 {
			harm = fmt.Sprintf("cut short %d of the %d that scored above 0, and ", r.CutShort, r.Passes)
		}
		s.Sentences = append(s.Sentences, fmt.Sprintf(
			"As a stop it would have %ssaved %s, %s of agent time and %s.",
			harm, view.Plural(r.Turns, "turn"), view.Shown(r.Seconds, view.Duration, "an unknown amount"),
			view.Shown(r.Cost, func(x float64) string { return view.Dollars(&x) }, "an unknown cost")))
		s.Notes = append(s.Notes, "Savings are the rest of each ticket in which it fired. A stop keeps a pass that loses no edit.",
			"Only a run can show how a model answers a message.")
	}
	if r.Unknown > 0 {
		s.Notes = append(s.Notes, "Left out, for want of a transcript or of a figure that the condition needs: "+view.Plural(r.Unknown, "trial")+".")
	}
	if r.lacking != nil {
		s.Notes = append(s.Notes, "About the condition: "+r.lacking.Error()+".")
	}
	if r.Scripted {
		s.Notes = append(s.Notes, view.ScriptedNote)
	}
	return view.Document{Sections: []view.Section{s}}
}

var columns = []view.Field[Firing]{
	view.ID("Trial", func(f Firing) string { return f.Trial }),
	view.Figure("Score", func(f Firing) string { return view.Shown(f.Score, view.Score, "-") }),
	view.Figure("Ticket", func(f Firing) string { return strconv.Itoa(f.Ticket) }),
	view.Figure("Turn", func(f Firing) string { return strconv.Itoa(f.Turn) }),
	view.Figure("Turns saved", func(f Firing) string { return strconv.Itoa(f.Turns) }),
	view.Figure("Time", func(f Firing) string { return view.Shown(f.Seconds, view.Duration, "unknown") }),
	view.Figure("Cost", func(f Firing) string { return view.Dollars(f.Cost) }),
	view.Figure("Edits lost", func(f Firing) string { return view.Shown(f.EditsLost, strconv.Itoa, "unknown") }),
}

var record = []view.Field[Firing]{
	view.ID("trial", func(f Firing) string { return f.Trial }),
	view.Figure("score", func(f Firing) string { return view.Optional(f.Score) }),
	view.Figure("ticket", func(f Firing) string { return strconv.Itoa(f.Ticket) }),
	view.Figure("turn", func(f Firing) string { return strconv.Itoa(f.Turn) }),
	view.Figure("turns_saved", func(f Firing) string { return strconv.Itoa(f.Turns) }),
	view.Figure("seconds_saved", func(f Firing) string { return view.Optional(f.Seconds) }),
	view.Figure("cost_usd_saved", func(f Firing) string { return view.Optional(f.Cost) }),
	view.Figure("edits_lost", func(f Firing) string { return view.Shown(f.EditsLost, strconv.Itoa, "") }),
	view.Text("cut_short", func(f Firing) string { return strconv.FormatBool(f.CutShort) }),
}
