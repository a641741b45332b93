// Package html renders sections and trials as fragments of HTML. The page around them supplies the style sheet.
package html

import (
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

var (
	//go:embed nodes.html
	source string

	// html/template escapes markup. The function text also spells out control characters and bidirectional overrides.
	templates = template.Must(template.New("").Funcs(template.FuncMap{"text": safetext.Terminal, "view": viewOf, "runs": runsOf}).Parse(source))
)

func execute[Data any](name string, data Data) template.HTML {
	var out strings.Builder
	if err := templates.ExecuteTemplate(&out, name, data); err != nil {
		panic(err) // only a mistake in the templates can cause this
	}
	return template.HTML(out.String())
}

// Link is plain text if it has no Href.
type Link struct{ Text, Href string }

// HTML renders the link.
func (l Link) HTML() template.HTML { return execute("link", l) }

// Section is a render.Section to which a page can add links and shading.
type Section struct {
	Title      string
	Paragraphs []render.Paragraph
	Folded     []render.Paragraph // hidden until the reader opens them
	Head       []Cell
	Rows       [][]Cell
	Notes      []string
	Grid       bool // the table is drawn as a heat map
	Crowded    bool // the grid has so many columns that their headings run upwards
}

// Cell is a cell of a table, or a column's heading.
type Cell struct {
	Link
	Kind  render.Kind
	Hint  string   // shown on hovering
	Shade *float64 // from 0 to 1
}

// NewSection links each trial id in the table to the address that trialHref gives.
func NewSection(s render.Section, trialHref func(id string) string) Section {
	columns := s.Table.Columns
	return Section{
		Title: s.Title, Paragraphs: s.Prose(), Notes: s.AllNotes(),
		Head: lists.Map(columns, func(c render.Column) Cell { return Cell{Link: Link{Text: c.Title}, Kind: c.Kind} }),
		Rows: lists.Map(s.Table.Rows, func(row []string) []Cell {
			cells := make([]Cell, len(row))
			for i, text := range row {
				cells[i] = Cell{Link: Link{Text: text}, Kind: columns[i].Kind}
				if columns[i].Kind == render.TrialIDKind {
					cells[i].Href = trialHref(text)
				}
			}
			return cells
		}),
	}
}

// HTML renders the section.
func (s Section) HTML() template.HTML { return execute("section", s) }

var cellClasses = map[render.Kind]string{render.FigureKind: "figure", render.IDKind: "id", render.TrialIDKind: "id"}

// Class is the cell's CSS class.
func (c Cell) Class() string {
	const shades = 4 // in the style sheet, besides that for 0
	if c.Shade != nil {
		return fmt.Sprintf("figure shade-%.0f", math.Ceil(*c.Shade*shades))
	}
	return cellClasses[c.Kind]
}
