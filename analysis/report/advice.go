package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const namedTasks = 3

// actionWords is an action in a table's cell, and as a sentence about an arm.
type actionWords struct{ label, headline string }

var actions = map[Action]actionWords{
	Adopt:     {"adopt", "Adopt %s."},
	Drop:      {"drop", "Drop %s."},
	Either:    {"either", "Use either %s or the control."},
	Review:    {"review", "Review %s before you decide."},
	Finish:    {"finish the run", "Finish the run before you judge %s."},
	RunMore:   {"run more", "Run more trials of %s."},
	AddTasks:  {"add tasks", "Try %s on more tasks."},
	Fix:       {"fix", "Fix the trials of %s."},
	Undecided: {"undecided", "Undecided on %s."},
}

func (r Report) words(action Action) actionWords {
	if r.Imported && action == RunMore {
		return actionWords{"import more", "Import more trials of %s."}
	}
	return actions[action]
}

// advice is an arm's paragraph: what to do, the verdict behind that, and what else the arm changed.
func (r Report) advice(c Comparison) string {
	control := c.Control
	if control == r.Control {
		control = "the control"
	}
	d := c.Decision
	text := fmt.Sprintf(r.words(d.Action).headline, c.Arm) + " " + r.opening(c, "it", control)
	if c.Untested || c.Tasks == 0 {
		return text
	}
	return text + r.size(c) + c.passesAndCost() + d.objections() + taskList("broke", d.Broke) + taskList("fixed", d.Fixed)
}

// size says when a finding is too small to act on, or may be.
func (r Report) size(c Comparison) string {
	const smallest = "the smallest difference worth acting on (design.effect)."
	switch {
	case c.Decision.BelowEffect:
		return fmt.Sprintf(" That is under %s, %s", view.Score(r.Effect), smallest)
	case c.found(analysis.Better) && *c.Difference < r.Effect-0.005: // it must not round to the effect
		return fmt.Sprintf(" That may be under %s, %s", view.Score(r.Effect), smallest)
	}
	return ""
}

func (c Comparison) passesAndCost() string {
	d, opening := c.Decision, " It"
	if slices.Contains(d.Concerns, PassesDisagree) {
		opening = " But it"
	}
	text := fmt.Sprintf("%s passes %s of trials against %s", opening, view.Percent(d.PassRates.Arm), view.Percent(d.PassRates.Control))
	switch {
	case d.Cost != "":
		text += fmt.Sprintf(", and is %s, at %s", d.Cost, costRatio(*c.Ratios.Cost))
	case c.Ratios.Cost != nil:
		text += ", at " + costRatio(*c.Ratios.Cost)
	}
	return text + "."
}

func costRatio(r analysis.Ratio) string { return view.Times(r.Ratio) + " the cost" + ratioRange(r) }

// objections words the concerns that the rest of the paragraph does not show.
func (d Decision) objections() (text string) {
	if slices.Contains(d.Concerns, FlaggedTrials) {
		text += " The verdict rests on flagged trials."
	}
	if slices.Contains(d.Concerns, ScreenedTasks) {
		text += " Harm on the tasks that history left out could outweigh this."
	}
	return text
}

func taskList(verb string, tasks []TaskChange) string {
	if len(tasks) == 0 {
		return ""
	}
	text := strings.Join(lists.Map(tasks[:min(len(tasks), namedTasks)], func(t TaskChange) string {
		return fmt.Sprintf("%s (%s)", t.Task, t.counts())
	}), ", ")
	if len(tasks) > namedTasks {
		text = fmt.Sprintf("%s, such as %s and %s", view.Plural(len(tasks), "task"), tasks[0].Task, tasks[1].Task)
	}
	return " It " + verb + " " + text + "."
}

func (t TaskChange) counts() string {
	return view.OutOf(t.Control.Passed, t.Control.Scored) + " to " + view.OutOf(t.Arm.Passed, t.Arm.Scored)
}

// changes lists every task that an arm broke or fixed.
func (r Report) changes() view.Section {
	type row struct {
		TaskChange
		arm, verb string
	}
	var rows []row
	for _, c := range r.ranked() {
		rows = slices.Concat(rows,
			lists.Map(c.Decision.Broke, func(t TaskChange) row { return row{t, c.Arm, "broke"} }),
			lists.Map(c.Decision.Fixed, func(t TaskChange) row { return row{t, c.Arm, "fixed"} }))
	}
	s := view.Section{Title: "Broken and fixed", Table: view.Tabulate([]view.Field[row]{
		view.Text("Arm", func(t row) string { return t.arm }),
		view.Text("Change", func(t row) string { return t.verb }),
		view.Text("Task", func(t row) string { return t.Task }),
		view.Figure("Passes", row.counts),
	}, rows[:min(len(rows), shownTasks)])}
	s.Notes = []string{"Passes go from the control's to the arm's. Luck would explain about one in twenty of these at most."}
	if len(rows) > shownTasks {
		s.Notes = append(s.Notes, fmt.Sprintf("These are %d of %d. --format json has all.", shownTasks, len(rows)))
	}
	return s
}
