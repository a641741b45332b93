// Package render holds the nodes that results are built from, and writes them as terminal text, Markdown and CSV.
// A report is a Document, and one trial is a Trial. The subpackage html renders both for pages.
//
// All text in a node is raw. Each renderer escapes it, and none reads meaning from it.
package render

import (
	"slices"

	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Document is a result in words and tables.
type Document struct {
	Title    string
	Sections []Section
}

// Section is shown in the order of its fields. Any of them may be empty.
type Section struct {
	Role       Role
	Title      string
	Paragraphs []Paragraph
	Sentences  []string // further paragraphs, which have no lead
	Table      Table
	Notes      []string // how to read the table
	Scripted   bool     // adds ScriptedNote to the notes
}

// Role identifies a section that pages treat specially.
type Role int

// The roles. Most sections have none.
const (
	InvalidTrials Role = iota + 1
	TaskScores         // a row for each task: its name, and then a column for each arm
)

// Paragraph is one line of prose.
type Paragraph struct {
	Lead string // the opening words, such as "Finding: ", which pages show in bold
	Text string
}

func (p Paragraph) String() string { return p.Lead + p.Text }

// Prose gives the section's paragraphs, followed by its sentences.
func (s Section) Prose() []Paragraph {
	return slices.Concat(s.Paragraphs, lists.Map(s.Sentences, func(text string) Paragraph { return Paragraph{Text: text} }))
}

// AllNotes gives the section's notes, and last the warning about a scripted model.
func (s Section) AllNotes() []string {
	if s.Scripted {
		return append(slices.Clip(s.Notes), ScriptedNote)
	}
	return s.Notes
}

// Table has one cell per column in every row. Its first column names the row.
type Table struct {
	Columns []Column
	Rows    [][]string
}

// Column is a table's heading, and the kind of cell under it.
type Column struct {
	Title string
	Kind  Kind
}

// Kind says what a column's cells hold.
type Kind int

// The kinds of cell.
const (
	TextKind    Kind = iota // may be wrapped
	FigureKind              // aligned right, and never wrapped
	IDKind                  // never wrapped, since people copy it
	TrialIDKind             // like IDKind, and pages link it to its trial
)

// Field is a column, with the function that fills it from a row's value.
type Field[Row any] struct {
	Column
	cell func(Row) string
}

// Text is a field of TextKind.
func Text[Row any](title string, cell func(Row) string) Field[Row] {
	return Field[Row]{Column{title, TextKind}, cell}
}

// Figure is a field of FigureKind.
func Figure[Row any](title string, cell func(Row) string) Field[Row] {
	return Field[Row]{Column{title, FigureKind}, cell}
}

// ID is a field of IDKind.
func ID[Row any](title string, cell func(Row) string) Field[Row] {
	return Field[Row]{Column{title, IDKind}, cell}
}

// TrialID is a field of TrialIDKind.
func TrialID[Row any](title string, cell func(Row) string) Field[Row] {
	return Field[Row]{Column{title, TrialIDKind}, cell}
}

// Tabulate makes a table, without the columns whose cells are all empty.
func Tabulate[Row any](fields []Field[Row], rows []Row) Table {
	return tableOf(lists.Filter(fields, func(f Field[Row]) bool {
		return slices.ContainsFunc(rows, func(row Row) bool { return f.cell(row) != "" })
	}), rows)
}

func tableOf[Row any](fields []Field[Row], rows []Row) Table {
	return Table{
		Columns: lists.Map(fields, func(f Field[Row]) Column { return f.Column }),
		Rows: lists.Map(rows, func(row Row) []string {
			return lists.Map(fields, func(f Field[Row]) string { return f.cell(row) })
		}),
	}
}
