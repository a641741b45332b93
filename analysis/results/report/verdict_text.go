package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Verdicts gives a sentence for each arm.
func (r Report) Verdicts() []render.Paragraph {
	var sentences []render.Paragraph
	if r.Trials > 0 {
		sentences = lists.Map(r.Comparisons, func(c Comparison) render.Paragraph {
			if r.Changes != nil {
				c.Control = withoutIt
			}
			p := r.verdictText(c, c.Arm, c.Control)
			p.Text += r.Screened.caveat()
			return p
		})
		for _, arm := range lists.Filter(r.Arms, func(a Arm) bool { return a.Name == r.Control }) {
			sentences = append(sentences, render.Paragraph{Text: arm.sentence(len(r.Arms) == 1)})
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
		subject, render.Score(*a.Mean), render.ScoreRange(*a.Interval), render.Plural(a.Scored(), "trial"), render.Plural(a.Tasks, "task"))
}

// verdictText states an arm's verdict and whatever undermines it. arm and control are what it calls the two sides.
func (r Report) verdictText(c Comparison, arm, control string) render.Paragraph {
	undelivered := c.undelivered()
	if c.Untested {
		return render.Paragraph{Lead: "Nothing was tested: ", Text: fmt.Sprintf("%s's change never reached the model (%s), so any difference from %s is chance.", c.Arm, undelivered, control)}
	}
	switch {
	case c.Saving != nil && c.Tasks > 0:
		return r.SavingText(c, arm, control)
	case r.isWinner(c):
		return r.winnerText(c, arm, control)
	case c.beaten():
		return render.Paragraph{Lead: "Beaten: ", Text: fmt.Sprintf("%s is unlikely to beat %s by %s or more. Against %s, the verdict is %s%s.",
			arm, c.Sequential.BeatenBy, render.Score(r.Effect), control, VerdictWords(c.Verdict, c.Direction), r.figures(c))}
	}
	caveat, lead, text := r.unplanned(c), capitalised(render.Words(c.Verdict))+": ", r.claim(c, arm, control)+r.figures(c)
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
	if undelivered != "" {
		text += fmt.Sprintf(" Not all of its change reached the model: %s.", undelivered)
	}
	if text += r.neverUsed(c); r.Changes == nil {
		text += c.sameDiffsNote()
	}
	if caveat != "" {
		return render.Paragraph{Text: caveat + lead + text}
	}
	return render.Paragraph{Lead: lead, Text: text}
}

func (r Report) claim(c Comparison, arm, control string) string {
	switch c.Verdict {
	case analysis.GeneralFinding:
		return fmt.Sprintf("%s is %s than %s on these tasks and on %s", arm, *c.Direction, control, likeThese(c.Suites))
	case analysis.Finding:
		return fmt.Sprintf("%s is %s than %s on these tasks", arm, *c.Direction, control)
	case analysis.NoMeaningfulDifference:
		return fmt.Sprintf("%s is within %s of %s on these tasks", arm, render.Score(r.Effect), control)
	case analysis.NotBetter:
		return fmt.Sprintf("%s is unlikely to beat %s by %s or more on these tasks", arm, control, render.Score(r.Effect))
	case analysis.Lead:
		return fmt.Sprintf("%s may be %s than %s", arm, *c.Direction, control)
	}
	return fmt.Sprintf("these trials cannot tell %s from %s", arm, control)
}

// figures gives the difference, with the interval of the test behind the verdict.
func (r Report) figures(c Comparison) string {
	if c.Difference == nil {
		return ""
	}
	test, tasks := c.Test, render.Plural(c.Tasks, "task")
	if c.Verdict == analysis.GeneralFinding {
		test = *c.Like
	}
	if c.Tasks < len(r.Tasks) {
		tasks = fmt.Sprintf("%d of %d tasks", c.Tasks, len(r.Tasks))
	}
	return fmt.Sprintf(" (score %s, 95%% interval %s; %s against %d on %s)",
		render.Signed(*c.Difference), render.DifferenceRange(test), render.Plural(c.ArmTrials, "trial"), c.ControlTrials, tasks)
}

// likeThese names what a general finding is about.
func likeThese(suites int) string {
	if suites > 0 {
		return "suites like these"
	}
	return "tasks like these"
}

var flagReasons = map[analysis.Flag]string{
	analysis.Uncontrolled: "no block is scored in both arms",
	analysis.Floor:        "they all scored 0, so the tasks may be too hard",
	analysis.Ceiling:      "they all scored 1, so the tasks may be too easy",
	analysis.Unfinished:   "a finding must wait until the experiment is finished",
	analysis.Narrow:       "too few tasks show it for a finding",
	analysis.ManyArms:     "with this many arms it could be chance",
	analysis.ManyLooks:    "after this many looks it could be chance",
	analysis.Screened:     "the tasks that history left out could hide a difference",
}

// reason explains a flag. It blames the tasks for a floor or a ceiling only if no other arm scored differently.
func (r Report) reason(c Comparison, flag analysis.Flag) string {
	switch {
	case flag == analysis.ServedModel:
		return c.servedReason()
	case flag == RanApart:
		return fmt.Sprintf("in %s the two did not run side by side, and the model may have changed in between", render.Plural(c.ApartBlocks, "block"))
	case flag == analysis.DependsOnInvalid && c.Verdict == analysis.Lead:
		return "scoring the " + c.unscored() + " 0 or 1 would undo a finding"
	case flag == analysis.DependsOnInvalid:
		return "the " + c.unscored() + " could hide a difference"
	}
	for _, arm := range r.Arms {
		switch {
		case arm.Mean == nil:
		case flag == analysis.Floor && *arm.Mean > 0:
			return fmt.Sprintf("they all scored 0, though %s's mean is %s", arm.Name, render.Score(*arm.Mean))
		case flag == analysis.Ceiling && *arm.Mean < 1:
			return fmt.Sprintf("they all scored 1, though %s's mean is %s", arm.Name, render.Score(*arm.Mean))
		}
	}
	return cmp.Or(flagReasons[flag], render.Words(flag))
}

// unscored names the trials whose scores a comparison lacks.
func (c Comparison) unscored() string {
	switch {
	case c.Missing == nil:
		return "invalid trials"
	case c.InvalidBlocks == 0:
		return "missing rows"
	}
	return "invalid trials and missing rows"
}

// remedy says what would settle a comparison. It is empty if nothing is needed.
func (r Report) remedy(c Comparison) string {
	switch {
	case c.Settle.Needs == analysis.Nothing:
		return ""
	case c.Settle.Needs == analysis.MoreBudget:
		return "its sequential test can go on only with a larger budget"
	case c.Settle.Needs == analysis.MoreBlocks:
		return "its sequential test needs more blocks"
	case c.Settle.Needs == Repeats:
		return "running again repeats both, side by side"
	case c.Settle.Needs == analysis.NewExperiment && c.Sequential != nil && c.Sequential.State == sequential.Continue:
		return "its test reached the cap, so settling it takes a new experiment with more tasks or attempts"
	case c.Settle.Needs == analysis.NewExperiment:
		return "settling it takes a new experiment"
	case c.Settle.Needs == analysis.ValidTrials && r.Imported:
		return "settling it takes an import with their scores"
	case c.Settle.Needs == analysis.ValidTrials && r.State == notebook.OutOfBudget:
		return "running them again takes a larger budget"
	case c.Settle.Needs == analysis.ValidTrials && c.Sequential != nil:
		return "running again retries those that no other decision rests on"
	case c.Settle.Needs == analysis.ValidTrials:
		return "fix their cause, and run again to retry them"
	case c.Settle.Needs == analysis.ScreenedTasks:
		return "settling it takes those tasks too"
	case c.Settle.Needs == analysis.MoreTrials:
		return r.moreTrials(c)
	case !r.Finished && c.Tasks < len(r.Tasks):
		return "it is too early to say what would settle it"
	case c.Settle.Needs == analysis.SharedTrials && c.InvalidBlocks > 0 && !r.Imported:
		return "each block has an invalid trial, so fix the cause and run again"
	case c.Settle.Needs == analysis.SharedTrials:
		return "settling it takes trials of both on the same tasks"
	case c.Sequential != nil:
		return "its test has stopped, so settling it takes a new experiment with more tasks"
	case c.Tasks < analysis.BroadTasks:
		return fmt.Sprintf("settling it takes at least %s, not just more trials", render.Plural(analysis.BroadTasks-c.Tasks, "more task"))
	case slices.Contains(c.Flags, analysis.Floor) || slices.Contains(c.Flags, analysis.Ceiling):
		return "to tell these two apart, add tasks that they sometimes pass and sometimes fail"
	}
	return "settling it takes more tasks rather than more trials"
}

func (r Report) moreTrials(c Comparison) string {
	left := 2*r.Planned/len(r.Arms) - c.ArmTrials - c.ControlTrials
	if !r.Finished && c.Settle.Trials <= left {
		return "the trials still planned should settle it"
	}
	text := fmt.Sprintf("about %d more trials should settle it", rounded(c.Decision.MoreTrials))
	if cost := c.Decision.MoreCost; cost != nil && *cost > 0 {
		text += ", for about " + roundedDollars(*cost)
	}
	where := ", here and in the control"
	if r.Changes != nil {
		where = ""
	}
	text += fmt.Sprintf(" (%s per task%s)", render.Plural(c.Settle.Attempts, "more attempt"), where)
	if r.State == notebook.OutOfBudget {
		return text + ", but the budget is spent"
	}
	if c.Settle.Attempts > analysis.ManyAttempts {
		text += ", and would be better spent on more tasks"
	}
	return text
}

// rounded keeps two significant digits, since a forecast is no more precise than that.
func rounded(n int) int {
	unit := 1
	for n/unit >= 100 {
		unit *= 10
	}
	return (n + unit/2) / unit * unit
}

func roundedDollars(amount float64) string {
	if amount < 10 {
		return render.Dollars(&amount)
	}
	return fmt.Sprintf("$%d", rounded(int(math.Round(amount))))
}

// Screened says how history narrowed the question.
type Screened struct {
	Kept    int      `json:"tasks_kept"`
	LeftOut []string `json:"tasks_left_out"`
	Where   string   `json:"where,omitempty"`
	Effect  float64  `json:"effect_over_all_tasks"` // as the file has it
}

func buildScreened(e experiments.Experiment) *Screened {
	s := e.Screening
	return when(&Screened{Kept: len(e.Tasks), LeftOut: s.LeftOut, Where: s.Where, Effect: e.Design.Effect}, len(s.LeftOut) > 0)
}

// caveat is the caveat that follows each verdict, so that the verdict is not quoted without it.
func (s *Screened) caveat() string {
	if s == nil {
		return ""
	}
	return fmt.Sprintf(" This covers only the %s that history chose, and would miss a gain or harm on the %d left out (%s).",
		render.Plural(s.Kept, "task"), len(s.LeftOut), render.Some(s.LeftOut))
}
