package trialview

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

func (t Trial) title() string {
	switch {
	case t.Result == nil:
		return t.ID + ": unfinished"
	case t.Result.Score == nil:
		return t.ID + ": invalid"
	}
	return fmt.Sprintf("%s: score %.2f, %s", t.ID, *t.Result.Score, t.Result.Outcome)
}

// head is what comes between the title and the first ticket.
func (t Trial) head() nodes {
	n := t.result()
	n.grades(t.Grades)
	for _, note := range t.Notes {
		n.heading("Note, %s:", render.Moment(note.Recorded))
		n.quote(render.Quote{Kind: render.Prompt, Text: note.Text, MaxLines: notebook.MaxText})
	}
	return n
}

func (t Trial) result() (n nodes) {
	result := t.Result
	if result == nil {
		return nil
	}
	if result.Score == nil {
		n.quote(render.Quote{Depth: 1, Text: result.Cause, MaxLines: 12})
	}
	if len(result.Changes) > 0 {
		n.fact("Changes", "%s", strings.Join(result.Changes, ", "))
	}
	if result.TicketsTotal > 0 {
		n.fact("Tickets", "%d of %d passed", result.TicketsPassed, result.TicketsTotal)
	}
	if result.Score != nil && result.WithUnreached != nil && *result.WithUnreached != *result.Score {
		n.fact("Score", "%.2f, counting the tickets it never reached as 0", *result.WithUnreached)
	}
	n.measures(result.Measures)
	n.fork(t)
	if len(result.RulesFired) > 0 {
		n.fact("Rules", "%s", strings.Join(slices.Compact(slices.Sorted(slices.Values(result.RulesFired))), ", "))
	}
	if len(result.Flags) > 0 {
		n.fact("Flags", "%s", strings.Join(result.Flags, ", "))
	}
	if t.Imported && !t.HasTranscript() {
		n.fact("Source", "imported, with no transcript")
	}
	if source := result.Source; source != nil {
		n.fact("From", "%s, as %s", source.Tool, source.ID)
	}
	if result.Agent != "" {
		n.fact("Agent", "%s", result.Agent)
	}
	if result.Scripted {
		n.fact("Model", "scripted")
	}
	return n
}

func (n *nodes) measures(m transcript.Measures) {
	n.fact("Used", "turns %s, time %s, cost %s, tokens in %s, out %s", orUnknown("%d", m.Turns), orUnknown("%.1f s", m.Seconds),
		render.Dollars(m.Cost), orUnknown("%d", m.InputTokens), orUnknown("%d", m.OutputTokens))
	calls := orUnknown("%d", m.Calls)
	for _, tool := range slices.Sorted(maps.Keys(m.CallsPerTool)) {
		calls += fmt.Sprintf("; %.40s %d", tool, m.CallsPerTool[tool])
	}
	n.fact("Calls", "%s", calls)
	edits := orUnknown("%d", m.Edits)
	if m.FirstEditCall != nil {
		edits += fmt.Sprintf("; the first at call %d; files read before it: %s", *m.FirstEditCall, orUnknown("%d", m.FilesReadBeforeEdit))
	}
	n.fact("Edits", "%s", edits)
	n.fact("Repeats", "duplicate rate %s, most of one call %s, longest streak %s, idle %s",
		orUnknown("%.2f", m.DuplicateRate), orUnknown("%d", m.MaxRepeat), orUnknown("%d", m.RepeatStreak), orUnknown("%d", m.IdleRepeats))
	worded := []string{"calls", "edits", "duplicate_rate", "max_repeat", "first_edit_call", "stopped_by_itself"}
	for _, row := range transcript.Stored { // the other measures that the report shows
		if row.Title != "" && !slices.Contains(worded, row.Name) {
			n.fact(row.Title, "%s", cmp.Or(report.MeasureText(row, &m), "unknown"))
		}
	}
	if lost := m.Discarded; lost != (transcript.Discarded{}) {
		n.fact("Redone", "broken replies and work that a restart threw away, charged to the experiment alone: %s, tokens in %d, out %d", render.Dollars(&lost.Cost), lost.InputTokens, lost.OutputTokens)
	}
	if m.LostRequests > 0 {
		n.fact("Lost", "requests whose reply was never stored, and may have been billed: %d", m.LostRequests)
	}
}

func orUnknown[Figure int | float64](format string, value *Figure) string {
	return render.Shown(value, func(known Figure) string { return fmt.Sprintf(format, known) }, "unknown")
}

// fork says what a trial shares with another.
func (n *nodes) fork(t Trial) {
	fork := t.Result.Fork
	switch {
	case fork == nil:
		return
	case !fork.Ended:
		n.fact("Forked", "from %s, %s of ticket %d", fork.From, where(fork.Point), fork.Ticket)
	case fork.Ticket < len(t.Tickets):
		n.fact("Forked", "from %s, at the start of ticket %d", fork.From, fork.Ticket+1)
	default:
		n.fact("Forked", "nowhere: the run of %s serves this trial whole", fork.From)
	}
	if fork.Cost != nil {
		n.fact("Shared", "%s of the cost, which was not spent again", render.Dollars(fork.Cost))
	}
}

// grades lists a regraded trial's grades.
func (n *nodes) grades(grades []notebook.Grade) {
	if len(grades) < 2 {
		return
	}
	n.heading("Grades")
	for i, grade := range grades {
		text := "no score"
		if grade.Score != nil {
			text = fmt.Sprintf("score %.2f", *grade.Score)
		}
		if failed := grade.Failed(); len(failed) > 0 {
			text += "; failed " + strings.Join(failed, ", ")
		}
		if i == len(grades)-1 {
			text += " (current)"
		}
		n.line(1, "%d. %s, task %.8s: %s", i+1, grade.Since.Format("2006-01-02 15:04 MST"), grade.TaskDigest, text)
	}
}
