package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// title includes the state and a scripted model, since they affect how all the rest should be read.
func (r Report) title() string {
	title := "Experiment " + r.Experiment
	if r.State != notebook.Finished {
		title += ": " + render.Words(r.State)
	}
	if r.Scripted {
		title += " (scripted model)"
	}
	return title
}

// summary is the short report, and opens the full one: the advice on each arm, the arms by score, and how the run stands.
func (r Report) summary() render.Section {
	var s render.Section
	if r.Trials > 0 && r.Changes != nil {
		s = r.changesSummary()
	} else if r.Trials > 0 {
		s.Paragraphs, s.Table = slices.Concat(lists.Map(r.Across, r.gainDifferenceText), lists.Map(r.ranked(), r.advice)), r.ranking()
		if len(r.Arms) == 1 {
			s.Sentences = []string{r.Arms[0].sentence(true)}
		}
	}
	s.Notes = slices.Concat(r.statusNotes(), r.flagged(), r.caveats(), r.readingNotes())
	if r.Question != "" {
		s.Notes = append(s.Notes, "The question was: "+render.Brief(r.Question))
	}
	return s
}

// byScore puts the best arm first, and those with no score last.
func byScore(a, b Arm) int {
	return cmp.Compare(*cmp.Or(b.Mean, new(-1.0)), *cmp.Or(a.Mean, new(-1.0)))
}

// ranked gives the comparisons in the order of their arms' scores. Changes keep the file's order.
func (r Report) ranked() []Comparison {
	if r.Changes != nil {
		return r.Comparisons
	}
	return slices.SortedStableFunc(slices.Values(r.Comparisons), func(a, b Comparison) int {
		return byScore(r.Arms[r.armIndex(a.Arm)], r.Arms[r.armIndex(b.Arm)])
	})
}

func (r Report) ranking() render.Table {
	priced := slices.ContainsFunc(r.Arms, func(a Arm) bool { return a.Use.Cost != nil && *a.Use.Cost > 0 })
	ifPriced := func(text string) string {
		if priced {
			return text
		}
		return ""
	}
	return render.Tabulate([]render.Field[armRow]{
		render.Text("Arm", func(a armRow) string { return a.Name }),
		render.Figure("Score", func(a armRow) string { return render.Shown(a.Mean, render.Score, "-") }),
		render.Figure("Passed", func(a armRow) string { return render.Shown(a.PassRate, render.Percent, "-") }),
		render.Figure("Per trial", func(a armRow) string { return ifPriced(render.Dollars(a.Use.Cost)) }),
		render.Figure("Per pass", func(a armRow) string { return ifPriced(a.dollarsPerPass()) }),
		render.Figure("Time", func(a armRow) string { return render.Shown(a.Use.Seconds, render.Duration, "") }),
		render.Text("Advice", func(a armRow) string {
			switch {
			case a.versus.Arm != "" || len(r.Comparisons) == 0:
				return r.words(a.versus.Decision.Action).label
			case a.Name == r.Control || slices.ContainsFunc(r.Comparisons, func(c Comparison) bool { return c.Control == a.Name }):
				return "(control)"
			}
			return "(run again)"
		}),
	}, slices.SortedStableFunc(slices.Values(r.armRows()), func(a, b armRow) int { return byScore(a.Arm, b.Arm) }))
}

func (a Arm) dollarsPerPass() string {
	if a.Use.Cost != nil && a.CostPerPass == nil {
		return "no pass"
	}
	return render.Dollars(a.CostPerPass)
}

// statusNotes says how far the run got, and what it cost.
func (r Report) statusNotes() []string {
	notes := []string{fmt.Sprintf("%s Total spend: %s.", r.Progress(), render.Dollars(r.Spent))}
	if r.Saved != nil {
		notes[0] += fmt.Sprintf(" Forking saved %s, since shared work was paid for once.", render.Dollars(r.Saved))
	}
	if r.Stopping != nil && r.Stopping.Done {
		notes = append(notes, r.saving())
	}
	if r.Cause != "" {
		notes = append(notes, "Cause: "+render.Brief(r.Cause))
	}
	return notes
}

// caveats are the warnings that apply to every arm's verdict.
func (r Report) caveats() (notes []string) {
	if len(r.Invalid) > 0 {
		notes = append(notes, r.invalidNote())
	}
	if r.Screened != nil {
		notes = append(notes, strings.TrimSpace(r.Screened.caveat()))
	}
	if r.Screened != nil && r.Screened.Effect != r.Effect {
		notes = append(notes, fmt.Sprintf("The test looks for %s on the tasks kept, which is about what %s over all tasks comes to.", render.Score(r.Effect), render.Score(r.Screened.Effect)))
	}
	if len(r.Unproven) > 0 {
		notes = append(notes, fmt.Sprintf("Unproven: %s. No solution has been seen to pass the checks, so a score there may be the task's fault.",
			render.Some(r.Unproven)))
	}
	if r.Outdated > 0 {
		notes = append(notes, fmt.Sprintf("An earlier release scored %s, without today's tests that a pass is earned. To apply those, run: nightlab regrade %s",
			render.Plural(r.Outdated, "trial"), r.Experiment))
	}
	if r.Stragglers > 0 && len(r.Comparisons) > 0 {
		why := "from the first incomplete block on, since quick trials end first"
		if r.Stopping != nil {
			why = "in blocks after a stop, or after one that is incomplete"
		}
		notes = append(notes, fmt.Sprintf("Not compared: %s %s.", render.Plural(r.Stragglers, "trial"), why))
	}
	if r.Scripted {
		notes = append(notes, render.ScriptedNote)
	}
	return notes
}

