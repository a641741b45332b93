package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	likeUnits    = 5 // with fewer tasks or suites, the interval for others like them misses too often to be shown
	shownInvalid = 10
)

var armName = render.Text("Arm", func(a Arm) string { return a.Name })

// armItem is a row of a table that lists several items for each arm.
type armItem[Item any] struct {
	arm  *Arm
	item Item
}

// tabulateByArm makes such a table, with the arm's name before the given fields.
func tabulateByArm[Item any](arms []Arm, itemsOf func(Arm) []Item, fields ...render.Field[armItem[Item]]) render.Table {
	var rows []armItem[Item]
	for _, arm := range arms {
		rows = append(rows, lists.Map(itemsOf(arm), func(item Item) armItem[Item] { return armItem[Item]{&arm, item} })...)
	}
	return render.Tabulate(slices.Insert(fields, 0, render.Text("Arm", func(row armItem[Item]) string { return row.arm.Name })), rows)
}

// showsLike reports whether there are enough units for an interval about others like them.
func showsLike(tasks, suites int) bool { return cmp.Or(suites, tasks) >= likeUnits }

func (r Report) scores() render.Section {
	suites := 0
	for _, c := range r.Comparisons {
		suites = max(suites, c.Suites)
	}
	return render.Section{Title: "Scores", Table: render.Tabulate([]render.Field[Arm]{
		armName,
		render.Figure("Mean", func(a Arm) string { return render.Shown(a.Mean, render.Score, "-") }),
		render.Figure("On these tasks", func(a Arm) string { return render.Shown(a.Interval, render.ScoreRange, "") }),
		render.Figure("On "+likeThese(suites), func(a Arm) string {
			return render.Shown(when(a.IntervalLike, showsLike(a.Tasks, suites)), render.ScoreRange, "")
		}),
		render.Figure("Scored trials", func(a Arm) string { return strconv.Itoa(a.Scored()) }),
		render.Figure("Tasks", func(a Arm) string { return strconv.Itoa(a.Tasks) }),
	}, r.Arms), Notes: []string{"Every task weighs the same. The ranges are 95% intervals for the mean."}}
}

// differenceRow is one row of the table of differences: a test on these tasks, or on tasks like these.
type differenceRow struct {
	Comparison
	about string
	test  analysis.Test
}

func (r Report) differences() render.Section {
	s := render.Section{Title: "Against the control"}
	if r.Changes != nil {
		s.Title = "With each " + r.Subject() + " against without"
	}
	var rows []differenceRow
	for _, c := range r.Comparisons {
		if c.Tasks > 0 {
			rows = append(rows, differenceRow{c, "these tasks", c.Test})
		}
		if c.Like != nil && (showsLike(c.Tasks, c.Suites) || c.Verdict == analysis.GeneralFinding) {
			rows = append(rows, differenceRow{c, likeThese(c.Suites), *c.Like})
		}
		if r.Changes == nil {
			s.Notes = append(s.Notes, c.notes()...)
		}
	}
	fields := []render.Field[differenceRow]{
		render.Text(capitalised(r.Subject()), func(e differenceRow) string { return e.Arm }),
		render.Text("On", func(e differenceRow) string { return e.about }),
		render.Figure("Difference", func(e differenceRow) string { return render.Signed(*e.Difference) }),
		render.Figure("95% interval", func(e differenceRow) string { return render.DifferenceRange(e.test) }),
		render.Figure("p", func(e differenceRow) string { return render.PValue(e.test.P) }),
	}
	if len(r.Comparisons) > 1 && r.Stopping != nil {
		s.Notes = append(s.Notes, fmt.Sprintf("Each p and interval allows for trying %s.", render.Plural(len(r.Comparisons), r.Subject())))
	} else if allowed := r.allowedFor(); allowed != "" {
		fields = append(fields, render.Figure("Adjusted p", func(e differenceRow) string { return render.PValue(e.test.Adjusted) }))
		s.Notes = append(s.Notes, "Findings use the adjusted p, which allows for "+allowed+".")
	}
	s.Table = render.Tabulate(fields, rows)
	return s
}

func (c Comparison) notes() []string {
	var notes []string
	if c.Paired {
		notes = append(notes, fmt.Sprintf("Analysed in pairs: each trial of %s was forked from its block's control.", c.Arm))
	}
	if c.InvalidBlocks > 0 {
		notes = append(notes, fmt.Sprintf("Left out for %s: %s with an invalid trial.", c.Arm, render.Plural(c.InvalidBlocks, "block")))
	}
	if len(c.UnsharedTasks) > 0 {
		notes = append(notes, fmt.Sprintf("Left out for %s: %s scored in one arm only (%s).",
			c.Arm, render.Plural(len(c.UnsharedTasks), "task"), render.Brief(strings.Join(c.UnsharedTasks, ", "))))
	}
	return notes
}

