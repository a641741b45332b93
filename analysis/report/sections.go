package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

const (
	likeTasks    = 5 // with fewer, "tasks like these" misses too often to be shown
	shownTasks   = 100
	shownInvalid = 10
)

// Document puts the report into words and tables.
func (r Report) Document() Document {
	d := Document{Title: r.title(), Sections: []Section{r.summary()}}
	if r.Trials > 0 {
		tables := []Section{r.scores(), r.differences(), r.endings(), r.invalid(), r.resources(), r.byTask()}
		d.Sections = append(d.Sections, filter(tables, func(s Section) bool { return len(s.Table.Rows) > 0 })...)
	}
	return d
}

func (r Report) scores() Section {
	fields := []field[Arm]{
		{"Arm", Text, func(a Arm) string { return a.Name }},
		{"Mean", Figure, func(a Arm) string { return shown(a.Mean, score, "-") }},
		{"These tasks", Figure, func(a Arm) string { return shown(a.Interval, scoreRange, "") }},
		{"Tasks like these", Figure, func(a Arm) string { return shown(when(a.IntervalLike, a.Tasks >= likeTasks), scoreRange, "") }},
		{"Trials", Figure, func(a Arm) string { return strconv.Itoa(a.Trials) }},
		{"Passed", Figure, func(a Arm) string { return strconv.Itoa(a.Passed) }},
		{"Partial", Figure, func(a Arm) string { return strconv.Itoa(a.Partial) }},
		{"Failed", Figure, func(a Arm) string { return strconv.Itoa(a.Failed) }},
		{"Invalid", Figure, func(a Arm) string { return strconv.Itoa(a.Invalid) }},
	}
	return Section{Title: "Scores", Table: tabulate(fields, r.Arms), Notes: []string{
		"Every task weighs the same. The ranges are 95% intervals for the mean.",
		"Passed scored 1, failed 0 and partial in between. Invalid trials have no score and are in no mean.",
	}}
}

// estimand is one row of the table of differences.
type estimand struct {
	Comparison
	about string
	test  analysis.Test
}

func (r Report) differences() Section {
	s := Section{Title: "Against the control"}
	var rows []estimand
	for _, c := range r.Comparisons {
		if c.Tasks > 0 {
			rows = append(rows, estimand{c, "these tasks", c.Test})
		}
		if c.Tasks >= likeTasks {
			rows = append(rows, estimand{c, "tasks like these", c.Like})
		}
		s.Notes = append(s.Notes, c.omissions()...)
	}
	fields := []field[estimand]{
		{"Arm", Text, func(e estimand) string { return e.Arm }},
		{"Holds for", Text, func(e estimand) string { return e.about }},
		{"Difference", Figure, func(e estimand) string { return signed(*e.Difference) }},
		{"95% interval", Figure, func(e estimand) string { return differenceRange(e.test) }},
		{"p", Figure, func(e estimand) string { return pValue(e.test.P) }},
	}
	if len(r.Comparisons) > 1 {
		fields = append(fields, field[estimand]{"Adjusted p", Figure, func(e estimand) string { return pValue(e.test.Adjusted) }})
		s.Notes = append(s.Notes, fmt.Sprintf("Findings use the adjusted p, which allows for trying %d arms.", len(r.Comparisons)))
	}
	s.Table = tabulate(fields, rows)
	return s
}

func (c Comparison) omissions() []string {
	var notes []string
	if c.InvalidBlocks > 0 {
		notes = append(notes, fmt.Sprintf("Left out for %s: %s with an invalid trial.", c.Arm, plural(c.InvalidBlocks, "block")))
	}
	if len(c.UnsharedTasks) > 0 {
		notes = append(notes, fmt.Sprintf("Left out for %s: %s scored in one arm only (%s).",
			c.Arm, plural(len(c.UnsharedTasks), "task"), brief(strings.Join(c.UnsharedTasks, ", "))))
	}
	return notes
}

// endings is empty when every trial simply finished.
func (r Report) endings() Section {
	seen := map[string]int{}
	for _, arm := range r.Arms {
		maps.Copy(seen, arm.Outcomes)
	}
	delete(seen, string(transcript.Finished))
	if len(seen) == 0 {
		return Section{}
	}
	fields := []field[Arm]{{"Arm", Text, func(a Arm) string { return a.Name }}}
	for _, outcome := range append([]string{string(transcript.Finished)}, slices.Sorted(maps.Keys(seen))...) {
		fields = append(fields, field[Arm]{words(outcome), Figure, func(a Arm) string { return strconv.Itoa(a.Outcomes[outcome]) }})
	}
	return Section{Title: "How trials ended", Table: tabulate(fields, r.Arms), Notes: []string{
		"A trial that was cut short is graded on what it left, and counts. Only invalid trials do not.",
	}}
}

