package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter"
	"github.com/olekukonko/tablewriter/pkg/twwidth"
	"github.com/olekukonko/tablewriter/renderer"
	"github.com/olekukonko/tablewriter/tw"

	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

func (d Document) terminal() ([]string, error) {
	paragraphs := []string{paragraph(d.Title)}
	for _, s := range d.Sections {
		table, err := s.Table.terminal()
		if err != nil {
			return nil, fmt.Errorf("drawing a table: %w", err)
		}
		paragraphs = append(paragraphs, paragraph(strings.ToUpper(s.Title)))
		paragraphs = append(paragraphs, lists.Map(s.Prose(), func(p Paragraph) string { return paragraph(p.String()) })...)
		paragraphs = append(paragraphs, table, strings.Join(lists.Map(s.AllNotes(), paragraph), "\n"))
	}
	return paragraphs, nil
}

func paragraph(text string) string { return wrap(safetext.Line(text), PageWidth) }

func (t Table) terminal() (string, error) {
	if len(t.Rows) == 0 {
		return "", nil
	}
	columns := measureColumns(t)
	panels := splitPanels(columns)
	if kind := columns[0].Kind; (kind == IDKind || kind == TrialIDKind) && (len(panels) > 1 || !fits(panels[0])) {
		return stack(columns), nil
	}
	drawn := make([]string, len(panels))
	for i, panel := range panels {
		var err error
		if drawn[i], err = draw(squeeze(panel)); err != nil {
			return "", err
		}
	}
	return strings.Join(drawn, "\n\n"), nil
}

func draw(columns []sizedColumn) (string, error) {
	var out strings.Builder
	table := newTableWriter(&out, lists.Map(columns, sizedColumn.alignment))
	table.Header(lists.Map(columns, func(c sizedColumn) string { return wrap(c.Title, c.width) }))
	for row := range columns[0].cells {
		if err := table.Append(lists.Map(columns, func(c sizedColumn) string { return wrap(c.cells[row], c.width) })); err != nil {
			return "", err
		}
	}
	if err := table.Render(); err != nil {
		return "", err
	}
	lines := strings.Split(strings.TrimRight(out.String(), "\n"), "\n")
	return strings.Join(lists.Map(lines, func(line string) string { return strings.TrimRight(line, " ") }), "\n"), nil
}

func (c sizedColumn) alignment() tw.Align {
	if c.Kind == FigureKind {
		return tw.AlignRight
	}
	return tw.AlignLeft
}

func newTableWriter(out *strings.Builder, alignment []tw.Align) *tablewriter.Table {
	cells := tw.CellConfig{
		Formatting: tw.CellFormatting{AutoWrap: tw.WrapNone, AutoFormat: tw.Off},
		Alignment:  tw.CellAlignment{PerColumn: alignment},
		Padding:    tw.CellPadding{Global: tw.Padding{Right: columnGap, Overwrite: true}},
	}
	return tablewriter.NewTable(out,
		tablewriter.WithRenderer(renderer.NewBlueprint(tw.Rendition{
			Borders:  tw.BorderNone,
			Symbols:  tw.NewSymbols(tw.StyleASCII),
			Settings: tw.Settings{Separators: tw.Separators{BetweenColumns: tw.Off}},
		})),
		tablewriter.WithHeaderConfig(cells),
		tablewriter.WithRowConfig(cells),
	)
}

// stack gives each ID a line of its own, with the rest of its row beneath it.
func stack(columns []sizedColumn) string {
	const indent = "    "
	var lines []string
	for row, id := range columns[0].cells {
		var facts []string
		for _, c := range columns[1:] {
			if c.cells[row] != "" {
				facts = append(facts, c.Title+": "+c.cells[row])
			}
		}
		rest := wrap(strings.Join(facts, "; "), PageWidth-len(indent))
		lines = append(lines, id, indent+strings.ReplaceAll(rest, "\n", "\n"+indent))
	}
	return strings.Join(lines, "\n")
}

// wrap breaks text between words, and inside those that are longer than a line.
func wrap(text string, width int) string {
	if twwidth.Width(text) <= width {
		return text
	}
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && twwidth.Width(lines[last]+" "+word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, breakWord(word, width)...)
		}
	}
	return strings.Join(lines, "\n")
}

