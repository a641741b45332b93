package render

import (
	"strings"

	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// CommentMarker is the first line of every comment. Readers do not see it, and a script finds its earlier comment by it.
const CommentMarker = "<!-- nightlab report -->"

// comment is Markdown for a pull request. It opens with the prose, and folds the title and the notes into a last paragraph.
func (d Document) comment() []string {
	paragraphs, notes := []string{CommentMarker}, []string{d.Title}
	for _, s := range d.Sections {
		paragraphs = append(paragraphs, lists.Map(s.Prose(), Paragraph.comment)...)
		paragraphs = append(paragraphs, s.Table.markdown(safetext.Comment))
		notes = append(notes, s.AllNotes()...)
	}
	return append(paragraphs, strings.Join(lists.Map(notes, safetext.Comment), "<br>"))
}

func (p Paragraph) comment() string {
	if p.Lead == "" {
		return safetext.Comment(p.Text)
	}
	return "**" + safetext.Comment(p.Lead) + "** " + safetext.Comment(p.Text)
}
