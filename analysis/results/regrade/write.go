package regrade

import (
	"fmt"
	"io"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Write writes the result. As CSV it has one row per trial that moved.
func (r Result) Write(w io.Writer, format render.Format) error {
	return render.Write(w, format, r, r.document, csvFields, r.Moved)
}

func (r Result) document() render.Document {
	sections := []render.Section{{Sentences: r.summary()}}
	if len(r.Edits) > 0 {
		sections = append(sections, r.edits())
	}
	if len(r.Moved) > 0 {
		sections = append(sections, render.Section{Title: "Scores that moved", Table: render.Tabulate(moveFields, r.Moved)})
	}
	return render.Document{Sections: append(sections,
		r.scoring(Fractional, "Fractional: the score, as reports use it"),
		r.scoring(RequiredPassed, "Binary: all required checks passed"),
		r.scoring(FullScore, "Binary: score 1"),
		render.Section{Notes: r.notes(), Scripted: r.Scripted},
	)}
}

func (r Result) summary() []string {
	moved := render.Plural(len(r.Moved), "trial")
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
			"`nightlab run` carries each on from its next ticket.", render.Plural(len(r.Reopened), "trial")))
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
	return notes
}

func (r Result) edits() render.Section {
	table := render.Table{Columns: []render.Column{{Title: "Task"}, {Title: "Change"}}}
	for _, edit := range r.Edits {
		table.Rows = append(table.Rows, lists.Map(edit.Changes, func(change string) []string { return []string{edit.Task, change} })...)
	}
	return render.Section{Title: "Edits", Table: table}
}

func (r Result) under(scoring Scoring) []Arm {
	return lists.Filter(r.Arms, func(arm Arm) bool { return arm.Scoring == scoring })
}

func (r Result) scoring(scoring Scoring, title string) render.Section {
	return render.Section{Title: title, Table: render.Tabulate([]render.Field[Arm]{
		render.Text("Arm", func(a Arm) string { return a.Name }),
		render.Figure("Trials", change(func(s ArmSummary) string { return strconv.Itoa(s.Trials) })),
		render.Figure("Mean", change(func(s ArmSummary) string { return render.Shown(s.Mean, render.Score, "none") })),
		render.Figure("95% interval", func(a Arm) string { return render.Shown(a.After.Interval, render.ScoreRange, "") }),
		render.Figure("Rank", change(rank)),
		render.Text("Verdict", change(verdict)),
	}, r.under(scoring))}
}

// change shows a figure once if the regrade left it as it was.
func change(show func(ArmSummary) string) func(Arm) string {
	return func(a Arm) string {
		before, after := show(a.Before), show(a.After)
		if before == after {
			return after
		}
		return before + " -> " + after
	}
}

func rank(s ArmSummary) string {
	if s.Rank == 0 {
		return "none"
	}
	return strconv.Itoa(s.Rank)
}

func verdict(s ArmSummary) string { return report.VerdictWords(s.Verdict, s.Direction) }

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

var moveFields = []render.Field[Move]{
	render.ID("Trial", func(m Move) string { return m.Trial }),
	render.Figure("Before", func(m Move) string { return render.Shown(m.Before, render.Score, "none") }),
	render.Figure("After", func(m Move) string { return render.Shown(m.After, render.Score, "none") }),
	render.Text("Note", Move.reason),
}

var csvFields = []render.Field[Move]{
	render.ID("trial", func(m Move) string { return m.Trial }),
	render.Figure("before", func(m Move) string { return render.Optional(m.Before) }),
	render.Figure("after", func(m Move) string { return render.Optional(m.After) }),
	render.Text("note", Move.reason),
}
