package report

import (
	"reflect"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Delivery says how often one of an arm's changes took effect.
type Delivery struct {
	Change  string `json:"change"`
	Trials  int    `json:"trials"`          // compared, with delivery on record
	Fired   *int   `json:"fired,omitempty"` // nil unless it is a rule
	Arrived int    `json:"arrived"`
}

// buildDelivery also reports whether the two arms were in effect the same. They
// were not if the arm lacks something that reached the control, or has another model.
func buildDelivery(arm, control experiments.Arm, m matchup) (all []Delivery, untested bool) {
	all = deliveries(arm, control, m.arm)
	arrived := slices.ContainsFunc(slices.Concat(all, deliveries(control, arm, m.control)), func(d Delivery) bool { return d.Arrived > 0 })
	return all, len(all) > 0 && !arrived && bare(arm) == bare(control)
}

// deliveries counts what one arm has and the other lacks.
func deliveries(arm, other experiments.Arm, trials []*notebook.Trial) []Delivery {
	trials = lists.Filter(trials, func(t *notebook.Trial) bool { return isScored(t) && t.Delivered != nil })
	if len(trials) == 0 {
		return []Delivery{}
	}
	all := lists.Map(arm.Changes(other), func(change string) Delivery { return countDelivery(change, trials) })
	for _, rule := range arm.Rules {
		// A rule that stops sends nothing: it takes effect by firing.
		if rule.Stop && !slices.ContainsFunc(other.Rules, func(r rules.Rule) bool { return reflect.DeepEqual(r, rule) }) {
			d := countDelivery(transcript.RuleChange(rule.Name), trials)
			d.Arrived = *d.Fired
			all = append(all, d)
		}
	}
	return all
}

// bare is the digest of all that an arm sets apart from what is delivered.
func bare(arm experiments.Arm) string {
	arm.Prompt, arm.Notes, arm.Rules = experiments.Prompt{}, "", nil
	arm.Toolbox = arm.Toolbox.Silent()
	if arm.Docs != nil && arm.Docs.Deliver != experiments.AsTool { // a tool is offered even if it is never called
		arm.Docs = nil
	}
	return arm.Digest()
}

func countDelivery(change string, trials []*notebook.Trial) Delivery {
	d, fired := Delivery{Change: change, Trials: len(trials)}, 0
	rule, isRule := ruleOf(change)
	for _, t := range trials {
		fired += oneIf(slices.Contains(t.RulesFired, rule))
		d.Arrived += oneIf(slices.Contains(t.Delivered, change))
	}
	d.Fired = when(&fired, isRule)
	return d
}

func ruleOf(change string) (string, bool) {
	return strings.CutPrefix(change, transcript.RuleChange(""))
}

// missed words the changes that arrived in no trial.
func (c Comparison) missed() string {
	never := lists.Filter(c.Delivery, func(d Delivery) bool { return d.Arrived == 0 })
	return strings.Join(lists.Map(never, func(d Delivery) string {
		rule, isRule := ruleOf(d.Change)
		switch {
		case !isRule:
			return d.Change + " was in no request"
		case *d.Fired == 0:
			return "rule " + rule + " never fired"
		}
		return "rule " + rule + " fired, but no answered request followed"
	}), "; ")
}

func (r Report) deliveries() view.Section {
	type row struct {
		Delivery
		arm string
	}
	var rows []row
	for _, c := range r.Comparisons {
		rows = append(rows, lists.Map(c.Delivery, func(d Delivery) row { return row{d, c.Arm} })...)
	}
	return view.Section{Title: "Did the change arrive?", Table: view.Tabulate([]view.Field[row]{
		view.Text("Arm", func(d row) string { return d.arm }),
		view.Text("Change", func(d row) string { return d.Change }),
		view.Figure("Trials", func(d row) string { return view.OutOf(d.Arrived, d.Trials) }),
		view.Figure("Share", func(d row) string { return view.Percent(float64(d.Arrived) / float64(d.Trials)) }),
	}, rows), Notes: []string{"Counted from the requests that the model answered. A rule that stops a ticket counts when it fires."}}
}
