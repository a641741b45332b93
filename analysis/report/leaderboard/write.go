package leaderboard

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Write writes the leaderboard. As CSV it has one row per table and arm, and then the unranked arms.
func (b Leaderboard) Write(w io.Writer, format view.Format) error {
	return view.Write(w, format, b, b.Document, b.record(), b.lines())
}

// Document puts the leaderboard into words and tables.
func (b Leaderboard) Document() view.Document {
	var d view.Document
	if len(b.Experiments) > 0 {
		d.Title = "Leaderboard of " + view.Some(b.Experiments)
	}
	if b.Suite != "" {
		d.Title += ", on the suite " + b.Suite
	}
	if len(b.Tables) > 1 {
		d.Sections = append(d.Sections, view.Section{Sentences: []string{
			"Not all of these arms can be ranked together. Compare figures within a table, never between tables.",
		}})
	}
	for i, table := range b.Tables {
		s := table.section()
		if len(b.Tables) > 1 {
			s.Title = fmt.Sprintf("Table %d", i+1)
		}
		d.Sections = append(d.Sections, s)
	}
	d.Sections = append(d.Sections, b.closing())
	return d
}

func (t Table) section() view.Section {
	s := view.Section{Sentences: []string{t.headline()}, Table: view.Tabulate(t.columns(), t.Rows)}
	if len(t.LeftOut) > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("Left out, since not every arm here has a score for them: %s (%s).",
			view.Plural(len(t.LeftOut), "task"), view.Some(t.LeftOut)))
	}
	if len(t.Reordered) > 0 {
		s.Sentences = append(s.Sentences, "These tasks change the order. On all the tasks that both ran, "+
			view.Some(lists.Map(t.Reordered, func(pair [2]string) string { return pair[0] + " is ahead of " + pair[1] }))+".")
	}
	if frontier := lists.Filter(t.Rows, func(r Row) bool { return r.Frontier }); len(frontier) > 0 && len(t.Rows) > 1 {
		s.Notes = append(s.Notes, "Frontier (no arm of known cost scores as well for less): "+view.Some(lists.Map(frontier, func(r Row) string {
			return fmt.Sprintf("%s (%s at %s)", r.Name, view.Score(r.Score), view.Dollars(r.Cost))
		}))+".")
	}
	for _, row := range t.Rows {
		if len(row.Sources) > 1 {
			s.Notes = append(s.Notes, row.Name+" pools "+view.Some(row.Sources)+".")
		}
	}
	if t.Scripted {
		s.Notes = append(s.Notes, view.ScriptedNote)
	}
	return s
}

func (t Table) headline() string {
	top := len(lists.Filter(t.Rows, func(r Row) bool { return r.Group == 1 }))
	opening := fmt.Sprintf("%s on %s", view.Plural(len(t.Rows), "arm"), view.Plural(len(t.Tasks), "task"))
	switch {
	case len(t.Rows) == 1:
		return opening + "; no other arm has scores for them all."
	case top == 1:
		return fmt.Sprintf("%s. %s is clearly ahead of the next.", opening, t.Rows[0].Name)
	}
	return fmt.Sprintf("%s. %s has the highest mean, but cannot be told apart from %s.", opening, t.Rows[0].Name, view.Plural(top-1, "other"))
}

func (t Table) columns() []view.Field[Row] {
	fields := []view.Field[Row]{
		view.Text("Arm", func(r Row) string { return r.Name }),
		view.Figure("Rank", func(r Row) string { return strconv.Itoa(r.Rank) }),
		view.Figure("Group", func(r Row) string { return strconv.Itoa(r.Group) }),
		view.Figure("Score", func(r Row) string { return view.Score(r.Score) }),
		view.Figure("95% interval", func(r Row) string { return view.ScoreRange(r.Interval) }),
		view.Figure("n", func(r Row) string { return strconv.Itoa(r.Trials) }),
		view.Figure("Invalid", func(r Row) string { return strconv.Itoa(r.Invalid) }),
		view.Figure("Time", func(r Row) string { return view.Shown(r.Seconds, view.Duration, "unknown") }),
		view.Figure("Cost", func(r Row) string { return view.Dollars(r.Cost) }),
	}
	return append(fields, lists.Map(t.Suites, func(suite string) view.Field[Row] {
		return view.Figure(suite, func(r Row) string { return view.Score(r.Suites[suite]) })
	})...)
}

