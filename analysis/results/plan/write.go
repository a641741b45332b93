package plan

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/power"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Write writes the plan. As CSV it has one row per size.
func (p Plan) Write(w io.Writer, format render.Format) error {
	return render.Write(w, format, p, p.document, csvFields, p.options())
}

// option is one row of the table of sizes.
type option struct {
	name string
	Size
}

func (p Plan) options() []option {
	options := []option{{"as written", p.Size}}
	if p.Sequential != nil {
		options[0].name = "at most"
	}
	if p.Needed != nil {
		options = append(options, option{"for the effect", *p.Needed})
	}
	if p.MoreTasks != nil {
		options = append(options, option{"with more tasks", *p.MoreTasks})
	}
	if p.Budget != nil && p.Budget.Buys != nil && p.Budget.Buys.Trials != p.Trials {
		options = append(options, option{"within the budget", *p.Budget.Buys})
	}
	return options
}

func (p Plan) document() render.Document {
	summary := render.Section{Sentences: p.sentences(), Scripted: p.Scripted, Notes: lists.Map(p.Warnings, func(w string) string { return "Warning: " + w })}
	return render.Document{Title: "Plan for " + p.Experiment, Sections: []render.Section{summary, p.sizes(), p.trialUse()}}
}

func (p Plan) sizes() render.Section {
	s := render.Section{Title: "Sizes", Table: render.Tabulate([]render.Field[option]{
		render.Text("Size", func(o option) string { return o.name }),
		render.Figure("Tasks", func(o option) string { return strconv.Itoa(o.Tasks) }),
		render.Figure("Attempts", option.attemptRange),
		render.Figure("Trials", func(o option) string { return strconv.Itoa(o.Trials) }),
		render.Figure("To run", func(o option) string { return strconv.Itoa(o.Left) }),
		render.Figure("Cost", func(o option) string { return render.Dollars(o.Dollars) }),
		render.Figure("Time", func(o option) string { return render.Shown(o.Hours, hours, "unknown") }),
		render.Figure("Detects", func(o option) string { return render.Shown(o.Detectable, render.Score, "-") }),
		render.Figure("Power", func(o option) string { return render.Shown(o.Power, render.Percent, "-") }),
	}, p.options())}
	s.Notes = []string{"Cost and time are for the trials to run. Time is the agents' own, without setup or grading."}
	if p.Power == nil && p.MoreTasks == nil {
		return s
	}
	meaning, detects := fmt.Sprintf("Power is the chance of finding a gain of %s.", effect(p.Effect)), "gain found"
	if p.Goal == experiments.Cheaper {
		meaning, detects = fmt.Sprintf("Power is the chance of showing that an arm is cheaper and no worse by %s, if it is as good and saves %s. Costs vary as Terminal-Bench's do.",
			effect(p.Effect), render.Percent(power.StatedSaving)), "tolerated loss at which that is shown"
	}
	if p.Sequential == nil {
		meaning += fmt.Sprintf(" Detects is the smallest %s %s of the time.", detects, render.Percent(analysis.TargetPower))
	}
	s.Notes = append(s.Notes, meaning, fmt.Sprintf("These figures come from running the test on simulated trials. The tasks' scores: %s. How far two arms differ from task to task: %s.",
		basisWords(p.Noise.Basis), spreadWords[p.Noise.Spread]))
	return s
}

var spreadWords = map[Source]string{
	SameArm:   "as in this arm's earlier trials",
	SameModel: "as between earlier arms of the same model",
	AnyArm:    "as between other models",
	Assumed:   "as between Terminal-Bench's agents",
}

func (p Plan) trialUse() render.Section {
	s := render.Section{Title: "Use per trial", Table: render.Tabulate([]render.Field[Arm]{
		render.Text("Arm", func(a Arm) string { return a.Name }),
		render.Figure("Cost", func(a Arm) string { return render.Dollars(a.Cost.Mean) }),
		render.Text("Cost from", func(a Arm) string { return basisWords(a.Cost.Basis) }),
		render.Figure("Time", func(a Arm) string { return render.Shown(a.Seconds.Mean, render.Duration, "unknown") }),
		render.Text("Time from", func(a Arm) string { return basisWords(a.Seconds.Basis) }),
	}, p.Arms)}
	if slices.ContainsFunc(p.Arms, func(a Arm) bool { return a.Cost.Mean == nil || a.Seconds.Mean == nil }) {
		s.Notes = []string{"To measure what is unknown, run one block: nightlab run FILE --smoke. A cost also needs the model's price."}
	}
	s.Notes = append(s.Notes, p.priceNotes()...)
	return s
}

