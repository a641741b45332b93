package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/analysis/sequential"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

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

// reason words a flag. It blames the tasks only if no other arm did differently on them.
func (r Report) reason(c Comparison, flag analysis.Flag) string {
	switch {
	case flag == analysis.ServedModel:
		return c.servedReason()
	case flag == RanApart:
		return fmt.Sprintf("in %s the two did not run side by side, and the model may have changed in between", view.Plural(c.ApartBlocks, "block"))
	case flag == analysis.DependsOnInvalid && c.Verdict == analysis.Lead:
		return "scoring the " + c.unscored() + " 0 or 1 would undo a finding"
	case flag == analysis.DependsOnInvalid:
		return "the " + c.unscored() + " could hide a difference"
	}
	for _, arm := range r.Arms {
		switch {
		case arm.Mean == nil:
		case flag == analysis.Floor && *arm.Mean > 0:
			return fmt.Sprintf("they all scored 0, though %s's mean is %s", arm.Name, view.Score(*arm.Mean))
		case flag == analysis.Ceiling && *arm.Mean < 1:
			return fmt.Sprintf("they all scored 1, though %s's mean is %s", arm.Name, view.Score(*arm.Mean))
		}
	}
	return cmp.Or(flagReasons[flag], view.Words(flag))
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

// remedy says what would settle a comparison, if that is worth doing.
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
	case c.Settle.Needs == analysis.NewExperiment && c.Bet != nil && c.Bet.State == sequential.Continue:
		return "its test reached the cap, so settling it takes a new experiment with more tasks or attempts"
	case c.Settle.Needs == analysis.NewExperiment:
		return "settling it takes a new experiment"
	case c.Settle.Needs == analysis.ValidTrials && r.Imported:
		return "settling it takes an import with their scores"
	case c.Settle.Needs == analysis.ValidTrials && r.State == notebook.OutOfBudget:
		return "running them again takes a larger budget"
	case c.Settle.Needs == analysis.ValidTrials && c.Bet != nil:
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
	case c.Bet != nil:
		return "its test has stopped, so settling it takes a new experiment with more tasks"
	case c.Tasks < analysis.BroadTasks:
		return fmt.Sprintf("settling it takes at least %s, not just more trials", view.Plural(analysis.BroadTasks-c.Tasks, "more task"))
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
	text += fmt.Sprintf(" (%s per task, here and in the control)", view.Plural(c.Settle.Attempts, "more attempt"))
	if r.State == notebook.OutOfBudget {
		return text + ", but the budget is spent"
	}
	if c.Settle.Attempts > analysis.ManyAttempts {
		text += ", and would be better spent on more tasks"
	}
	return text
}

// rounded keeps two digits of a forecast, which is all that it is good for.
func rounded(n int) int {
	unit := 1
	for n/unit >= 100 {
		unit *= 10
	}
	return (n + unit/2) / unit * unit
}

func roundedDollars(amount float64) string {
	if amount < 10 {
		return view.Dollars(&amount)
	}
	return fmt.Sprintf("$%d", rounded(int(math.Round(amount))))
}