func breakWord(word string, width int) []string {
	var pieces []string
	start, used := 0, 0
	for i, r := range word {
		size := twwidth.Width(string(r))
		if used+size > width {
			// A name reads best broken at its punctuation.
			end := i
			if mark := strings.LastIndexAny(word[start:i], "-_./"); mark > (i-start)/2 {
				end = start + mark + 1
			}
			pieces, start, used = append(pieces, word[start:end]), end, twwidth.Width(word[end:i])
		}
		used += size
	}
	return append(pieces, word[start:])
}

// PageWidth is how many columns a terminal document may take.
const PageWidth = 100

const (
	columnGap = "  "

	// A table is split into panels rather than break words up to these widths.
	textWord  = 32
	titleWord = 16

	narrowestText = 16
)

// sizedColumn is a column escaped for a terminal, with its natural width and its minimum.
type sizedColumn struct {
	Column
	cells           []string
	width, minWidth int
}

func measureColumns(t Table) []sizedColumn {
	columns := make([]sizedColumn, len(t.Columns))
	for i, column := range t.Columns {
		c := sizedColumn{Column: Column{Title: safetext.Line(column.Title), Kind: column.Kind}}
		c.cells = lists.Map(t.Rows, func(row []string) string { return safetext.Line(row[i]) })
		c.width = widest(c.cells)
		c.minWidth = c.width
		if c.Kind == TextKind {
			c.minWidth = min(c.width, textWord, max(narrowestText, widestWord(c.cells...)))
		}
		c.width = max(c.width, twwidth.Width(c.Title))
		c.minWidth = max(c.minWidth, min(widestWord(c.Title), titleWord))
		columns[i] = c
	}
	return columns
}

func widest(texts []string) int {
	return slices.Max(append(lists.Map(texts, twwidth.Width), 0))
}

func widestWord(texts ...string) int {
	return widest(strings.Fields(strings.Join(texts, " ")))
}

// splitPanels splits a table that is too wide into several. Each repeats the first column.
func splitPanels(columns []sizedColumn) [][]sizedColumn {
	panels := [][]sizedColumn{{columns[0]}}
	for _, c := range columns[1:] {
		last := len(panels) - 1
		if wider := append(slices.Clone(panels[last]), c); fits(wider) || len(panels[last]) == 1 {
			panels[last] = wider
		} else {
			panels = append(panels, []sizedColumn{columns[0], c})
		}
	}
	return panels
}

// Shed drops the named columns, in order, until the table fits the page.
// If it would still not fit, it drops none.
func (t Table) Shed(titles ...string) (narrower Table, dropped []string) {
	columns := measureColumns(t)
	for _, title := range titles {
		if !fits(columns) {
			columns, dropped = slices.DeleteFunc(columns, func(c sizedColumn) bool { return c.Title == title }), append(dropped, title)
		}
	}
	if len(dropped) == 0 || !fits(columns) {
		return t, nil
	}
	narrower.Columns = lists.Map(columns, func(c sizedColumn) Column { return c.Column })
	for row := range t.Rows {
		narrower.Rows = append(narrower.Rows, lists.Map(columns, func(c sizedColumn) string { return c.cells[row] }))
	}
	return narrower, dropped
}

func fits(panel []sizedColumn) bool {
	return span(panel, func(c sizedColumn) int { return c.minWidth }) <= PageWidth
}

func span(panel []sizedColumn, width func(sizedColumn) int) int {
	total := 0
	for _, c := range panel {
		total += width(c) + len(columnGap)
	}
	return total
}

// squeeze narrows the columns with the most room to spare until the panel fits.
func squeeze(panel []sizedColumn) []sizedColumn {
	for excess := span(panel, func(c sizedColumn) int { return c.width }) - PageWidth; excess > 0; excess-- {
		spare := lists.Map(panel, func(c sizedColumn) int { return c.width - c.minWidth })
		most := slices.Max(spare)
		if most == 0 {
			break
		}
		panel[slices.Index(spare, most)].width--
	}
	return panel
}
