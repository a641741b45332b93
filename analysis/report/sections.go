package report

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	likeUnits    = 5 // with fewer tasks or suites, the interval for others like them misses too often to be shown
	shownInvalid = 10
)

// InvalidTitle heads the list of invalid trials.
const InvalidTitle = "Invalid trials"

// Write writes the report: in words its summary, as JSON all of it, and as CSV one row per arm.
func (r Report) Write(w io.Writer, format view.Format) error {
	return view.Write(w, format, r, r.short, armFields, r.armRows())
}

// WriteFull is Write with every table after the summary.
func (r Report) WriteFull(w io.Writer, format view.Format) error {
	return view.Write(w, format, r, r.Document, armFields, r.armRows())
}

func (r Report) short() view.Document {
	summary := r.summary()
	if r.Trials > 0 {
		summary.Notes = append(summary.Notes, "For every table, run: nightlab report "+r.Experiment+" --full")
	}
	return view.Document{Title: r.title(), Sections: []view.Section{summary}}
}

// Document puts the whole report into words and tables.
func (r Report) Document() view.Document {
	d := view.Document{Title: r.title(), Sections: []view.Section{r.summary()}}
	if r.Trials > 0 {
		tables := []view.Section{
			r.scores(), r.differences(), r.changes(), r.amendments(), r.bets(), r.passes(), r.endings(), r.invalid(), r.flags(), r.conduct(), r.faults(), r.discriminators(),
			r.firings(), r.deliveries(), r.toolbox(), r.retrieval(), r.overlaps(), r.resources(), r.ratios(), r.byTask(),
		}
		d.Sections = append(d.Sections, lists.Filter(tables, func(s view.Section) bool { return len(s.Table.Rows) > 0 })...)
	}
	return d
}

var armName = view.Text("Arm", func(a Arm) string { return a.Name })

// showsLike reports whether there are enough units for an interval about others like them.
func showsLike(tasks, suites int) bool { return cmp.Or(suites, tasks) >= likeUnits }

func (r Report) scores() view.Section {
	suites := 0
	for _, c := range r.Comparisons {
		suites = max(suites, c.Suites)
	}
	return view.Section{Title: "Scores", Table: view.Tabulate([]view.Field[Arm]{
		armName,
		view.Figure("Mean", func(a Arm) string { return view.Shown(a.Mean, view.Score, "-") }),
		view.Figure("On these tasks", func(a Arm) string { return view.Shown(a.Interval, view.ScoreRange, "") }),
		view.Figure("On "+likeThese(suites), func(a Arm) string {
			return view.Shown(when(a.IntervalLike, showsLike(a.Tasks, suites)), view.ScoreRange, "")
		}),
		view.Figure("Scored trials", func(a Arm) string { return strconv.Itoa(a.Scored()) }),
		view.Figure("Tasks", func(a Arm) string { return strconv.Itoa(a.Tasks) }),
	}, r.Arms), Notes: []string{"Every task weighs the same. The ranges are 95% intervals for the mean."}}
}

// estimand is one row of the table of differences.
type estimand struct {
	Comparison
	about string
	test  analysis.Test
}

func (r Report) differences() view.Section {
	s := view.Section{Title: "Against the control"}
	var rows []estimand
	for _, c := range r.Comparisons {
		if c.Tasks > 0 {
			rows = append(rows, estimand{c, "these tasks", c.Test})
		}
		if c.Like != nil && (showsLike(c.Tasks, c.Suites) || c.Verdict == analysis.GeneralFinding) {
			rows = append(rows, estimand{c, likeThese(c.Suites), *c.Like})
		}
		s.Notes = append(s.Notes, c.notes()...)
	}
	fields := []view.Field[estimand]{
		view.Text("Arm", func(e estimand) string { return e.Arm }),
		view.Text("On", func(e estimand) string { return e.about }),
		view.Figure("Difference", func(e estimand) string { return view.Signed(*e.Difference) }),
		view.Figure("95% interval", func(e estimand) string { return view.DifferenceRange(e.test) }),
		view.Figure("p", func(e estimand) string { return view.PValue(e.test.P) }),
	}
	if len(r.Comparisons) > 1 && r.Stopping != nil {
		s.Notes = append(s.Notes, fmt.Sprintf("Each p and interval allows for trying %d arms.", len(r.Comparisons)))
	} else if allowed := r.allowedFor(); allowed != "" {
		fields = append(fields, view.Figure("Adjusted p", func(e estimand) string { return view.PValue(e.test.Adjusted) }))
		s.Notes = append(s.Notes, "Findings use the adjusted p, which allows for "+allowed+".")
	}
	s.Table = view.Tabulate(fields, rows)
	return s
}

func (c Comparison) notes() []string {
	var notes []string
	if c.Paired {
		notes = append(notes, fmt.Sprintf("Analysed in pairs: each trial of %s was forked from its block's control.", c.Arm))
	}
	if c.InvalidBlocks > 0 {
		notes = append(notes, fmt.Sprintf("Left out for %s: %s with an invalid trial.", c.Arm, view.Plural(c.InvalidBlocks, "block")))
	}
	if len(c.UnsharedTasks) > 0 {
		notes = append(notes, fmt.Sprintf("Left out for %s: %s scored in one arm only (%s).",
			c.Arm, view.Plural(len(c.UnsharedTasks), "task"), view.Brief(strings.Join(c.UnsharedTasks, ", "))))
	}
	return notes
}

