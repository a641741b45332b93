package regrade

import (
	"fmt"
	"io"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis/report"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Write writes the result. As CSV it has one row per trial that moved.
func (r Result) Write(w io.Writer, format view.Format) error {
	return view.Write(w, format, r, r.document, record, r.Moved)
}

func (r Result) document() view.Document {
	sections := []view.Section{{Sentences: r.summary()}}
	if len(r.Edits) > 0 {
		sections = append(sections, r.edits())
	}
	if len(r.Moved) > 0 {
		sections = append(sections, view.Section{Title: "Scores that moved", Table: view.Tabulate(moveColumns, r.Moved)})
	}
	return view.Document{Sections: append(sections,
		r.scoring(Fractional, "Fractional: the score, as reports use it"),
		r.scoring(RequiredPassed, "Binary: all required checks passed"),
		r.scoring(FullScore, "Binary: score 1"),
		view.Section{Notes: r.notes()},
	)}
}

func (r Result) summary() []string {
	moved := view.Plural(len(r.Moved), "trial")
	var sentences []string
	switch {
	case !r.Regraded:
		sentences = []string{fmt.Sprintf("Nothing in the grading of %s was edited, so its grades stand. --rerun runs the checks again.", r.Experiment)}
	case r.DryRun:
		sentences = []string{fmt.Sprintf("Dry run: regrading %s would move %s. No grade was stored.", r.Experiment, moved)}
	default:
		sentences = []string{fmt.Sprintf("Regraded %s: %s moved. The earlier grades are kept.", r.Experiment, moved)}
	}
	if len(r.Reopened) > 0 {
		sentences = append(sentences, fmt.Sprintf("That leaves %s with no score and with tickets still to work, so the design is unfinished. "+
			"`nightlab run` carries each on from its next ticket.", view.Plural(len(r.Reopened), "trial")))
	}
	for _, arm := range r.under(Fractional) {
		if before, after := verdict(arm.Before), verdict(arm.After); before != after {
			sentences = append(sentences, fmt.Sprintf("The verdict on %s changes from %s to %s.", arm.Name, before, after))
		}
	}
	return sentences
}

func (r Result) notes() []string {
	notes := []string{"Ranks order the means; only a verdict says whether arms differ. Choose the grading before you see which arm it favours."}
	if len(r.Reopened) > 0 {
		notes = append(notes, "Until the unfinished trials end, the new means leave them out.")
	}
	if r.Scripted {
		notes = append(notes, view.ScriptedNote)
	}
	return notes
}

func (r Result) edits() view.Section {
	type line struct{ task, change string }
	var lines []line
	for _, edit := range r.Edits {
		lines = append(lines, lists.Map(edit.Changes, func(change string) line { return line{edit.Task, change} })...)
	}
	return view.Section{Title: "Edits", Table: view.Tabulate([]view.Field[line]{
		view.Text("Task", func(l line) string { return l.task }),
		view.Text("Change", func(l line) string { return l.change }),
	}, lines)}
}

func (r Result) under(scoring Scoring) []Arm {
	return lists.Filter(r.Arms, func(arm Arm) bool { return arm.Scoring == scoring })
}

func (r Result) scoring(scoring Scoring, title string) view.Section {
	return view.Section{Title: title, Table: view.Tabulate([]view.Field[Arm]{
		view.Text("Arm", func(a Arm) string { return a.Name }),
		view.Figure("Trials", change(func(s Standing) string { return strconv.Itoa(s.Trials) })),
		view.Figure("Mean", change(func(s Standing) string { return view.Shown(s.Mean, view.Score, "none") })),
		view.Figure("95% interval", func(a Arm) string { return view.Shown(a.After.Interval, view.ScoreRange, "") }),
		view.Figure("Rank", change(rank)),
		view.Text("Verdict", change(verdict)),
	}, r.under(scoring))}
}

// change shows a figure once if the regrade left it as it was.
func change(show func(Standing) string) func(Arm) string {
	return func(a Arm) string {
		before, after := show(a.Before), show(a.After)
		if before == after {
			return after
		}
		return before + " -> " + after
	}
}

func rank(s Standing) string {
	if s.Rank == 0 {
		return "none"
	}
	return strconv.Itoa(s.Rank)
}

func verdict(s Standing) string { return report.VerdictWords(s.Verdict, s.Direction) }

func (m Move) reason() string {
	switch {
	case m.After == nil && m.FailedBefore > 0:
		return fmt.Sprintf("ended at ticket %d; to be carried on", m.FailedBefore)
	case m.After == nil:
		return "the oracle has a new solution to apply"
	case m.FailedAfter > 0:
		return fmt.Sprintf("now fails at ticket %d", m.FailedAfter)
	case m.FailedBefore > 0:
		return fmt.Sprintf("now passes ticket %d", m.FailedBefore)
	}
	return ""
}

var moveColumns = []view.Field[Move]{
	view.ID("Trial", func(m Move) string { return m.Trial }),
	view.Figure("Before", func(m Move) string { return view.Shown(m.Before, view.Score, "none") }),
	view.Figure("After", func(m Move) string { return view.Shown(m.After, view.Score, "none") }),
	view.Text("Note", Move.reason),
}

var record = []view.Field[Move]{
	view.ID("trial", func(m Move) string { return m.Trial }),
	view.Figure("before", func(m Move) string { return view.Optional(m.Before) }),
	view.Figure("after", func(m Move) string { return view.Optional(m.After) }),
	view.Text("note", Move.reason),
}
