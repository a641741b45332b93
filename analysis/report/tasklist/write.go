package tasklist

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Write writes the list. As CSV it has one row per version of a task.
func (l List) Write(w io.Writer, format view.Format) error {
	return view.Write(w, format, l, l.Document, record, l.Tasks)
}

// Document puts the list into words and tables.
func (l List) Document() view.Document {
	if len(l.Tasks) == 0 {
		return view.Document{Title: "The lab has no tasks yet. Run an experiment, or import one."}
	}
	d := view.Document{Title: "Tasks of " + view.Some(l.Experiments)}
	if l.Arm != "" {
		d.Title += ", for the arm " + l.Arm
	}
	byKind := lists.GroupBy(l.Tasks, func(t Task) bool { return t.Scripted })
	if tasks := byKind[false]; len(tasks) > 0 {
		d.Sections = append(d.Sections, l.section(tasks))
	}
	if tasks := byKind[true]; len(tasks) > 0 {
		s := l.section(tasks)
		s.Title, s.Notes = "Scripted models", append(s.Notes, view.ScriptedNote)
		d.Sections = append(d.Sections, s)
	}
	d.Sections = append(d.Sections, view.Section{Notes: []string{
		"A floor task is nearly always failed and a ceiling task nearly always passed, so neither is likely to show a difference between arms.",
		"Invalid trials enter no figure. Oracle and nop trials are not counted.",
	}})
	return d
}

func (l List) section(tasks []Task) view.Section {
	byLabel := lists.GroupBy(tasks, func(t Task) analysis.Label { return t.Label })
	counts := lists.Map([]analysis.Label{analysis.InformativeTask, analysis.FloorTask, analysis.CeilingTask, analysis.TooFewRuns},
		func(label analysis.Label) string { return fmt.Sprintf("%d %s", len(byLabel[label]), label) })
	s := view.Section{Sentences: []string{view.Plural(len(tasks), "task") + ": " + strings.Join(counts, ", ") + "."}}

	byName := lists.GroupBy(tasks, func(t Task) string { return t.Name })
	title := func(t Task) string {
		if len(byName[t.Name]) > 1 {
			return view.Versioned(t.Name, t.Version)
		}
		return t.Name
	}
	if unsolved := lists.Filter(tasks, func(t Task) bool { return t.Trials > 0 && t.Passed == 0 }); len(unsolved) > 0 {
		who := "No arm ever solved"
		if l.Arm != "" {
			who = l.Arm + " never solved"
		}
		s.Sentences = append(s.Sentences, fmt.Sprintf("%s %s: %s.", who, view.Plural(len(unsolved), "task"), view.Some(lists.Map(unsolved, title))))
	}
	s.Table = view.Tabulate(slices.Concat([]view.Field[Task]{view.Text("Task", title)}, columns), tasks)
	if len(byName) < len(tasks) {
		s.Notes = append(s.Notes, "NAME@VERSION marks a task that was edited between experiments. Imported trials count for each version.")
	}
	for _, t := range tasks {
		if t.Retired != nil && t.Retired.Reason != "" {
			s.Notes = append(s.Notes, t.Name+" is retired: "+view.Brief(t.Retired.Reason))
		}
	}
	s.Notes = slices.Compact(s.Notes)
	return s
}

var columns = []view.Field[Task]{
	view.Figure("Trials", func(t Task) string { return strconv.Itoa(t.Trials) }),
	view.Figure("Invalid", func(t Task) string { return strconv.Itoa(t.Invalid) }),
	view.Figure("Mean", func(t Task) string { return view.Shown(t.Mean, view.Score, "-") }),
	view.Figure("80% bounds", func(t Task) string { return view.ScoreRange(analysis.Interval{t.Lower, t.Upper}) }),
	view.Figure("Pass rate", func(t Task) string { return view.Shown(t.PassRate, view.Percent, "-") }),
	view.Text("Label", func(t Task) string {
		if t.Retired != nil {
			return string(t.Label) + ", retired"
		}
		return string(t.Label)
	}),
}

var record = []view.Field[Task]{
	view.Text("task", func(t Task) string { return t.Name }),
	view.Text("version", func(t Task) string { return t.Version }),
	view.Text("suite", func(t Task) string { return t.Suite }),
	view.Text("scripted", func(t Task) string { return strconv.FormatBool(t.Scripted) }),
	view.Figure("trials", func(t Task) string { return strconv.Itoa(t.Trials) }),
	view.Figure("passed", func(t Task) string { return strconv.Itoa(t.Passed) }),
	view.Figure("invalid", func(t Task) string { return strconv.Itoa(t.Invalid) }),
	view.Figure("mean", func(t Task) string { return view.Optional(t.Mean) }),
	view.Figure("pass_rate", func(t Task) string { return view.Optional(t.PassRate) }),
	view.Figure("lower", func(t Task) string { return view.Number(t.Lower) }),
	view.Figure("upper", func(t Task) string { return view.Number(t.Upper) }),
	view.Text("label", func(t Task) string { return string(t.Label) }),
	view.Text("retired", func(t Task) string { return strconv.FormatBool(t.Retired != nil) }),
	view.Text("retired_reason", func(t Task) string {
		return view.Shown(t.Retired, func(r notebook.Retirement) string { return r.Reason }, "")
	}),
}