func (r Report) endings() view.Section {
	s := view.Section{Title: "How trials ended", Table: view.Tabulate([]view.Field[Arm]{
		armName,
		view.Figure("Trials", func(a Arm) string { return strconv.Itoa(a.Trials) }),
		view.Figure("Passed", func(a Arm) string { return strconv.Itoa(a.Passed) }),
		view.Figure("Partial", func(a Arm) string { return strconv.Itoa(a.Partial) }),
		view.Figure("Failed", func(a Arm) string { return strconv.Itoa(a.Failed) }),
		view.Figure("Invalid", func(a Arm) string { return strconv.Itoa(a.Invalid) }),
		view.Text("Cut short", Arm.cutShort),
	}, r.Arms)}
	s.Notes = []string{r.passRule() + " Invalid trials have no score and are in no mean."}
	if slices.ContainsFunc(r.Arms, func(a Arm) bool { return a.cutShort() != "" }) {
		s.Notes = append(s.Notes, "A trial that was cut short is graded on what it left, and counts like any other.")
	}
	return s
}

func (a Arm) cutShort() string {
	outcomes := lists.Filter(slices.Sorted(maps.Keys(a.Outcomes)), func(o transcript.Outcome) bool {
		return o != transcript.Finished && o != transcript.Invalid
	})
	return strings.Join(lists.Map(outcomes, func(o transcript.Outcome) string {
		return fmt.Sprintf("%s: %d", view.Words(o), a.Outcomes[o])
	}), ", ")
}

func (r Report) invalid() view.Section {
	s := view.Section{Title: InvalidTitle, Notes: []string{r.InvalidRule}}
	s.Table = view.Tabulate([]view.Field[InvalidTrial]{
		view.ID("Trial", func(t InvalidTrial) string { return t.ID }),
		view.Text("Cause", func(t InvalidTrial) string { return view.Brief(t.Cause) }),
	}, r.Invalid[:min(len(r.Invalid), shownInvalid)])
	if len(r.Invalid) > shownInvalid {
		s.Notes = append(s.Notes, fmt.Sprintf("These are %d of %d. For all, run: nightlab trials %s", shownInvalid, len(r.Invalid), r.Experiment))
	}
	return s
}

func (r Report) resources() view.Section {
	if !slices.ContainsFunc(r.Arms, func(a Arm) bool { return a.Use != Resources[float64]{} }) {
		return view.Section{}
	}
	return view.Section{Title: "Mean use per trial", Table: view.Tabulate([]view.Field[Arm]{
		armName,
		view.Figure("Cost", func(a Arm) string { return view.Dollars(a.Use.Cost) }),
		view.Figure("Time", func(a Arm) string { return view.Shown(a.Use.Seconds, view.Duration, "unknown") }),
		view.Figure("Turns", func(a Arm) string { return view.Shown(a.Use.Turns, view.Tenths, "unknown") }),
		view.Figure("Calls", func(a Arm) string { return view.Shown(a.Use.Calls, view.Tenths, "") }),
	}, r.Arms)}
}

func (r Report) ratios() view.Section {
	compared := lists.Filter(r.Comparisons, func(c Comparison) bool { return c.Ratios != Resources[analysis.Ratio]{} })
	s := view.Section{Title: "Use against the control", Table: view.Tabulate([]view.Field[Comparison]{
		view.Text("Arm", func(c Comparison) string { return c.Arm }),
		view.Figure("Cost", func(c Comparison) string { return view.Shown(c.Ratios.Cost, ratio, "") }),
		view.Figure("Time", func(c Comparison) string { return view.Shown(c.Ratios.Seconds, ratio, "") }),
		view.Figure("Turns", func(c Comparison) string { return view.Shown(c.Ratios.Turns, ratio, "") }),
		view.Figure("Calls", func(c Comparison) string { return view.Shown(c.Ratios.Calls, ratio, "") }),
	}, compared)}
	s.Notes = []string{"The arm's mean use over the control's, with its 95% interval. Below 1 is less."}
	if r.Stopping != nil {
		s.Notes = []string{"The arm's mean use over the control's. Below 1 is less. After a sequential design this only describes the trials compared."}
		return s
	}
	if !r.Finished {
		s.Notes = append(s.Notes, "The experiment is unfinished, so the ratios only describe the trials so far.")
	}
	if slices.ContainsFunc(compared, anyCapped) {
		s.Notes = append(s.Notes, "Trials count up to their limits, so other limits could give other ratios.")
	}
	return s
}

func anyCapped(c Comparison) bool {
	return slices.ContainsFunc([]*analysis.Ratio{c.Ratios.Cost, c.Ratios.Seconds, c.Ratios.Turns, c.Ratios.Calls}, func(r *analysis.Ratio) bool {
		return r != nil && r.ArmCapped+r.ControlCapped > 0
	})
}

func ratio(r analysis.Ratio) string { return view.Times(r.Ratio) + ratioRange(r) }

func ratioRange(r analysis.Ratio) string {
	return view.Shown(r.Interval, func(i analysis.Interval) string {
		return fmt.Sprintf(" (%s to %s)", view.Significant(i[0]), view.Significant(i[1]))
	}, "")
}