func (r Report) invalid() Section {
	s := Section{Title: "Invalid trials", Notes: []string{r.InvalidRule}}
	s.Table = tabulate([]field[InvalidTrial]{
		{"Trial", ID, func(t InvalidTrial) string { return t.ID }},
		{"Cause", Text, func(t InvalidTrial) string { return brief(t.Cause) }},
	}, r.Invalid[:min(len(r.Invalid), shownInvalid)])
	if len(r.Invalid) > shownInvalid {
		s.Notes = append(s.Notes, fmt.Sprintf("These are %d of %d. For all, run: nightlab trials %s", shownInvalid, len(r.Invalid), r.Experiment))
	}
	return s
}

func (r Report) resources() Section {
	s := Section{Title: "Cost, time and turns per trial"}
	s.Table = tabulate([]field[armRow]{
		{"Arm", Text, func(a armRow) string { return a.Name }},
		{"Cost", Figure, func(a armRow) string { return dollars(a.Use.Cost) }},
		{"Cost ratio", Figure, func(a armRow) string { return shown(a.versus.Ratios.Cost, ratio, "") }},
		{"Time", Figure, func(a armRow) string { return shown(a.Use.Seconds, duration, "unknown") }},
		{"Time ratio", Figure, func(a armRow) string { return shown(a.versus.Ratios.Seconds, ratio, "") }},
		{"Turns", Figure, func(a armRow) string { return fmt.Sprintf("%.1f", *a.Use.Turns) }},
		{"Turn ratio", Figure, func(a armRow) string { return shown(a.versus.Ratios.Turns, ratio, "") }},
	}, filter(r.armRows(), func(a armRow) bool { return a.Use.Turns != nil }))
	compared := filter(r.Comparisons, func(c Comparison) bool { return c.Ratios.Turns != nil })
	if len(compared) == 0 {
		return s
	}
	s.Notes = []string{"Amounts are means. A ratio is a typical trial against the control's, with its 95% interval."}
	if !r.Finished {
		s.Notes = append(s.Notes, "The experiment is unfinished, so the ratios only describe the trials so far.")
	}
	if slices.ContainsFunc(compared, func(c Comparison) bool { return c.Ratios.Turns.ArmCapped+c.Ratios.Turns.ControlCapped > 0 }) {
		s.Notes = append(s.Notes, "Trials count up to their limits. If limits ended most of an arm's trials, there is no interval.")
	}
	return s
}

func ratio(r analysis.Ratio) string {
	return times(r.Ratio) + shown(r.Interval, func(i analysis.Interval) string {
		return fmt.Sprintf(" (%s-%s)", significant(i[0]), significant(i[1]))
	}, "")
}

func (r Report) byTask() Section {
	s := Section{Title: "Tasks", Notes: []string{"Each cell is a mean score, then (passed/scored trials)."}}
	fields := []field[Task]{{"Task", Text, func(t Task) string { return t.Name }}}
	for i, arm := range r.Arms {
		fields = append(fields, field[Task]{arm.Name, Figure, func(t Task) string { return t.Arms[i].text() }})
	}
	tasks := r.Tasks
	if len(tasks) > shownTasks {
		tasks = slices.Clone(tasks)
		slices.SortStableFunc(tasks, func(a, b Task) int { return cmp.Compare(b.spread(), a.spread()) })
		tasks = tasks[:shownTasks]
		s.Notes = append(s.Notes, fmt.Sprintf("These are the %d of %d tasks on which the arms differ most. --format json has all.", shownTasks, len(r.Tasks)))
	}
	s.Table = tabulate(fields, tasks)
	return s
}

func (c Cell) text() string {
	switch {
	case c.Trials == 0:
		return "-"
	case c.Mean == nil:
		return fmt.Sprintf("%d invalid", c.Invalid)
	case c.Invalid > 0:
		return fmt.Sprintf("%s (%d/%d, %d invalid)", score(*c.Mean), c.Passed, c.Scored(), c.Invalid)
	}
	return fmt.Sprintf("%s (%d/%d)", score(*c.Mean), c.Passed, c.Scored())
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
