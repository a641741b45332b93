package report

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/rules"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Delivery says how often one of an arm's changes took effect.
type Delivery struct {
	Change  string `json:"change"`
	Trials  int    `json:"trials"`          // compared trials that recorded what was delivered
	Fired   *int   `json:"fired,omitempty"` // nil unless it is a rule
	Arrived int    `json:"arrived"`
}

// buildDelivery counts how often the arm's changes arrived. untested means that the two arms were in effect the
// same: no difference between them reached the model, and their other settings are equal.
func buildDelivery(arm, control experiments.Arm, m armPair) (all []Delivery, untested bool) {
	all = deliveries(arm, control, m.arm)
	arrived := slices.ContainsFunc(slices.Concat(all, deliveries(control, arm, m.control)), func(d Delivery) bool { return d.Arrived > 0 })
	return all, len(all) > 0 && !arrived && settingsDigest(arm) == settingsDigest(control)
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

// settingsDigest is the arm's digest without the settings that work only by being delivered.
func settingsDigest(arm experiments.Arm) string {
	arm.Prompt, arm.Notes, arm.Rules = experiments.Prompt{}, "", nil
	arm.Toolbox, arm.Instructions.Files = arm.Toolbox.NonProse(), nil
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

// undelivered describes the changes that arrived in no trial.
func (c Comparison) undelivered() string {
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

func (r Report) deliveries() render.Section {
	type row struct {
		Delivery
		arm string
	}
	var rows []row
	for _, c := range r.Comparisons {
		rows = append(rows, lists.Map(c.Delivery, func(d Delivery) row { return row{d, c.Arm} })...)
	}
	return render.Section{Title: "Did the change arrive?", Table: render.Tabulate([]render.Field[row]{
		render.Text(capitalised(r.Subject()), func(d row) string { return d.arm }),
		render.Text("Setting", func(d row) string { return d.Change }),
		render.Figure("Trials", func(d row) string { return render.OutOf(d.Arrived, d.Trials) }),
		render.Figure("Share", func(d row) string { return render.Percent(float64(d.Arrived) / float64(d.Trials)) }),
	}, rows), Notes: []string{"Counted from the requests that the model answered. A rule that stops a ticket counts when it fires."}}
}

// ItemUse says how much one arm used one skill, file, tool or MCP server.
type ItemUse struct {
	Arm     string `json:"arm"`
	Item    string `json:"item"`    // KIND:NAME, or instructions
	Trials  int    `json:"trials"`  // scored
	Reached int    `json:"reached"` // trials in which the model was shown it, or used it
	Used    int    `json:"used"`    // trials with a call that used it, or for a file also with its text in the prompt
	Calls   int    `json:"calls"`
}

func (u ItemUse) unused() bool { return u.Used == 0 }

// isText reports whether an item works by being read, so that it needs no call once it is in the prompt.
func isText(item string) bool {
	return item == experiments.InstructionsItem || strings.HasPrefix(item, experiments.FileItem)
}

func buildToolbox(arms []experiments.Arm, byArm map[string][]*notebook.Trial) (uses []ItemUse) {
	for _, arm := range arms {
		items, trials := arm.Items(), lists.Filter(byArm[arm.Name], isScored)
		if len(items) == 0 || len(trials) == 0 {
			continue
		}
		// Only the trials know which tools the servers had.
		for _, t := range trials {
			for _, name := range t.Delivered {
				if strings.HasPrefix(name, experiments.ToolItem) {
					items[name] = name
				}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(items)) {
			use := ItemUse{Arm: arm.Name, Item: name, Trials: len(trials)}
			for _, t := range trials {
				reached := slices.Contains(t.Delivered, name)
				use.Reached += oneIf(reached)
				use.Used += oneIf(t.Used[name] > 0 || reached && isText(name))
				use.Calls += t.Used[name]
			}
			uses = append(uses, use)
		}
	}
	return uses
}

// neverUsed describes the items that the model was offered and used in no trial.
func (r Report) neverUsed(c Comparison) string {
	var names []string
	for _, use := range r.Toolbox {
		if use.Arm == c.Arm && use.unused() && slices.ContainsFunc(c.Delivery, func(d Delivery) bool { return d.Change == use.Item && d.Arrived > 0 }) {
			names = append(names, use.Item)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf(" The model was offered %s, and never used it.", strings.Join(names, " and "))
}

func (r Report) toolbox() render.Section {
	return render.Section{Title: "Was the toolbox used?", Table: render.Tabulate([]render.Field[ItemUse]{
		render.Text("Arm", func(u ItemUse) string { return u.Arm }),
		render.Text("Item", func(u ItemUse) string { return u.Item }),
		render.Figure("Reached the model", func(u ItemUse) string { return render.OutOf(u.Reached, u.Trials) }),
		render.Figure("Used in", func(u ItemUse) string {
			if u.unused() {
				return "never"
			}
			return render.OutOf(u.Used, u.Trials)
		}),
		render.Figure("Calls", func(u ItemUse) string { return strconv.Itoa(u.Calls) }),
	}, r.Toolbox), Notes: []string{"Counted over scored trials. A call uses a skill by loading it or naming its folder, and a file by naming its path. A file in the prompt is used without a call."}}
}

// Retrieval counts an arm's scored trials that received all, some or none of the relevant docs.
type Retrieval struct {
	Retrieved notebook.Retrieved `json:"retrieved"`
	Passed    int                `json:"passed"`
	Failed    int                `json:"failed"` // did not pass
}

var retrievedWords = map[notebook.Retrieved]string{
	notebook.RetrievedAll: "retrieved", notebook.RetrievedSome: "partly retrieved", notebook.RetrievedNone: "not retrieved",
}

func buildRetrieval(scored []*notebook.Trial) (rows []Retrieval) {
	byAmount := lists.GroupBy(scored, func(t *notebook.Trial) notebook.Retrieved { return t.Retrieved })
	for _, amount := range []notebook.Retrieved{notebook.RetrievedAll, notebook.RetrievedSome, notebook.RetrievedNone} {
		if counts := count(byAmount[amount]); counts.Trials > 0 {
			rows = append(rows, Retrieval{Retrieved: amount, Passed: counts.Passed, Failed: counts.Trials - counts.Passed})
		}
	}
	return rows
}

func (r Report) retrieval() render.Section {
	type row = armItem[Retrieval]
	s := render.Section{Title: "Were the right docs retrieved?", Notes: []string{
		"Retrieved means that all that the task names as relevant reached the model: in the ticket that failed, if one did. Tasks and failed tickets that name nothing are left out.",
		"Better search can mend only the failures that were not retrieved. The rows hold different tasks, so their pass rates are no comparison.",
	}}
	for _, arm := range r.Arms {
		failed := map[notebook.Retrieved]int{}
		for _, one := range arm.Retrieval {
			failed[one.Retrieved] = one.Failed
		}
		anyway, missed := failed[notebook.RetrievedAll], failed[notebook.RetrievedSome]+failed[notebook.RetrievedNone]
		if anyway+missed > 0 {
			s.Sentences = append(s.Sentences, fmt.Sprintf("%s failed %s with relevant docs to find: %d not retrieved in full, %d retrieved and failed anyway.",
				arm.Name, render.Plural(anyway+missed, "trial"), missed, anyway))
		}
	}
	s.Table = tabulateByArm(r.Arms, func(a Arm) []Retrieval { return a.Retrieval },
		render.Text("Relevant docs", func(d row) string { return retrievedWords[d.item.Retrieved] }),
		render.Figure("Passed", func(d row) string { return strconv.Itoa(d.item.Passed) }),
		render.Figure("Failed", func(d row) string { return strconv.Itoa(d.item.Failed) }),
	)
	return s
}