func (b Leaderboard) closing() view.Section {
	var s view.Section
	if len(b.Unranked) > 0 {
		s.Sentences = append(s.Sentences, "Not ranked, for want of a scored trial: "+view.Some(lists.Map(b.Unranked, func(e Entry) string {
			return fmt.Sprintf("%s (%d invalid)", e.Name, e.Invalid)
		}))+".")
	}
	if len(b.Retired) > 0 {
		s.Sentences = append(s.Sentences, fmt.Sprintf("Retired, and left out: %s (%s).", view.Plural(len(b.Retired), "task"), view.Some(b.Retired)))
	}
	if len(b.Tables) == 0 {
		s.Sentences = append(s.Sentences, "There is no scored trial to rank. Oracle and nop trials do not count.")
		return s
	}
	s.Notes = []string{
		"Score, time and cost are means per trial, with every task weighing the same. n counts scored trials; invalid ones enter no mean. Oracle and nop arms are not ranked.",
		"An arm cannot be told apart from the first of its group. Neighbours in different groups may be close too.",
	}
	return s
}

// line is a row of CSV. An unranked arm's has no table.
type line struct {
	Row
	table, tasks, leftOut int
}

func (b Leaderboard) lines() []line {
	var lines []line
	for i, table := range b.Tables {
		for _, row := range table.Rows {
			lines = append(lines, line{row, i + 1, len(table.Tasks), len(table.LeftOut)})
		}
	}
	return append(lines, lists.Map(b.Unranked, func(e Entry) line { return line{Row: Row{Entry: e}} })...)
}

func ranked[Figure int | float64](title string, figure func(line) Figure) view.Field[line] {
	return view.Figure(title, func(l line) string {
		if l.table == 0 {
			return ""
		}
		return view.Number(float64(figure(l)))
	})
}

func (b Leaderboard) record() []view.Field[line] {
	fields := []view.Field[line]{
		ranked("table", func(l line) int { return l.table }),
		ranked("rank", func(l line) int { return l.Rank }),
		ranked("group", func(l line) int { return l.Group }),
		view.Text("arm", func(l line) string { return l.Name }),
		view.Text("digest", func(l line) string { return l.Digest }),
		view.Text("scripted", func(l line) string { return strconv.FormatBool(l.Scripted) }),
		ranked("tasks", func(l line) int { return l.tasks }),
		ranked("tasks_left_out", func(l line) int { return l.leftOut }),
		view.Figure("trials", func(l line) string { return strconv.Itoa(l.Trials) }),
		view.Figure("invalid", func(l line) string { return strconv.Itoa(l.Invalid) }),
		ranked("score", func(l line) float64 { return l.Score }),
		ranked("score_low", func(l line) float64 { return l.Interval[0] }),
		ranked("score_high", func(l line) float64 { return l.Interval[1] }),
		view.Figure("seconds", func(l line) string { return view.Optional(l.Seconds) }),
		view.Figure("cost_usd", func(l line) string { return view.Optional(l.Cost) }),
		view.Text("frontier", func(l line) string { return strconv.FormatBool(l.Frontier) }),
	}
	suites := slices.Concat(lists.Map(b.Tables, func(t Table) []string { return t.Suites })...)
	slices.Sort(suites)
	return append(fields, lists.Map(slices.Compact(suites), func(suite string) view.Field[line] {
		return view.Figure("suite:"+suite, func(l line) string {
			if score, ok := l.Suites[suite]; ok {
				return view.Number(score)
			}
			return ""
		})
	})...)
}
