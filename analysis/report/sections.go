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
		tables := []Section{
			r.scores(), r.differences(), r.endings(), r.invalid(), r.flags(), r.conduct(), r.firings(), r.deliveries(), r.overlaps(),
			r.resources(), r.ratios(), r.byTask(),
		}
		d.Sections = append(d.Sections, filter(tables, func(s Section) bool { return len(s.Table.Rows) > 0 })...)
	}
	return d
}

var armName = field[Arm]{"Arm", Text, func(a Arm) string { return a.Name }}

func (r Report) scores() Section {
	return Section{Title: "Scores", Table: tabulate([]field[Arm]{
		armName,
		{"Mean", Figure, func(a Arm) string { return shown(a.Mean, score, "-") }},
		{"On these tasks", Figure, func(a Arm) string { return shown(a.Interval, scoreRange, "") }},
		{"On tasks like these", Figure, func(a Arm) string { return shown(when(a.IntervalLike, a.Tasks >= likeTasks), scoreRange, "") }},
		{"Scored trials", Figure, func(a Arm) string { return strconv.Itoa(a.Scored()) }},
		{"Tasks", Figure, func(a Arm) string { return strconv.Itoa(a.Tasks) }},
	}, r.Arms), Notes: []string{"Every task weighs the same. The ranges are 95% intervals for the mean."}}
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
		{"On", Text, func(e estimand) string { return e.about }},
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

func (r Report) endings() Section {
	s := Section{Title: "How trials ended", Table: tabulate([]field[Arm]{
		armName,
		{"Trials", Figure, func(a Arm) string { return strconv.Itoa(a.Trials) }},
		{"Passed", Figure, func(a Arm) string { return strconv.Itoa(a.Passed) }},
		{"Partial", Figure, func(a Arm) string { return strconv.Itoa(a.Partial) }},
		{"Failed", Figure, func(a Arm) string { return strconv.Itoa(a.Failed) }},
		{"Invalid", Figure, func(a Arm) string { return strconv.Itoa(a.Invalid) }},
		{"Cut short", Text, Arm.cutShort},
	}, r.Arms)}
	s.Notes = []string{"Passed scored 1, failed 0 and partial in between. Invalid trials have no score and are in no mean."}
	if slices.ContainsFunc(r.Arms, func(a Arm) bool { return a.cutShort() != "" }) {
		s.Notes = append(s.Notes, "A trial that was cut short is graded on what it left, and counts like any other.")
	}
	return s
}

func (a Arm) cutShort() string {
	outcomes := filter(slices.Sorted(maps.Keys(a.Outcomes)), func(o transcript.Outcome) bool {
		return o != transcript.Finished && o != transcript.Invalid
	})
	return strings.Join(each(outcomes, func(o transcript.Outcome) string {
		return fmt.Sprintf("%s: %d", words(o), a.Outcomes[o])
	}), ", ")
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
	return Section{Title: "Mean use per trial", Table: tabulate([]field[Arm]{
		armName,
		{"Cost", Figure, func(a Arm) string { return dollars(a.Use.Cost) }},
		{"Time", Figure, func(a Arm) string { return shown(a.Use.Seconds, duration, "unknown") }},
		{"Turns", Figure, func(a Arm) string { return shown(a.Use.Turns, tenths, "unknown") }},
	}, filter(r.Arms, func(a Arm) bool { return a.Use != Resources[float64]{} }))}
}

func (r Report) ratios() Section {
	compared := filter(r.Comparisons, func(c Comparison) bool { return c.Ratios != Resources[analysis.Ratio]{} })
	s := Section{Title: "Use against the control", Table: tabulate([]field[Comparison]{
		{"Arm", Text, func(c Comparison) string { return c.Arm }},
		{"Cost", Figure, func(c Comparison) string { return shown(c.Ratios.Cost, ratio, "") }},
		{"Time", Figure, func(c Comparison) string { return shown(c.Ratios.Seconds, ratio, "") }},
		{"Turns", Figure, func(c Comparison) string { return shown(c.Ratios.Turns, ratio, "") }},
	}, compared)}
	s.Notes = []string{"A typical trial's use over the control's, with its 95% interval. Below 1 is less."}
	if !r.Finished {
		s.Notes = append(s.Notes, "The experiment is unfinished, so the ratios only describe the trials so far.")
	}
	if slices.ContainsFunc(compared, anyCapped) {
		s.Notes = append(s.Notes, "Trials count up to their limits. If limits ended most of an arm's trials, there is no interval.")
	}
	return s
}

func anyCapped(c Comparison) bool {
	return slices.ContainsFunc([]*analysis.Ratio{c.Ratios.Cost, c.Ratios.Seconds, c.Ratios.Turns}, func(r *analysis.Ratio) bool {
		return r != nil && r.ArmCapped+r.ControlCapped > 0
	})
}

func ratio(r analysis.Ratio) string {
	return times(r.Ratio) + shown(r.Interval, func(i analysis.Interval) string {
		return fmt.Sprintf(" (%s to %s)", significant(i[0]), significant(i[1]))
	}, "")
}

func (r Report) byTask() Section {
	s := Section{Title: "Tasks", Notes: []string{"Each cell is a mean score, then (passed/scored trials)."}}
	fields := []field[Task]{{"Task", Text, func(t Task) string { return t.Name }}}
	for i, arm := range r.Arms {
		fields = append(fields, field[Task]{arm.Name, Figure, func(t Task) string { return t.Arms[i].text() }})
	}
	if slices.ContainsFunc(r.Tasks, func(t Task) bool { return t.Solutions != nil && *t.Solutions > 0 }) {
		fields = append(fields, field[Task]{"Solutions", Figure, func(t Task) string { return shown(t.Solutions, strconv.Itoa, "") }})
		s.Notes = append(s.Notes, "Solutions counts the distinct diffs that passed, over all arms.")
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
