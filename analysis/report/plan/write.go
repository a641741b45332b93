package plan

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Write writes the plan. As CSV it has one row per size.
func (p Plan) Write(w io.Writer, format view.Format) error {
	return view.Write(w, format, p, p.document, record, p.options())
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
	if p.Budget != nil && p.Budget.Buys != nil && p.Budget.Buys.Trials != p.Trials {
		options = append(options, option{"within the budget", *p.Budget.Buys})
	}
	return options
}

func (p Plan) document() view.Document {
	summary := view.Section{Sentences: p.sentences(), Notes: lists.Map(p.Warnings, func(w string) string { return "Warning: " + w })}
	if p.Scripted {
		summary.Notes = append(summary.Notes, view.ScriptedNote)
	}
	return view.Document{Title: "Plan for " + p.Experiment, Sections: []view.Section{summary, p.sizes(), p.trialUse()}}
}

func (p Plan) sizes() view.Section {
	s := view.Section{Title: "Sizes", Table: view.Tabulate([]view.Field[option]{
		view.Text("Size", func(o option) string { return o.name }),
		view.Figure("Attempts", option.attemptRange),
		view.Figure("Trials", func(o option) string { return strconv.Itoa(o.Trials) }),
		view.Figure("To run", func(o option) string { return strconv.Itoa(o.Left) }),
		view.Figure("Cost", func(o option) string { return view.Dollars(o.Dollars) }),
		view.Figure("Time", func(o option) string { return view.Shown(o.Hours, hours, "unknown") }),
		view.Figure("Detects", func(o option) string { return view.Shown(o.Detectable, view.Score, "-") }),
		view.Figure("Power", func(o option) string { return view.Shown(o.Power, view.Percent, "-") }),
	}, p.options())}
	s.Notes = []string{"Cost and time are for the trials to run. Time is the agents' own, without setup or grading."}
	if p.Sequential != nil {
		s.Notes = append(s.Notes, fmt.Sprintf("The expected sizes are simulated, one block at a time, with a variance of %s between two trials of a task (%s).",
			view.Score(p.Noise.Variance), basisWords(p.Noise.Basis)))
	}
	if p.Power != nil {
		s.Notes = append(s.Notes,
			fmt.Sprintf("Detects is the smallest difference found %s of the time. Power is the chance of finding %s.",
				view.Percent(analysis.TargetPower), effect(p.Effect)),
			fmt.Sprintf("Both rest on a variance of %s between two trials of a task (%s).", view.Score(p.Noise.Variance), basisWords(p.Noise.Basis)))
	}
	return s
}

func (p Plan) trialUse() view.Section {
	s := view.Section{Title: "Use per trial", Table: view.Tabulate([]view.Field[Arm]{
		view.Text("Arm", func(a Arm) string { return a.Name }),
		view.Figure("Cost", func(a Arm) string { return view.Dollars(a.Cost.Mean) }),
		view.Text("Cost from", func(a Arm) string { return basisWords(a.Cost.Basis) }),
		view.Figure("Time", func(a Arm) string { return view.Shown(a.Seconds.Mean, view.Duration, "unknown") }),
		view.Text("Time from", func(a Arm) string { return basisWords(a.Seconds.Basis) }),
	}, p.Arms)}
	if slices.ContainsFunc(p.Arms, func(a Arm) bool { return a.Cost.Mean == nil || a.Seconds.Mean == nil }) {
		s.Notes = []string{"To measure what is unknown, run one block: nightlab run FILE --smoke. A cost also needs the model's price."}
	}
	s.Notes = append(s.Notes, p.priceNotes()...)
	return s
}

// priceNotes says once what several arms share.
func (p Plan) priceNotes() []string {
	var prices []string
	arms := map[string][]string{}
	for _, arm := range lists.Filter(p.Arms, func(a Arm) bool { return a.priceWords != "" }) {
		if arms[arm.priceWords] == nil {
			prices = append(prices, arm.priceWords)
		}
		arms[arm.priceWords] = append(arms[arm.priceWords], arm.Name)
	}
	return lists.Map(prices, func(words string) string {
		return fmt.Sprintf("Price for %s: %s.", strings.Join(arms[words], ", "), words)
	})
}

var sourceWords = map[Source]string{
	Free:      "nothing to pay",
	SameArm:   "the same arm",
	SameModel: "the same model",
	AnyArm:    "other models",
	Assumed:   "assumed, for want of repeated trials",
	Unknown:   "no history",
}

func basisWords(all []Basis) string {
	return strings.Join(lists.Map(all, func(b Basis) string {
		text := sourceWords[b.Source]
		if b.OtherTasks {
			text += " on other tasks"
		}
		if len(all) > 1 {
			text = view.Plural(b.Tasks, "task") + ": " + text
		}
		return text
	}), "; ")
}

var record = []view.Field[option]{
	view.Text("size", func(o option) string { return o.name }),
	view.Figure("fewest_attempts", func(o option) string { return strconv.Itoa(o.Attempts[0]) }),
	view.Figure("most_attempts", func(o option) string { return strconv.Itoa(o.Attempts[1]) }),
	view.Figure("trials", func(o option) string { return strconv.Itoa(o.Trials) }),
	view.Figure("trials_left", func(o option) string { return strconv.Itoa(o.Left) }),
	view.Figure("cost_usd", func(o option) string { return view.Optional(o.Dollars) }),
	view.Figure("hours", func(o option) string { return view.Optional(o.Hours) }),
	view.Figure("detectable_effect", func(o option) string { return view.Optional(o.Detectable) }),
	view.Figure("power", func(o option) string { return view.Optional(o.Power) }),
}
