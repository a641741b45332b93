package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	shownTasks = 100
	namedArms  = 6 // more are numbered, so that a task keeps to one row
)

func (r Report) byTask() render.Section {
	columns, notes := r.armColumns()
	s := render.Section{Role: render.TaskScores, Title: "Tasks", Notes: notes}
	fields := append([]render.Field[Task]{render.Text("Task", func(t Task) string { return t.Name })}, columns...)
	if slices.ContainsFunc(r.Tasks, func(t Task) bool { return t.Solutions != nil && *t.Solutions > 0 }) {
		fields = append(fields, render.Figure("Solutions", func(t Task) string { return render.Shown(t.Solutions, strconv.Itoa, "") }))
		s.Notes = append(s.Notes, "Solutions counts the distinct diffs that passed, over all arms.")
	}
	if unsolved := lists.Filter(r.Tasks, Task.unsolved); len(unsolved) == len(r.Tasks) {
		s.Notes = append(s.Notes, "No arm ever passed a task.")
	} else if len(unsolved) > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("No arm ever passed %d of the %s.", len(unsolved), render.Plural(len(r.Tasks), "task")))
	}
	tasks := r.Tasks
	if len(tasks) > shownTasks {
		tasks = slices.Clone(tasks)
		slices.SortStableFunc(tasks, func(a, b Task) int { return cmp.Compare(b.spread(), a.spread()) })
		tasks = tasks[:shownTasks]
		s.Notes = append(s.Notes, fmt.Sprintf("These are the %d of %d tasks on which the arms differ most. --format json has all.", shownTasks, len(r.Tasks)))
	}
	s.Table = render.Tabulate(fields, tasks)
	return s
}

func (r Report) armColumns() (columns []render.Field[Task], notes []string) {
	if len(r.Arms) <= namedArms {
		for i, arm := range r.Arms {
			columns = append(columns, render.Figure(arm.Name, func(t Task) string { return t.Arms[i].text() }))
		}
		return columns, []string{"Each cell is a mean score, then (passed/scored trials)."}
	}
	meaning, text := "passed/scored trials", func(c Cell) string { return render.OutOf(c.Passed, c.Scored()) }
	if slices.ContainsFunc(r.Arms, func(a Arm) bool { return a.Partial > 0 }) || r.Pass == nil || *r.Pass < 1 {
		meaning, text = "a mean score", func(c Cell) string { return render.Shown(c.Mean, render.Score, "-") }
	}
	var legend []string
	for i, arm := range r.Arms {
		legend = append(legend, fmt.Sprintf("%d=%s", i+1, arm.Name))
		columns = append(columns, render.Figure(strconv.Itoa(i+1), func(t Task) string { return text(t.Arms[i]) }))
	}
	return columns, []string{"Each cell is " + meaning + ". The arms are: " + strings.Join(legend, ", ") + "."}
}

func (c Cell) text() string {
	switch {
	case c.Trials == 0:
		return "-"
	case c.Mean == nil:
		return fmt.Sprintf("%d invalid", c.Invalid)
	case c.Invalid > 0:
		return fmt.Sprintf("%s (%d/%d, %d invalid)", render.Score(*c.Mean), c.Passed, c.Scored(), c.Invalid)
	}
	return fmt.Sprintf("%s (%d/%d)", render.Score(*c.Mean), c.Passed, c.Scored())
}

// unsolved reports whether the task was scored, but never passed.
func (t Task) unsolved() bool {
	return t.spread() >= 0 && !slices.ContainsFunc(t.Arms, func(c Cell) bool { return c.Passed > 0 })
}

// spread is the best arm's mean less the worst's; it is negative when no arm has one.
func (t Task) spread() float64 {
	low, high := 1.0, 0.0
	for _, c := range t.Arms {
		if c.Mean != nil {
			low, high = min(low, *c.Mean), max(high, *c.Mean)
		}
	}
	return high - low
}
