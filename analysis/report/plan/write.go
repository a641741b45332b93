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
	if p.MoreTasks != nil {
		options = append(options, option{"with more tasks", *p.MoreTasks})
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
		view.Figure("Tasks", func(o option) string { return strconv.Itoa(o.Tasks) }),
		view.Figure("Attempts", option.attemptRange),
		view.Figure("Trials", func(o option) string { return strconv.Itoa(o.Trials) }),
		view.Figure("To run", func(o option) string { return strconv.Itoa(o.Left) }),
		view.Figure("Cost", func(o option) string { return view.Dollars(o.Dollars) }),
		view.Figure("Time", func(o option) string { return view.Shown(o.Hours, hours, "unknown") }),
		view.Figure("Detects", func(o option) string { return view.Shown(o.Detectable, view.Score, "-") }),
		view.Figure("Power", func(o option) string { return view.Shown(o.Power, view.Percent, "-") }),
	}, p.options())}
	s.Notes = []string{"Cost and time are for the trials to run. Time is the agents' own, without setup or grading."}
	if p.Power == nil && p.MoreTasks == nil {
		return s
	}
	meaning := fmt.Sprintf("Power is the chance of finding a gain of %s.", effect(p.Effect))
	if p.Sequential == nil {
		meaning += fmt.Sprintf(" Detects is the smallest gain found %s of the time.", view.Percent(analysis.TargetPower))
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
	view.Figure("tasks", func(o option) string { return strconv.Itoa(o.Tasks) }),
}
