package report

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// TaskChange is how often an arm and its control passed one task.
type TaskChange struct {
	Task    string    `json:"task"`
	Arm     PassCount `json:"arm"`
	Control PassCount `json:"control"`

	// Other changes push the two trials of a mirrored pair apart, so they are not independent, as Fisher's test assumes.
	mirrored bool
	split    int // the mirrored pairs in which just one trial passed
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
func sharedTasks(arm, control []*notebook.Trial, mirrored bool) (shared []TaskChange) {
	controls := lists.GroupBy(control, taskOf)
	for task, own := range lists.GroupBy(arm, taskOf) {
		if other := controls[task]; other != nil {
			change := TaskChange{Task: task, Arm: count(own).passes(), Control: count(other).passes(), mirrored: mirrored}
			if mirrored {
				for _, passed := range lists.GroupBy(lists.Filter(slices.Concat(own, other), isPassed), blockOf) {
					change.split += len(passed) % 2
				}
			}
			shared = append(shared, change)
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
	p      float64 // twice the smaller tail: Fisher's exact test, or for mirrored pairs the sign test
}

func (t TaskChange) allocations() (seen allocation, possible []allocation) {
	passes := t.Arm.Passed + t.Control.Passed
	least, most := max(0, passes-t.Control.Scored), min(passes, t.Arm.Scored)
	chanceOf := func(own int) float64 {
		return analysis.Hypergeometric(own, t.Arm.Scored, passes, t.Arm.Scored+t.Control.Scored)
	}
	if t.mirrored {
		least, most = (passes-t.split)/2, (passes+t.split)/2
		chanceOf = func(own int) float64 { return distuv.Binomial{N: float64(t.split), P: 0.5}.Prob(float64(own - least)) }
	}
	if least == most {
		return allocation{chance: 1, p: 1}, nil
	}
	possible = make([]allocation, most-least+1)
	below, above := 0.0, 0.0
	for i := range possible {
		chance := chanceOf(least + i)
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

func (r Report) brokenAndFixed() render.Section {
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
		render.Text(capitalised(r.Subject()), func(t row) string { return t.arm }),
		render.Text("Effect", func(t row) string { return t.verb }),
		render.Text("Task", func(t row) string { return t.Task }),
		render.Figure("Passes", row.counts),
	}, rows[:min(len(rows), shownTasks)])}
	order := "Passes go from the control's to the arm's."
	if r.Changes != nil {
		order = "Passes go from the trials without it to those with it."
	}
	s.Notes = []string{order + " Luck would explain about one in twenty of these at most."}
	if len(rows) > shownTasks {
		s.Notes = append(s.Notes, fmt.Sprintf("These are %d of %d. --format json has all.", shownTasks, len(rows)))
	}
	return s
}
