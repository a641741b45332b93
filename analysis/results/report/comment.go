package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis/render"
)

// These keep a comment about arms within 20 lines.
const (
	commentVerdicts = 3
	commentRows     = 8
)

// writeComment writes the summary as a comment for a pull request.
func (r Report) writeComment(w io.Writer) error {
	s := r.summary()
	if r.Changes != nil { // the table has every verdict, and the last paragraph what to do
		s.Paragraphs = s.Paragraphs[max(0, len(s.Paragraphs)-1):]
	} else if verdicts := len(s.Paragraphs); verdicts > commentVerdicts || len(s.Table.Rows) > commentRows {
		s.Paragraphs, s.Table.Rows = bestAndWorst(s.Paragraphs, commentVerdicts), bestAndWorst(s.Table.Rows, commentRows)
		s.Notes = append(s.Notes, fmt.Sprintf("Only the best and the worst are shown: %d of %d verdicts, and %d of %d arms. For all, run: nightlab report %s",
			len(s.Paragraphs), verdicts, len(s.Table.Rows), len(r.Arms), r.Experiment))
	}
	return render.Document{Title: r.title(), Sections: []render.Section{s}}.Write(w, render.Comment)
}

// bestAndWorst shortens a ranking. It keeps the last item, since that is where a regression shows.
func bestAndWorst[Item any](ranked []Item, most int) []Item {
	if len(ranked) <= most {
		return ranked
	}
	return slices.Concat(ranked[:most-1], ranked[len(ranked)-1:])
}
