package view

import (
	"fmt"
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
		paragraphs = append(paragraphs, lists.Map(s.Sentences, paragraph)...)
		paragraphs = append(paragraphs, table, strings.Join(lists.Map(s.Notes, paragraph), "\n"))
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
	if columns[0].Kind == IDKind && (len(panels) > 1 || !fits(panels[0])) {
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