// readingNotes warn against likely misreadings of the summary.
func (r Report) readingNotes() (notes []string) {
	if r.Changes != nil {
		return r.changesNotes()
	}
	if r.Winner != nil && r.Winner.Picked {
		notes = append(notes, "The table counts the trials that "+r.Winner.Arm+" was picked on, so it may overstate that arm's score.")
	} else if slices.ContainsFunc(r.Comparisons, r.differsFromMeans) {
		notes = append(notes, "The table counts every scored trial; the figures above it count only those compared.")
	}
	if slices.ContainsFunc(r.Comparisons, func(c Comparison) bool { return r.Arms[r.armIndex(c.Control)].repeats }) {
		notes = append(notes, "An arm that was added later is compared with a repeat of the control that ran beside it.")
	}
	if len(lists.Filter(r.Comparisons, func(c Comparison) bool { return c.Decision.Action == Adopt })) > 1 && !r.isAcross() {
		notes = append(notes, "Each arm was tested against the control, and not against the others.")
	}
	if slices.ContainsFunc(r.Comparisons, Comparison.settled) && !slices.ContainsFunc(r.Tasks, Task.hasEnoughAttempts) {
		notes = append(notes, fmt.Sprintf("It takes %d attempts at a task to tell whether an arm broke or fixed it.", fewestAttempts))
	}
	if slices.ContainsFunc(r.Comparisons, func(c Comparison) bool { return c.Decision.Action == RunMore && c.Decision.MoreTrials > 0 }) {
		notes = append(notes, r.addingTrials())
	}
	return notes
}

// differsFromMeans reports whether subtracting the table's scores would give another figure than the comparison's.
func (r Report) differsFromMeans(c Comparison) bool {
	arm, control := r.Arms[r.armIndex(c.Arm)], r.Arms[r.armIndex(c.Control)]
	return c.Difference != nil && math.Abs(*arm.Mean-*control.Mean-*c.Difference) >= 0.005
}

func (t Task) hasEnoughAttempts() bool {
	return slices.ContainsFunc(t.Arms, func(c Cell) bool { return c.Scored() >= fewestAttempts })
}

// invalidNote counts the invalid trials, and says whether leaving them out decides anything.
func (r Report) invalidNote() string {
	note := fmt.Sprintf("Invalid: %d of %s (%s).", len(r.Invalid), render.Plural(r.Trials, "trial"), r.commonCause())
	changes := lists.Map(lists.Filter(r.Comparisons, func(c Comparison) bool { return c.InvalidAsZero.Changes }), func(c Comparison) string {
		return fmt.Sprintf("%s's verdict to %s", c.Arm, VerdictWords(c.InvalidAsZero.Verdict, c.InvalidAsZero.Direction))
	})
	heldBack := slices.ContainsFunc(r.Comparisons, func(c Comparison) bool { return slices.Contains(c.Flags, analysis.DependsOnInvalid) })
	switch {
	case len(changes) > 0:
		return note + " Scoring them 0 would change " + strings.Join(changes, ", and ") + "."
	case heldBack || len(r.Comparisons) == 0:
		return note
	}
	return note + " Scoring them 0 would change no verdict."
}

func (r Report) commonCause() string {
	counts, common := map[string]int{}, r.Invalid[0].Cause
	for _, t := range r.Invalid {
		counts[t.Cause]++
		if counts[t.Cause] > counts[common] {
			common = t.Cause
		}
	}
	text := render.Brief(cmp.Or(common, "no cause was recorded"))
	if len(counts) > 1 {
		return fmt.Sprintf("%d of them: %s", counts[common], text)
	}
	return text
}

// Progress says how far the experiment got.
func (r Report) Progress() render.Paragraph {
	ended := fmt.Sprintf("%d of %s", r.Trials, render.Plural(r.Planned, "trial"))
	if r.Imported {
		return render.Paragraph{Lead: "Imported: ", Text: render.Plural(r.Trials, "trial") + ", taken as a finished design."}
	}
	if r.Stopping != nil {
		return r.sequentialProgress()
	}
	switch r.State {
	case notebook.Finished:
		return render.Paragraph{Lead: "Finished: ", Text: render.Plural(r.Trials, "trial") + "."}
	case notebook.OutOfBudget:
		return render.Paragraph{Text: "Out of budget after " + ended + "; the verdicts count as finished."}
	}
	return render.Paragraph{Lead: "Unfinished (" + render.Words(r.State) + "): ", Text: fmt.Sprintf("%s, so no findings yet.", ended)}
}