// priceNotes says once what several arms share.
func (p Plan) priceNotes() (notes []string) {
	byPrice := lists.GroupBy(p.Arms, func(a Arm) string { return a.priceWords })
	for _, arm := range p.Arms {
		if names := lists.Map(byPrice[arm.priceWords], func(a Arm) string { return a.Name }); arm.priceWords != "" && arm.Name == names[0] {
			notes = append(notes, fmt.Sprintf("Price for %s: %s.", strings.Join(names, ", "), arm.priceWords))
		}
	}
	return notes
}

var sourceWords = map[Source]string{
	Free:      "nothing to pay",
	SameArm:   "the same arm",
	SameModel: "the same model",
	AnyArm:    "other models",
	Assumed:   "assumed to be like Terminal-Bench's, for want of repeated trials",
	Unknown:   "no history",
}

func basisWords(all []Basis) string {
	return strings.Join(lists.Map(all, func(b Basis) string {
		text := sourceWords[b.Source]
		if b.OtherTasks {
			text += " on other tasks"
		}
		if len(all) > 1 {
			text = render.Plural(b.Tasks, "task") + ": " + text
		}
		return text
	}), "; ")
}

var csvFields = []render.Field[option]{
	render.Text("size", func(o option) string { return o.name }),
	render.Figure("fewest_attempts", func(o option) string { return strconv.Itoa(o.Attempts[0]) }),
	render.Figure("most_attempts", func(o option) string { return strconv.Itoa(o.Attempts[1]) }),
	render.Figure("trials", func(o option) string { return strconv.Itoa(o.Trials) }),
	render.Figure("trials_left", func(o option) string { return strconv.Itoa(o.Left) }),
	render.Figure("cost_usd", func(o option) string { return render.Optional(o.Dollars) }),
	render.Figure("hours", func(o option) string { return render.Optional(o.Hours) }),
	render.Figure("detectable_effect", func(o option) string { return render.Optional(o.Detectable) }),
	render.Figure("power", func(o option) string { return render.Optional(o.Power) }),
	render.Figure("tasks", func(o option) string { return strconv.Itoa(o.Tasks) }),
}

func (p Plan) sentences() []string {
	sentences := []string{p.work()}
	if p.Power != nil && p.Sequential == nil {
		sentences = append(sentences, p.powerSentence())
	}
	if p.Sequential != nil && p.Left > 0 {
		sentences = append(sentences, p.Sequential.sentence(p.Goal))
	}
	if ways := p.waysToPower(); len(ways) > 0 && (p.Sequential == nil || p.Left > 0) {
		sentences = append(sentences, fmt.Sprintf("To find %s at least %s of the time, use %s.", p.sought(), render.Percent(analysis.TargetPower), strings.Join(ways, ", or ")))
	}
	if p.Looks > 0 {
		sentences = append(sentences, fmt.Sprintf("These arms have been compared before, so the figures allow for %s.", render.Plural(p.Looks, "further look")))
	}
	for _, why := range p.Repeats {
		sentences = append(sentences, why+".")
	}
	sentences = append(sentences, p.forks()...)
	if len(p.LeftOut) > 0 {
		sentences = append(sentences, fmt.Sprintf("History leaves out %s, so the verdicts will not cover %s.", render.Plural(len(p.LeftOut), "task"), render.Some(p.LeftOut)))
	}
	if p.Budget != nil && (!p.Budget.FromFile || p.Left > 0 && p.Budget.Buys != nil) {
		sentences = append(sentences, p.Budget.sentence(p.Size))
	}
	return sentences
}

// sought is what power is the chance of finding.
func (p Plan) sought() string {
	if p.Goal == experiments.Cheaper {
		return "a saving of " + render.Percent(power.StatedSaving)
	}
	return effect(p.Effect)
}

