package tasklist

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Write writes the list. As CSV it has one row per version of a task.
func (l List) Write(w io.Writer, format render.Format) error {
	return render.Write(w, format, l, l.Document, csvFields, l.Tasks)
}

// Document puts the list into words and tables.
func (l List) Document() render.Document {
	if len(l.Tasks) == 0 {
		return render.Document{Title: "The lab has no tasks yet. Run an experiment, or import one."}
	}
	d := render.Document{Title: "Tasks of " + render.Some(l.Experiments)}
	if l.Arm != "" {
		d.Title += ", for the arm " + l.Arm
	}
	byKind := lists.GroupBy(l.Tasks, func(t Task) bool { return t.Scripted })
	if tasks := byKind[false]; len(tasks) > 0 {
		d.Sections = append(d.Sections, l.section(tasks))
	}
	if tasks := byKind[true]; len(tasks) > 0 {
		s := l.section(tasks)
		s.Title, s.Scripted = "Scripted models", true
		d.Sections = append(d.Sections, s)
	}
	d.Sections = append(d.Sections, render.Section{Notes: []string{
		"A floor task is nearly always failed and a ceiling task nearly always passed, so neither is likely to show a difference between arms.",
		"Invalid trials enter no figure. Oracle and nop trials are not counted.",
	}})
	return d
}

func (l List) section(tasks []Task) render.Section {
	byLabel := lists.GroupBy(tasks, func(t Task) analysis.Label { return t.Label })
	counts := lists.Map([]analysis.Label{analysis.InformativeTask, analysis.FloorTask, analysis.CeilingTask, analysis.TooFewRuns},
		func(label analysis.Label) string { return fmt.Sprintf("%d %s", len(byLabel[label]), label) })
	s := render.Section{Paragraphs: []render.Paragraph{{Lead: render.Plural(len(tasks), "task") + ": ", Text: strings.Join(counts, ", ") + "."}}}

	byName := lists.GroupBy(tasks, func(t Task) string { return t.Name })
	title := func(t Task) string {
		if len(byName[t.Name]) > 1 {
			return render.Versioned(t.Name, t.Version)
		}
		return t.Name
	}
	if unsolved := lists.Filter(tasks, func(t Task) bool { return t.Trials > 0 && t.Passed == 0 }); len(unsolved) > 0 {
		who := "No arm ever solved"
		if l.Arm != "" {
			who = l.Arm + " never solved"
		}
		s.Sentences = append(s.Sentences, fmt.Sprintf("%s %s: %s.", who, render.Plural(len(unsolved), "task"), render.Some(lists.Map(unsolved, title))))
	}
	s.Table = render.Tabulate(slices.Concat([]render.Field[Task]{render.Text("Task", title)}, columns), tasks)
	if len(byName) < len(tasks) {
		s.Notes = append(s.Notes, "NAME@VERSION marks a task that was edited between experiments. Imported trials count for each version.")
	}
	for _, t := range tasks {
		if t.Retired != nil && t.Retired.Reason != "" {
			s.Notes = append(s.Notes, t.Name+" is retired: "+render.Brief(t.Retired.Reason))
		}
	}
	s.Notes = slices.Compact(s.Notes)
	return s
}

var columns = []render.Field[Task]{
	render.Figure("Trials", func(t Task) string { return strconv.Itoa(t.Trials) }),
	render.Figure("Invalid", func(t Task) string { return strconv.Itoa(t.Invalid) }),
	render.Figure("Mean", func(t Task) string { return render.Shown(t.Mean, render.Score, "-") }),
	render.Figure("80% bounds", func(t Task) string { return render.ScoreRange(analysis.Interval{t.Lower, t.Upper}) }),
	render.Figure("Pass rate", func(t Task) string { return render.Shown(t.PassRate, render.Percent, "-") }),
	render.Text("Label", func(t Task) string {
		if t.Retired != nil {
			return string(t.Label) + ", retired"
		}
		return string(t.Label)
	}),
}

var csvFields = []render.Field[Task]{
	render.Text("task", func(t Task) string { return t.Name }),
	render.Text("version", func(t Task) string { return t.Version }),
	render.Text("suite", func(t Task) string { return t.Suite }),
	render.Text("scripted", func(t Task) string { return strconv.FormatBool(t.Scripted) }),
	render.Figure("trials", func(t Task) string { return strconv.Itoa(t.Trials) }),
	render.Figure("passed", func(t Task) string { return strconv.Itoa(t.Passed) }),
	render.Figure("invalid", func(t Task) string { return strconv.Itoa(t.Invalid) }),
	render.Figure("mean", func(t Task) string { return render.Optional(t.Mean) }),
	render.Figure("pass_rate", func(t Task) string { return render.Optional(t.PassRate) }),
	render.Figure("lower", func(t Task) string { return render.Number(t.Lower) }),
	render.Figure("upper", func(t Task) string { return render.Number(t.Upper) }),
	render.Text("label", func(t Task) string { return string(t.Label) }),
	render.Text("retired", func(t Task) string { return strconv.FormatBool(t.Retired != nil) }),
	render.Text("retired_reason", func(t Task) string {
		return render.Shown(t.Retired, func(r notebook.Retirement) string { return r.Reason }, "")
	}),
}
