package view

import (
	"slices"
	"strings"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// PageWidth is how many columns a terminal document may take.
const PageWidth = 100

const (
	columnGap = "  "

	// A column is split off before words up to these widths are broken.
	textWord  = 32
	titleWord = 16

	narrowestText = 16
)

// sizedColumn is a column made safe for a terminal, with the room it wants and the least it can take.
type sizedColumn struct {
	Column
	cells        []string
	width, least int
}

func measureColumns(t Table) []sizedColumn {
	columns := make([]sizedColumn, len(t.Columns))
	for i, column := range t.Columns {
		c := sizedColumn{Column: Column{Title: safetext.Line(column.Title), Kind: column.Kind}}
		c.cells = lists.Map(t.Rows, func(row []string) string { return safetext.Line(row[i]) })
		c.width = widest(c.cells)
		c.least = c.width
		if c.Kind == TextKind {
			c.least = min(c.width, textWord, max(narrowestText, widestWord(c.cells...)))
		}
		c.width = max(c.width, twwidth.Width(c.Title))
		c.least = max(c.least, min(widestWord(c.Title), titleWord))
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

// splitPanels deals out columns that cannot share a page. Each panel repeats the first.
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

// Shed drops as few of the named columns as it takes, in order, for the table to
// fit the page. If that is not enough, it drops none.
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
	return span(panel, func(c sizedColumn) int { return c.least }) <= PageWidth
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
		spare := lists.Map(panel, func(c sizedColumn) int { return c.width - c.least })
		most := slices.Max(spare)
		if most == 0 {
			break
		}
		panel[slices.Index(spare, most)].width--
	}
	return panel
}
