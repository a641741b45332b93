package report

import (
	"fmt"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Verdicts gives a sentence for each arm.
func (r Report) Verdicts() []string {
	var sentences []string
	if r.Trials > 0 {
		sentences = lists.Map(r.Comparisons, func(c Comparison) string { return r.opening(c, c.Arm, c.Control) + r.Screened.narrowing() })
		for _, arm := range lists.Filter(r.Arms, func(a Arm) bool { return a.Name == r.Control }) {
			sentences = append(sentences, arm.sentence(len(r.Arms) == 1))
		}
	}
	return sentences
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

// opening is an arm's verdict, and whatever undermines it. It calls the two sides arm and control.
func (r Report) opening(c Comparison, arm, control string) string {
	missed := c.missed()
	if c.Untested {
		return fmt.Sprintf("Nothing was tested: %s's change never reached the model (%s), so any difference from %s is chance.", c.Arm, missed, control)
	}
	verdict := view.Words(c.Verdict)
	text := r.unplanned(c) + strings.ToUpper(verdict[:1]) + verdict[1:] + ": " + r.claim(c, arm, control) + r.figures(c)
	for _, flag := range c.Flags {
		text += "; " + r.reason(c, flag)
	}
	if remedy := r.remedy(c); remedy != "" {
		text += "; " + remedy
	}
	text += "."
	if c.Missing != nil {
		text += fmt.Sprintf(" Rows seem to be missing from the import: %d of the arm's and %d of the control's.", c.Missing.Arm, c.Missing.Control)
	}
	if missed != "" {
		text += fmt.Sprintf(" Not all of its change reached the model: %s.", missed)
	}
	return text + r.neverUsed(c) + c.sameWork()
}

func (r Report) claim(c Comparison, arm, control string) string {
	switch c.Verdict {
	case analysis.GeneralFinding:
		return fmt.Sprintf("%s is %s than %s on these tasks and on %s", arm, *c.Direction, control, likeThese(c.Suites))
	case analysis.Finding:
		return fmt.Sprintf("%s is %s than %s on these tasks", arm, *c.Direction, control)
	case analysis.NoMeaningfulDifference:
		return fmt.Sprintf("%s is within %s of %s on these tasks", arm, view.Score(r.Effect), control)
	case analysis.NotBetter:
		return fmt.Sprintf("%s is unlikely to beat %s by %s or more on these tasks", arm, control, view.Score(r.Effect))
	case analysis.Lead:
		return fmt.Sprintf("%s may be %s than %s", arm, *c.Direction, control)
	}
	return fmt.Sprintf("these trials cannot tell %s from %s", arm, control)
}

// figures quotes the interval of what the verdict claims.
func (r Report) figures(c Comparison) string {
	if c.Difference == nil {
		return ""
	}
	test, tasks := c.Test, view.Plural(c.Tasks, "task")
	if c.Verdict == analysis.GeneralFinding {
		test = *c.Like
	}
	if c.Tasks < len(r.Tasks) {
		tasks = fmt.Sprintf("%d of %d tasks", c.Tasks, len(r.Tasks))
	}
	return fmt.Sprintf(" (score %s, 95%% interval %s; %s against %d on %s)",
		view.Signed(*c.Difference), view.DifferenceRange(test), view.Plural(c.ArmTrials, "trial"), c.ControlTrials, tasks)
}

// likeThese names what a general finding is about.
func likeThese(suites int) string {
	if suites > 0 {
		return "suites like these"
	}
	return "tasks like these"
}
