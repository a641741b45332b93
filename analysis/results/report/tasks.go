package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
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

// TaskChange is how often an arm and its control passed one task.
type TaskChange struct {
	Task    string    `json:"task"`
	Arm     PassCount `json:"arm"`
	Control PassCount `json:"control"`
}

// PassCount is the passes among some scored trials.
type PassCount struct {
	Passed int `json:"passed"`
	Scored int `json:"scored"`
}

// fewestAttempts is how many attempts each arm needs before one task's p can reach analysis.Alpha.
const fewestAttempts = 4

func (t ScoreCounts) passes() PassCount { return PassCount{t.Passed, t.Scored()} }

func (p PassCount) rate() float64 { return float64(p.Passed) / float64(p.Scored) }

// sharedTasks counts the passes on each task that both sides have trials of.
func sharedTasks(arm, control []*notebook.Trial) (shared []TaskChange) {
	controls := lists.GroupBy(control, taskOf)
	for task, own := range lists.GroupBy(arm, taskOf) {
		if other := controls[task]; other != nil {
			shared = append(shared, TaskChange{task, count(own).passes(), count(other).passes()})
		}
	}
	slices.SortFunc(shared, func(a, b TaskChange) int { return cmp.Compare(a.Task, b.Task) })
	return shared
}

// changedTasks lists the tasks whose passes differ by more than chance, the clearest first.
// It lists as many as it can while the expected false discovery rate stays within analysis.Alpha.
func changedTasks(tasks []TaskChange) (broke, fixed []TaskChange) {
	type candidate struct {
		TaskChange
		p float64
	}
	var candidates []candidate
	var byLuck []allocation
	for _, task := range tasks {
		seen, possible := task.allocations()
		if seen.p <= analysis.Alpha {
			candidates = append(candidates, candidate{task, seen.p})
		}
		byLuck = append(byLuck, slices.DeleteFunc(possible, func(s allocation) bool { return s.p > analysis.Alpha })...)
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.p, b.p) })
	slices.SortFunc(byLuck, func(a, b allocation) int { return cmp.Compare(a.p, b.p) })
	named, expected := 0, 0.0
	for i, c := range candidates {
		for ; len(byLuck) > 0 && byLuck[0].p <= c.p*(1+1e-9); byLuck = byLuck[1:] {
			expected += byLuck[0].chance
		}
		if expected <= analysis.Alpha*float64(i+1) {
			named = i + 1
		}
	}
	broke, fixed = []TaskChange{}, []TaskChange{}
	for _, c := range candidates[:named] {
		if c.Arm.rate() < c.Control.rate() {
			broke = append(broke, c.TaskChange)
		} else {
			fixed = append(fixed, c.TaskChange)
		}
	}
	return broke, fixed
}

// allocation is one way in which a task's passes could be divided between two identical arms.
type allocation struct {
	chance float64
	p      float64 // of Fisher's exact test: twice the smaller tail
}

func (t TaskChange) allocations() (seen allocation, possible []allocation) {
	passes := t.Arm.Passed + t.Control.Passed
	least, most := max(0, passes-t.Control.Scored), min(passes, t.Arm.Scored)
	if least == most {
		return allocation{chance: 1, p: 1}, nil
	}
	possible = make([]allocation, most-least+1)
	below, above := 0.0, 0.0
	for i := range possible {
		chance := analysis.Hypergeometric(least+i, t.Arm.Scored, passes, t.Arm.Scored+t.Control.Scored)
		below += chance
		possible[i] = allocation{chance, 2 * below}
	}
	for i := range slices.Backward(possible) {
		above += possible[i].chance
		possible[i].p = min(possible[i].p, 2*above, 1)
	}
	return possible[t.Arm.Passed-least], possible
}

func (t TaskChange) counts() string {
	return render.OutOf(t.Control.Passed, t.Control.Scored) + " to " + render.OutOf(t.Arm.Passed, t.Arm.Scored)
}

// changes lists every task that an arm broke or fixed.
func (r Report) changes() render.Section {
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
	s := render.Section{Title: "Broken and fixed", Table: render.Tabulate([]render.Field[row]{
		render.Text("Arm", func(t row) string { return t.arm }),
		render.Text("Change", func(t row) string { return t.verb }),
		render.Text("Task", func(t row) string { return t.Task }),
		render.Figure("Passes", row.counts),
	}, rows[:min(len(rows), shownTasks)])}
	s.Notes = []string{"Passes go from the control's to the arm's. Luck would explain about one in twenty of these at most."}
	if len(rows) > shownTasks {
		s.Notes = append(s.Notes, fmt.Sprintf("These are %d of %d. --format json has all.", shownTasks, len(rows)))
	}
	return s
}
