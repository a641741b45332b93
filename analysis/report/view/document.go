package view

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// Document is what a person reads, before it is laid out. All its text is raw:
// each view escapes it.
type Document struct {
	Title    string
	Sections []Section
}

// Section is shown in the order of its fields. Any of them may be empty.
type Section struct {
	Title     string
	Sentences []string // each stands alone, as a paragraph
	Table     Table
	Notes     []string // how to read the table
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

// Kind says how a cell may be laid out.
type Kind int

// The kinds of cell.
const (
	TextKind   Kind = iota // may be wrapped
	FigureKind             // aligned right, and never wrapped
	IDKind                 // never wrapped, since people copy it
)

// Write lays the document out as Terminal or Markdown.
func (d Document) Write(w io.Writer, format Format) error {
	var paragraphs []string
	var err error
	switch format {
	case Terminal:
		paragraphs, err = d.terminal()
	case Markdown:
		paragraphs = d.markdown()
	default:
		err = fmt.Errorf("cannot write a document as %q: use table or markdown", format)
	}
	if err != nil {
		return err
	}
	paragraphs = slices.DeleteFunc(paragraphs, func(p string) bool { return p == "" })
	_, err = io.WriteString(w, strings.Join(paragraphs, "\n\n")+"\n")
	return err
}
