package web

import (
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// section is a view.Section whose cells can be links.
type section struct {
	Title     string
	Sentences []sentence
	Folded    []sentence
	Class     string // of the table
	Head      []cell
	Rows      [][]cell
	Notes     []string
}

// sentence sets apart an opening such as "Finding:".
type sentence struct{ Lead, Rest string }

type cell struct {
	link
	Class string
	Hint  string // where the link leads
}

var classOfKind = map[view.Kind]string{view.FigureKind: "figure", view.IDKind: "id"}

// section links each cell of a column of trials to its trial.
func (b *builder) section(s view.Section) section {
	columns := s.Table.Columns
	return section{
		Title: s.Title, Sentences: lists.Map(s.Sentences, splitLead), Notes: s.Notes,
		Head: lists.Map(columns, func(c view.Column) cell { return cell{link: link{Text: c.Title}, Class: classOfKind[c.Kind]} }),
		Rows: lists.Map(s.Table.Rows, func(row []string) []cell {
			cells := make([]cell, len(row))
			for i, text := range row {
				cells[i] = cell{link: link{Text: text}, Class: classOfKind[columns[i].Kind]}
				if columns[i] == (view.Column{Title: "Trial", Kind: view.IDKind}) {
					cells[i].Href = b.href(address{kind: trialPage, trial: text})
				}
			}
			return cells
		}),
	}
}

func splitLead(text string) sentence {
	const mostWords = 3
	if lead, rest, ok := strings.Cut(text, ": "); ok && len(strings.Fields(lead)) <= mostWords {
		return sentence{lead + ": ", rest}
	}
	return sentence{Rest: text}
}

// splitHeadline sets apart the first sentence of an arm's advice, which says what to do.
func splitHeadline(text string) sentence {
	headline, rest, _ := strings.Cut(text, ". ")
	return sentence{headline + ". ", rest}
}