func (p Plan) work() string {
	compared := render.Plural(len(p.Arms), "arm")
	if p.Changes != nil {
		compared = render.Plural(len(p.Changes), "change") + " in mirrored pairs"
	}
	text := fmt.Sprintf("%s: %s, %s and %s per task.", render.Plural(p.Trials, "trial"), render.Plural(p.Tasks, "task"), compared, p.attempts())
	if p.Sequential != nil {
		text = "At most " + text
	}
	switch done := p.Trials - p.Left; {
	case p.Left == 0 && p.Sequential != nil:
		return text + " It has stopped."
	case p.Left == 0:
		return text + " All are done."
	case done > 0 && p.Sequential != nil:
		text += fmt.Sprintf(" Spent: %s. Left: at most %d.", render.Dollars(p.Spent), p.Left)
	case done > 0:
		text += fmt.Sprintf(" Done: %d (spent: %s). Left: %d.", done, render.Dollars(p.Spent), p.Left)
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

func (p Plan) powerSentence() string {
	if p.Goal == experiments.Cheaper {
		return fmt.Sprintf("Its chance of showing %s, with a loss of %s ruled out, is %s.", p.sought(), effect(p.Effect), render.Percent(*p.Power))
	}
	text := "It is too small to detect any difference reliably."
	if p.Detectable != nil {
		text = fmt.Sprintf("The smallest difference it can reliably detect is %s.", render.Score(*p.Detectable))
	}
	return text + fmt.Sprintf(" Its chance of detecting %s is %s.", effect(p.Effect), render.Percent(*p.Power))
}

// waysToPower words the sizes that reach the target power, if the plan's own is not one.
func (p Plan) waysToPower() (ways []string) {
	if p.Needed != nil && !p.hasPower() {
		ways = append(ways, p.Needed.attempts()+" per task")
	}
	if p.MoreTasks != nil {
		ways = append(ways, render.Plural(p.MoreTasks.Tasks-p.Tasks, "more task")+" like these")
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
		return fmt.Sprintf("%s buys about %d of the %s to run.", subject, b.Buys.Left, render.Plural(written.Left, "trial"))
	case b.Buys.Trials == written.Trials:
		return subject + " should cover the experiment as written."
	case b.Buys.Attempts[1] == maxAttempts:
		return subject + " covers as many attempts as a file may ask for."
	}
	return fmt.Sprintf("%s buys about %s: %s per task in all.", subject, render.Plural(b.Buys.Left, "trial"), b.Buys.attempts())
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
		warnings = append(warnings, fmt.Sprintf("On these tasks, even %d attempts each would not reliably detect %s. Add tasks, or aim for a larger effect.", maxSearchAttempts, p.sought()))
	case p.Needed != nil && p.Needed.Attempts[1] > analysis.ManyAttempts:
		warnings = append(warnings, fmt.Sprintf("Detecting %s takes over %d attempts per task. Add tasks, or aim for a larger effect.",
			p.sought(), analysis.ManyAttempts))
	}
	if p.Attempts[1] > analysis.ManyAttempts {
		warnings = append(warnings, fmt.Sprintf("The file asks for over %d attempts per task. The same trials would say more on more tasks.", analysis.ManyAttempts))
	}
	return warnings
}

func (s Size) attempts() string {
	if s.Attempts[0] == s.Attempts[1] {
		return render.Plural(s.Attempts[0], "attempt")
	}
	return s.attemptRange() + " attempts"
}

func (s Size) attemptRange() string {
	if s.Attempts[0] == s.Attempts[1] {
		return fmt.Sprint(s.Attempts[0])
	}
	return fmt.Sprintf("%d to %d", s.Attempts[0], s.Attempts[1])
}

func dollars(amount float64) string { return render.Dollars(&amount) }
func effect(size float64) string    { return render.Significant(size) }

func hours(h float64) string {
	switch {
	case h >= 1:
		return render.Tenths(h) + " h"
	case h*secondsPerHour >= 60:
		return fmt.Sprintf("%.0f min", h*60)
	}
	return render.Duration(h * secondsPerHour)
}

// forks says which arms share the control's work, and why the others cannot.
func (p Plan) forks() []string {
	var forked, sentences []string
	for _, arm := range p.Arms {
		if arm.Forked {
			forked = append(forked, arm.Name)
		} else if arm.WhyWhole != "" {
			sentences = append(sentences, fmt.Sprintf("Not forked: %s runs whole, because %s.", arm.Name, arm.WhyWhole))
		}
	}
	if len(forked) == 0 {
		return sentences
	}
	return append([]string{"Forked from the control: " + strings.Join(forked, ", ") + ". Shared work is paid for once, which the estimates leave out."}, sentences...)
}
