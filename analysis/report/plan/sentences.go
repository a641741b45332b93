package plan

import (
	"fmt"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
)

func (p Plan) sentences() []string {
	sentences := []string{p.work()}
	if p.Power != nil && p.Sequential == nil {
		sentences = append(sentences, p.reach())
	}
	if p.Sequential != nil && p.Left > 0 {
		sentences = append(sentences, p.Sequential.sentence())
	}
	if ways := p.waysToPower(); len(ways) > 0 && (p.Sequential == nil || p.Left > 0) {
		sentences = append(sentences, fmt.Sprintf("To find %s at least %s of the time, use %s.", effect(p.Effect), view.Percent(analysis.TargetPower), strings.Join(ways, ", or ")))
	}
	if p.Looks > 0 {
		sentences = append(sentences, fmt.Sprintf("These arms have been compared before, so the figures allow for %s.", view.Plural(p.Looks, "further look")))
	}
	for _, why := range p.Repeats {
		sentences = append(sentences, why+".")
	}
	sentences = append(sentences, p.forks()...)
	if len(p.LeftOut) > 0 {
		sentences = append(sentences, fmt.Sprintf("History leaves out %s, so the verdicts will not cover %s.", view.Plural(len(p.LeftOut), "task"), view.Some(p.LeftOut)))
	}
	if p.Budget != nil && (!p.Budget.FromFile || p.Left > 0 && p.Budget.Buys != nil) {
		sentences = append(sentences, p.Budget.sentence(p.Size))
	}
	return sentences
}

func (p Plan) work() string {
	text := fmt.Sprintf("%s: %s, %s and %s per task.",
		view.Plural(p.Trials, "trial"), view.Plural(p.Tasks, "task"), view.Plural(len(p.Arms), "arm"), p.attempts())
	if p.Sequential != nil {
		text = "At most " + text
	}
	switch done := p.Trials - p.Left; {
	case p.Left == 0 && p.Sequential != nil:
		return text + " It has stopped."
	case p.Left == 0:
		return text + " All are done."
	case done > 0 && p.Sequential != nil:
		text += fmt.Sprintf(" Spent: %s. Left: at most %d.", view.Dollars(p.Spent), p.Left)
	case done > 0:
		text += fmt.Sprintf(" Done: %d (spent: %s). Left: %d.", done, view.Dollars(p.Spent), p.Left)
	}
	return text + fmt.Sprintf(" Cost: %s. Time, %d at once: %s.",
		about(p.Dollars, p.Most.Dollars, dollars), p.Concurrency, about(p.Hours, p.Most.Hours, hours))
}

func about(estimate, most *float64, format func(float64) string) string {
	switch {
	case estimate != nil && *estimate == 0:
		return "none"
	case estimate != nil:
		return "about " + format(*estimate)
	case most != nil:
		return "unknown, but its limits allow about " + format(*most)
	}
	return "unknown"
}

func (p Plan) reach() string {
	text := "It is too small to detect any difference reliably."
	if p.Detectable != nil {
		text = fmt.Sprintf("The smallest difference it can reliably detect is %s.", view.Score(*p.Detectable))
	}
	return text + fmt.Sprintf(" Its chance of detecting %s is %s.", effect(p.Effect), view.Percent(*p.Power))
}

// waysToPower words the sizes that reach the target power, if the plan's own is not one.
func (p Plan) waysToPower() (ways []string) {
	if p.Needed != nil && !p.hasPower() {
		ways = append(ways, p.Needed.attempts()+" per task")
	}
	if p.MoreTasks != nil {
		ways = append(ways, view.Plural(p.MoreTasks.Tasks-p.Tasks, "more task")+" like these")
	}
	return ways
}

func (b Budget) sentence(written Size) string {
	var amounts []string
	if b.Dollars != nil {
		amounts = append(amounts, dollars(*b.Dollars))
	}
	if b.Hours != nil {
		amounts = append(amounts, hours(*b.Hours))
	}
	subject := "A budget of " + strings.Join(amounts, " and ")
	if b.FromFile {
		subject = "The file's budget, with " + strings.Join(amounts, " and ") + " left,"
	}
	switch {
	case b.Buys == nil:
		return subject + " cannot be turned into trials until a trial's use is known."
	case b.Buys.Trials < written.Trials:
		return fmt.Sprintf("%s buys about %d of the %s to run.", subject, b.Buys.Left, view.Plural(written.Left, "trial"))
	case b.Buys.Trials == written.Trials:
		return subject + " should cover the experiment as written."
	case b.Buys.Attempts[1] == mostAttempts:
		return subject + " covers as many attempts as a file may ask for."
	}
	return fmt.Sprintf("%s buys about %s: %s per task in all.", subject, view.Plural(b.Buys.Left, "trial"), b.Buys.attempts())
}

func (p Plan) warnings() []string {
	warnings := []string{}
	switch {
	case len(p.Arms) < 2:
		warnings = append(warnings, "With one arm there is nothing to compare, so no effect to detect.")
	case p.Tasks < analysis.BroadTasks:
		warnings = append(warnings, fmt.Sprintf("A finding takes at least %d tasks, however many attempts there are. Add tasks.", analysis.BroadTasks))
	case p.Sequential != nil:
		return append(warnings, p.Sequential.warnings()...)
	case p.Needed == nil && !p.hasPower():
		warnings = append(warnings, fmt.Sprintf("On these tasks, even %d attempts each would not reliably detect %s. Add tasks, or aim for a larger effect.", searchedAttempts, effect(p.Effect)))
	case p.Needed != nil && p.Needed.Attempts[1] > analysis.ManyAttempts:
		warnings = append(warnings, fmt.Sprintf("Detecting %s takes over %d attempts per task. Add tasks, or aim for a larger effect.",
			effect(p.Effect), analysis.ManyAttempts))
	}
	if p.Attempts[1] > analysis.ManyAttempts {
		warnings = append(warnings, fmt.Sprintf("The file asks for over %d attempts per task. The same trials would say more on more tasks.", analysis.ManyAttempts))
	}
	return warnings
}

func (s Size) attempts() string {
	if s.Attempts[0] == s.Attempts[1] {
		return view.Plural(s.Attempts[0], "attempt")
	}
	return s.attemptRange() + " attempts"
}

func (s Size) attemptRange() string {
	if s.Attempts[0] == s.Attempts[1] {
		return fmt.Sprint(s.Attempts[0])
	}
	return fmt.Sprintf("%d to %d", s.Attempts[0], s.Attempts[1])
}

func dollars(amount float64) string { return view.Dollars(&amount) }
func effect(size float64) string    { return view.Significant(size) }

func hours(h float64) string {
	switch {
	case h >= 1:
		return view.Tenths(h) + " h"
	case h*secondsPerHour >= 60:
		return fmt.Sprintf("%.0f min", h*60)
	}
	return view.Duration(h * secondsPerHour)
}
