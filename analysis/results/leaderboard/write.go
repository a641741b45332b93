package leaderboard

import (
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Write writes the leaderboard. As CSV it has one row per table and arm, and then the unranked arms.
func (b Leaderboard) Write(w io.Writer, format render.Format) error {
	return render.Write(w, format, b, b.Document, b.csvFields(), b.csvRows())
}

// Document puts the leaderboard into words and tables.
func (b Leaderboard) Document() render.Document {
	var d render.Document
	if len(b.Experiments) > 0 {
		d.Title = "Leaderboard of " + render.Some(b.Experiments)
	}
	if b.Suite != "" {
		d.Title += ", on the suite " + b.Suite
	}
	if len(b.Tables) > 1 {
		d.Sections = append(d.Sections, render.Section{Sentences: []string{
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
	d.Sections = append(d.Sections, b.footer())
	return d
}

func (t Table) section() render.Section {
	s := render.Section{Sentences: []string{t.headline()}, Table: render.Tabulate(t.columns(), t.Rows), Scripted: t.Scripted}
	if len(t.LeftOut) > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("Left out, since not every arm here has a score for them: %s (%s).",
			render.Plural(len(t.LeftOut), "task"), render.Some(t.LeftOut)))
	}
	if len(t.Reordered) > 0 {
		s.Sentences = append(s.Sentences, "These tasks change the order. On all the tasks that both ran, "+
			render.Some(lists.Map(t.Reordered, func(pair [2]string) string { return pair[0] + " is ahead of " + pair[1] }))+".")
	}
	if frontier := lists.Filter(t.Rows, func(r Row) bool { return r.Frontier }); len(frontier) > 0 && len(t.Rows) > 1 {
		s.Notes = append(s.Notes, "Frontier (no arm of known cost scores as well for less): "+render.Some(lists.Map(frontier, func(r Row) string {
			return fmt.Sprintf("%s (%s at %s)", r.Name, render.Score(r.Score), render.Dollars(r.Cost))
		}))+".")
	}
	for _, row := range t.Rows {
		if len(row.Sources) > 1 {
			s.Notes = append(s.Notes, row.Name+" pools "+render.Some(row.Sources)+".")
		}
	}
	return s
}

func (t Table) headline() string {
	top := len(lists.Filter(t.Rows, func(r Row) bool { return r.Group == 1 }))
	opening := fmt.Sprintf("%s on %s", render.Plural(len(t.Rows), "arm"), render.Plural(len(t.Tasks), "task"))
	switch {
	case len(t.Rows) == 1:
		return opening + "; no other arm has scores for them all."
	case top == 1:
		return fmt.Sprintf("%s. %s is clearly ahead of the next.", opening, t.Rows[0].Name)
	}
	return fmt.Sprintf("%s. %s has the highest mean, but cannot be told apart from %s.", opening, t.Rows[0].Name, render.Plural(top-1, "other"))
}

func (t Table) columns() []render.Field[Row] {
	fields := []render.Field[Row]{
		render.Text("Arm", func(r Row) string { return r.Name }),
		render.Figure("Rank", func(r Row) string { return strconv.Itoa(r.Rank) }),
		render.Figure("Group", func(r Row) string { return strconv.Itoa(r.Group) }),
		render.Figure("Score", func(r Row) string { return render.Score(r.Score) }),
		render.Figure("95% interval", func(r Row) string { return render.ScoreRange(r.Interval) }),
		render.Figure("n", func(r Row) string { return strconv.Itoa(r.Trials) }),
		render.Figure("Invalid", func(r Row) string { return strconv.Itoa(r.Invalid) }),
		render.Figure("Time", func(r Row) string { return render.Shown(r.Seconds, render.Duration, "unknown") }),
		render.Figure("Cost", func(r Row) string { return render.Dollars(r.Cost) }),
	}
	return append(fields, lists.Map(t.Suites, func(suite string) render.Field[Row] {
		return render.Figure(suite, func(r Row) string { return render.Score(r.Suites[suite]) })
	})...)
}

func (b Leaderboard) footer() render.Section {
	var s render.Section
	if len(b.Unranked) > 0 {
		s.Sentences = append(s.Sentences, "Not ranked, for want of a scored trial: "+render.Some(lists.Map(b.Unranked, func(e Entry) string {
			return fmt.Sprintf("%s (%d invalid)", e.Name, e.Invalid)
		}))+".")
	}
	if len(b.Retired) > 0 {
		s.Sentences = append(s.Sentences, fmt.Sprintf("Retired, and left out: %s (%s).", render.Plural(len(b.Retired), "task"), render.Some(b.Retired)))
	}
	if len(b.OfChanges) > 0 {
		s.Sentences = append(s.Sentences, "Left out, since each of their trials has a random mix of changes: "+render.Some(b.OfChanges)+".")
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

// csvRow is a row of CSV. An unranked arm's has no table.
type csvRow struct {
	Row
	table, tasks, leftOut int
}

func (b Leaderboard) csvRows() []csvRow {
	var rows []csvRow
	for i, table := range b.Tables {
		for _, row := range table.Rows {
			rows = append(rows, csvRow{row, i + 1, len(table.Tasks), len(table.LeftOut)})
		}
	}
	return append(rows, lists.Map(b.Unranked, func(e Entry) csvRow { return csvRow{Row: Row{Entry: e}} })...)
}

func ranked[Figure int | float64](title string, figure func(csvRow) Figure) render.Field[csvRow] {
	return render.Figure(title, func(l csvRow) string {
		if l.table == 0 {
			return ""
		}
		return render.Number(float64(figure(l)))
	})
}

func (b Leaderboard) csvFields() []render.Field[csvRow] {
	fields := []render.Field[csvRow]{
		ranked("table", func(l csvRow) int { return l.table }),
		ranked("rank", func(l csvRow) int { return l.Rank }),
		ranked("group", func(l csvRow) int { return l.Group }),
		render.Text("arm", func(l csvRow) string { return l.Name }),
		render.Text("digest", func(l csvRow) string { return l.Digest }),
		render.Text("scripted", func(l csvRow) string { return strconv.FormatBool(l.Scripted) }),
		ranked("tasks", func(l csvRow) int { return l.tasks }),
		ranked("tasks_left_out", func(l csvRow) int { return l.leftOut }),
		render.Figure("trials", func(l csvRow) string { return strconv.Itoa(l.Trials) }),
		render.Figure("invalid", func(l csvRow) string { return strconv.Itoa(l.Invalid) }),
		ranked("score", func(l csvRow) float64 { return l.Score }),
		ranked("score_low", func(l csvRow) float64 { return l.Interval[0] }),
		ranked("score_high", func(l csvRow) float64 { return l.Interval[1] }),
		render.Figure("seconds", func(l csvRow) string { return render.Optional(l.Seconds) }),
		render.Figure("cost_usd", func(l csvRow) string { return render.Optional(l.Cost) }),
		render.Text("frontier", func(l csvRow) string { return strconv.FormatBool(l.Frontier) }),
	}
	suites := slices.Concat(lists.Map(b.Tables, func(t Table) []string { return t.Suites })...)
	slices.Sort(suites)
	return append(fields, lists.Map(slices.Compact(suites), func(suite string) render.Field[csvRow] {
		return render.Figure("suite:"+suite, func(l csvRow) string {
			if score, ok := l.Suites[suite]; ok {
				return render.Number(score)
			}
			return ""
		})
	})...)
}
