package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// withoutIt is what a change is compared with.
const withoutIt = "leaving it out"

// Subject is the word for what each comparison is about: an arm, a change or a section.
func (r Report) Subject() string {
	switch {
	case r.Ablated != "":
		return "section"
	case r.Changes != nil:
		return "change"
	}
	return "arm"
}

// changesSummary has a paragraph only for the changes with something to say, since there may be dozens.
func (r Report) changesSummary() render.Section {
	notable := lists.Filter(r.Comparisons, func(c Comparison) bool {
		return c.Verdict.IsFinding() || c.Cost.Found(analysis.Cheaper) || c.Cost.Found(analysis.Dearer) || !c.comparable() || c.undelivered() != ""
	})
	s := render.Section{Paragraphs: lists.Map(notable, r.changeAdvice), Table: render.Tabulate([]render.Field[Comparison]{
		render.Text(capitalised(r.Subject()), func(c Comparison) string { return c.Arm }),
		render.Figure("Score", func(c Comparison) string { return render.Shown(c.Difference, render.Signed, "-") }),
		render.Figure("95% interval", func(c Comparison) string { return render.DifferenceRange(c.Test) }),
		render.Text("On score", Comparison.scoreLabel),
		render.Figure(capitalised(r.costNoun()), func(c Comparison) string {
			return render.Shown(c.Cost, func(cost analysis.CostComparison) string { return render.Times(cost.Ratio.Ratio) }, "")
		}),
		render.Text("On "+r.costNoun(), Comparison.costLabel),
	}, r.Comparisons)}
	for _, i := range r.Interactions {
		s.Paragraphs = append(s.Paragraphs, render.Paragraph{Lead: "Lead: ", Text: fmt.Sprintf(
			"%s and %s may interact. Together they score %s beyond the sum of their own effects (adjusted p %s).",
			i.Changes[0], i.Changes[1], render.Signed(i.Difference), render.PValue(i.Adjusted))})
	}
	if r.BestSet != nil {
		s.Paragraphs = append(s.Paragraphs, r.bestSetText())
	}
	return s
}

func capitalised(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

func (r Report) changeAdvice(c Comparison) render.Paragraph {
	p := render.Paragraph{Lead: fmt.Sprintf(r.words(c.Decision.Action).headline, c.Arm) + " ", Text: r.verdictText(c, "it", withoutIt).String()}
	switch direction := c.Decision.Cost; {
	case direction == "":
	case c.Verdict.IsFinding(), direction == Cheaper && !r.worthKeeping(c):
		p.Text += fmt.Sprintf(" It is %s: a trial with it %s.", direction, r.costText(c))
	default: // cost is what there is to say
		score := map[CostChange]string{Dearer: "no gain is shown", Cheaper: "no loss is shown"}[direction]
		p.Text = fmt.Sprintf("Finding: it is %s. A trial with it %s, and %s%s.", direction, r.costText(c), score, r.figures(c))
		if !slices.Contains([]Action{Adopt, Drop, Review}, c.Decision.Action) {
			p.Lead = fmt.Sprintf("Weigh the %s of %s. ", r.costNoun(), c.Arm)
		}
	}
	p.Text += c.Decision.objections() + taskList("broke", c.Decision.Broke)
	return p
}

func (c Comparison) scoreLabel() string {
	switch {
	case c.Untested:
		return "not tested"
	case c.found(analysis.Better):
		return "helps"
	case c.found(analysis.Worse):
		return "harms"
	case c.points(analysis.Better):
		return "may help"
	case c.points(analysis.Worse):
		return "may harm"
	case c.Verdict == analysis.NoMeaningfulDifference:
		return "no effect"
	case c.Verdict == analysis.NotBetter:
		return "unlikely to help"
	}
	return "unclear"
}

func (c Comparison) costLabel() string {
	switch {
	case c.Cost == nil:
		return ""
	case c.Cost.Verdict == analysis.Finding:
		return string(*c.Cost.Direction)
	case c.Cost.Verdict == analysis.Lead:
		return "may be " + string(*c.Cost.Direction)
	case c.Cost.Verdict == analysis.NoMeaningfulDifference:
		return "the same"
	}
	return "unclear"
}

func (r Report) bestSetText() render.Paragraph {
	set, noun := r.BestSet, r.Subject()
	text := fmt.Sprintf("no %s is shown to help.", noun)
	if len(set.Keep) > 0 {
		text = strings.Join(set.Keep, ", ") + "."
	}
	if set.FromLeads {
		text += " That rests on leads alone."
	}
	switch unproven := strings.Join(set.Unproven, ", "); {
	case unproven == "":
	case r.Ablated != "":
		text += fmt.Sprintf(" These cuts are unproven, since each section may still gain %s: %s.", render.Score(r.Effect), unproven)
	default:
		text += fmt.Sprintf(" Left out, though each may still gain %s: %s.", render.Score(r.Effect), unproven)
	}
	if r.HasSetToConfirm() {
		text += fmt.Sprintf(" The set was picked from these trials, so confirm it on fresh ones. To write that experiment, run: nightlab report %s --confirm", r.Experiment)
	}
	return render.Paragraph{Lead: "Best set: ", Text: text}
}

// HasSetToConfirm reports whether the best set differs from what the user has now. Cutting every section of a file is such a set.
func (r Report) HasSetToConfirm() bool {
	return r.BestSet != nil && (len(r.BestSet.Keep) > 0 || r.Ablated != "" && len(r.BestSet.Cut) > 0)
}

func (r Report) changesNotes() []string {
	noun := r.Subject()
	notes := []string{fmt.Sprintf(
		"Each figure compares the trials that had a %s with those that lacked it, while each other %[1]s was on half of the time. "+
			`"Helps" and "harms" are findings that allow for trying %s, "no effect" is under %s, and "may" is only a lead.`,
		noun, render.Plural(len(r.Changes), noun), render.Score(r.Effect))}
	if r.Stopping != nil && slices.ContainsFunc(r.Changes, func(c Change) bool { return c.Cost != nil && c.Cost.Method == analysis.Descriptive }) {
		notes = append(notes, "A sequential design gives a finding on cost only if budget.trial.cost limits each trial.")
	}
	more := lists.Filter(r.Comparisons, func(c Comparison) bool { return c.Decision.Action == RunMore && c.Decision.MoreTrials > 0 })
	if len(more) > 0 {
		most := slices.MaxFunc(more, func(a, b Comparison) int { return a.Decision.MoreTrials - b.Decision.MoreTrials })
		notes = append(notes, fmt.Sprintf("About %d more trials (%s per task) should settle the score of %s.",
			rounded(most.Decision.MoreTrials), render.Plural(most.Settle.Attempts, "more attempt"), render.Plural(len(more), "more "+noun)))
	}
	return notes
}