func (r Report) endings() render.Section {
	s := render.Section{Title: "How trials ended", Table: render.Tabulate([]render.Field[Arm]{
		armName,
		render.Figure("Trials", func(a Arm) string { return strconv.Itoa(a.Trials) }),
		render.Figure("Passed", func(a Arm) string { return strconv.Itoa(a.Passed) }),
		render.Figure("Partial", func(a Arm) string { return strconv.Itoa(a.Partial) }),
		render.Figure("Failed", func(a Arm) string { return strconv.Itoa(a.Failed) }),
		render.Figure("Invalid", func(a Arm) string { return strconv.Itoa(a.Invalid) }),
		render.Text("Cut short", Arm.cutShort),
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
		return fmt.Sprintf("%s: %d", render.Words(o), a.Outcomes[o])
	}), ", ")
}

func (r Report) invalid() render.Section {
	s := render.Section{Role: render.InvalidTrials, Title: "Invalid trials", Notes: []string{r.InvalidRule}}
	s.Table = render.Tabulate([]render.Field[InvalidTrial]{
		render.TrialID("Trial", func(t InvalidTrial) string { return t.ID }),
		render.Text("Cause", func(t InvalidTrial) string { return render.Brief(t.Cause) }),
	}, r.Invalid[:min(len(r.Invalid), shownInvalid)])
	if len(r.Invalid) > shownInvalid {
		s.Notes = append(s.Notes, fmt.Sprintf("These are %d of %d. For all, run: nightlab trials %s", shownInvalid, len(r.Invalid), r.Experiment))
	}
	return s
}

// markPasses sets Passed from the pass threshold for each scored trial that lacks it.
// It returns the threshold, or nil if some imported trial disagrees with it.
func markPasses(trials []*notebook.Trial, design experiments.Design) *float64 {
	threshold, said := design.PassScore(), false
	for _, t := range lists.Filter(trials, isScored) {
		passed := t.Reaches(threshold)
		t.Passed = cmp.Or(t.Passed, &passed)
		said = said || *t.Passed != passed
	}
	return when(&threshold, !said)
}

func (r Report) passRule() string {
	switch {
	case r.Pass == nil:
		return "Passed is as the imported results said; of the rest, failed scored 0 and partial more."
	case *r.Pass < 1:
		return fmt.Sprintf("Passed scored %s or more, failed 0 and partial in between.", render.Number(*r.Pass))
	}
	return "Passed scored 1, failed 0 and partial in between."
}

func buildPassK(design experiments.Design, tasks []Task, arm int) []analysis.PassK {
	if design.Kind != experiments.Fixed {
		return []analysis.PassK{}
	}
	return analysis.PassKs(lists.Map(tasks, func(t Task) analysis.Passes {
		return analysis.Passes{Trials: t.Arms[arm].Scored(), Passed: t.Arms[arm].Passed}
	}))
}

// shownK is the largest k for which every scored arm has enough trials on most of its tasks.
func (r Report) shownK() int {
	shown := 0
	for _, arm := range r.Arms {
		k := len(lists.Filter(arm.PassK, func(p analysis.PassK) bool { return 2*p.Tasks > arm.Tasks }))
		if shown == 0 || 0 < k && k < shown {
			shown = k
		}
	}
	return shown
}

func anyPass(p analysis.PassK) float64 { return p.Any }
func allPass(p analysis.PassK) float64 { return p.All }

func (a Arm) passK(k int, read func(analysis.PassK) float64, format func(float64) string) string {
	if len(a.PassK) == 0 {
		return ""
	}
	return format(read(a.PassK[k-1]))
}

func (r Report) passes() render.Section {
	k := r.shownK()
	if k < 2 {
		return render.Section{}
	}
	return render.Section{Title: "Repeated attempts", Table: render.Tabulate([]render.Field[Arm]{
		armName,
		render.Figure("pass@1", func(a Arm) string { return a.passK(1, anyPass, render.Score) }),
		render.Figure(fmt.Sprint("pass@", k), func(a Arm) string { return a.passK(k, anyPass, render.Score) }),
		render.Figure(fmt.Sprint("pass^", k), func(a Arm) string { return a.passK(k, allPass, render.Score) }),
		render.Figure("Tasks", func(a Arm) string { return strconv.Itoa(a.PassK[k-1].Tasks) }),
	}, lists.Filter(r.Arms, func(a Arm) bool { return len(a.PassK) > 0 })), Notes: []string{fmt.Sprintf(
		"pass@%d is the chance that at least one of %[1]d attempts passes, and pass^%[1]d that all do, "+
			"on the tasks with that many scored trials. --format json has every k.", k)}}
}
