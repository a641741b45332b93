package render

import (
	"strings"

	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

func (d Document) markdown() []string {
	paragraphs := []string{heading("# ", d.Title)}
	for _, s := range d.Sections {
		paragraphs = append(paragraphs, heading("## ", s.Title))
		paragraphs = append(paragraphs, lists.Map(s.Prose(), func(p Paragraph) string { return safetext.Markdown(p.String()) })...)
		paragraphs = append(paragraphs, s.Table.markdown(safetext.Markdown))
		paragraphs = append(paragraphs, lists.Map(s.AllNotes(), safetext.Markdown)...)
	}
	return paragraphs
}

func heading(marker, title string) string {
	if title == "" {
		return ""
	}
	return marker + safetext.Markdown(title)
}

func (t Table) markdown(escape func(string) string) string {
	if len(t.Rows) == 0 {
		return ""
	}
	line := func(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }
	lines := []string{
		line(lists.Map(t.Columns, func(c Column) string { return escape(c.Title) })),
		line(lists.Map(t.Columns, func(c Column) string {
			if c.Kind == FigureKind {
				return "--:"
			}
			return "---"
		})),
	}
	for _, row := range t.Rows {
		lines = append(lines, line(lists.Map(row, escape)))
	}
	return strings.Join(lines, "\n")
}
