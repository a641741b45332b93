package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// title warns of whatever changes how all the rest should be read.
func (r Report) title() string {
	title := "Experiment " + r.Experiment
	if r.State != notebook.Finished {
		title += ": " + view.Words(r.State)
	}
	if r.Scripted {
		title += " (scripted model)"
	}
	return title
}

// Verdicts gives a sentence for each arm.
func (r Report) Verdicts() []string {
	var sentences []string
	if r.Trials > 0 {
		sentences = lists.Map(r.Comparisons, r.opening)
		for _, arm := range lists.Filter(r.Arms, func(a Arm) bool { return a.Name == r.Control }) {
			sentences = append(sentences, arm.sentence(len(r.Arms) == 1))
		}
	}
	return sentences
}

// summary opens the report: the verdicts, then how the run stands.
func (r Report) summary() view.Section {
	s := view.Section{Sentences: r.Verdicts(), Notes: append(r.flagged(), r.standing()...)}
	if r.Scripted {
		s.Notes = append(s.Notes, view.ScriptedNote)
	}
	if r.Question != "" {
		s.Notes = append(s.Notes, "The question was: "+view.Brief(r.Question))
	}
	return s
}

func (a Arm) sentence(alone bool) string {
	subject := "The control, " + a.Name + ","
	if alone {
		subject = "The only arm, " + a.Name + ","
	} else if a.Name == "control" {
		subject = "The control"
	}
	if a.Mean == nil {
		return subject + " has no scored trial."
	}
	return fmt.Sprintf("%s scored %s (95%% interval %s; %s on %s).",
		subject, view.Score(*a.Mean), view.ScoreRange(*a.Interval), view.Plural(a.Scored(), "trial"), view.Plural(a.Tasks, "task"))
}

func (r Report) sentence(c Comparison) string {
	verdict := view.Words(c.Verdict)
	text := r.unplanned(c) + strings.ToUpper(verdict[:1]) + verdict[1:] + ": " + c.claim(r.Effect)
	if c.Difference != nil {
		text += fmt.Sprintf(" (score %s, 95%% interval %s; %s against %d on %s)", view.Signed(*c.Difference),
			view.DifferenceRange(c.Test), view.Plural(c.ArmTrials, "trial"), c.ControlTrials, view.Plural(c.Tasks, "task"))
	}
	for _, flag := range c.Flags {
		if flag == analysis.ServedModel {
			text += "; " + c.servedReason()
		} else {
			text += "; " + r.reason(flag)
		}
	}
	if remedy := r.remedy(c); remedy != "" {
		text += "; " + remedy
	}
	return text + "." + r.Screened.narrowing()
}

func (c Comparison) claim(effect float64) string {
	switch c.Verdict {
	case analysis.GeneralFinding:
		return fmt.Sprintf("%s is %s than %s on these tasks and on tasks like them", c.Arm, *c.Direction, c.Control)
	case analysis.Finding:
		return fmt.Sprintf("%s is %s than %s on these tasks", c.Arm, *c.Direction, c.Control)
	case analysis.NoMeaningfulDifference:
		return fmt.Sprintf("%s is within %s of %s on these tasks", c.Arm, view.Score(effect), c.Control)
	case analysis.NotBetter:
		return fmt.Sprintf("%s is unlikely to beat %s by %s or more on these tasks", c.Arm, c.Control, view.Score(effect))
	case analysis.Lead:
		return fmt.Sprintf("%s may be %s than %s", c.Arm, *c.Direction, c.Control)
	}
	return fmt.Sprintf("these trials cannot tell %s from %s", c.Arm, c.Control)
}

// standing says how far the run got, what it cost, and what the verdicts leave out.
func (r Report) standing() []string {
	notes := []string{fmt.Sprintf("%s Total spend: %s.", r.Progress(), view.Dollars(r.Spent))}
	if r.Saved != nil {
		notes[0] += fmt.Sprintf(" Forking saved %s, since shared work was paid for once.", view.Dollars(r.Saved))
	}
	if r.Stopping != nil && r.Stopping.Done {
		notes = append(notes, r.saving())
	}
	if r.Screened != nil && r.Screened.Effect != r.Effect {
		notes = append(notes, fmt.Sprintf("The test looks for %s on the tasks kept, which is about what %s over all tasks comes to.", view.Score(r.Effect), view.Score(r.Screened.Effect)))
	}
	if r.Cause != "" {
		notes = append(notes, "Cause: "+view.Brief(r.Cause))
	}
	if r.Trials > 0 {
		notes = append(notes, r.invalidNote())
	}
	if r.Finished && slices.ContainsFunc(r.Comparisons, func(c Comparison) bool { return c.Settle.Needs == analysis.MoreTrials }) {
		notes = append(notes, r.addingTrials())
	}
	if len(r.Unproven) > 0 {
		notes = append(notes, fmt.Sprintf("Unproven: %s. No solution has been seen to pass the checks, so a score there may be the task's fault.",
			strings.Join(r.Unproven, ", ")))
	}
	if r.Outdated > 0 {
		notes = append(notes, fmt.Sprintf("An earlier release scored %s, without today's tests that a pass is earned. To apply those, run: nightlab regrade %s",
			view.Plural(r.Outdated, "trial"), r.Experiment))
	}
	if r.Stragglers > 0 && len(r.Comparisons) > 0 {
		why := "from the first incomplete block on, since quick trials end first"
		if r.Stopping != nil {
			why = "in blocks after a stop, or after one that is incomplete"
		}
		notes = append(notes, fmt.Sprintf("Not compared: %s %s.", view.Plural(r.Stragglers, "trial"), why))
	}
	return notes
}

// invalidNote counts the invalid trials, and says whether leaving them out decides anything.
func (r Report) invalidNote() string {
	note := fmt.Sprintf("Invalid: %d of %s", len(r.Invalid), view.Plural(r.Trials, "trial"))
	changed := lists.Filter(r.Comparisons, func(c Comparison) bool { return c.InvalidAsZero.Changes })
	switch {
	case len(r.Invalid) == 0:
		return note + "."
	case len(r.Comparisons) == 0:
		return note + ", listed below."
	case len(changed) == 0 && slices.ContainsFunc(r.Comparisons, func(c Comparison) bool { return slices.Contains(c.Flags, analysis.DependsOnInvalid) }):
		return note + ", listed below. They are why a finding counts only as a lead."
	case len(changed) == 0:
		return note + ", listed below. Scoring them 0 would change no verdict."
	}
	changes := lists.Map(changed, func(c Comparison) string {
		return fmt.Sprintf("%s's verdict to %s", c.Arm, VerdictWords(c.InvalidAsZero.Verdict, c.InvalidAsZero.Direction))
	})
	return note + ", listed below. Scoring them 0 would change " + strings.Join(changes, ", and ") + "."
}

// Progress says how far the experiment got.
func (r Report) Progress() string {
	ended := fmt.Sprintf("%d of %s", r.Trials, view.Plural(r.Planned, "trial"))
	if r.Imported {
		return "Imported: " + view.Plural(r.Trials, "trial") + ", taken as a finished design."
	}
	if r.Stopping != nil {
		return r.sequentialProgress()
	}
	switch r.State {
	case notebook.Finished:
		return "Finished: " + view.Plural(r.Trials, "trial") + "."
	case notebook.OutOfBudget:
		return "Out of budget after " + ended + "; the verdicts count as finished."
	}
	return fmt.Sprintf("Unfinished (%s): %s, so no findings yet.", view.Words(r.State), ended)
}
