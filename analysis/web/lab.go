package web

import (
	"slices"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/render/html"
	"github.com/nightlab-dev/nightlab/analysis/results/claims"
	"github.com/nightlab-dev/nightlab/analysis/results/leaderboard"
	"github.com/nightlab-dev/nightlab/analysis/results/tasklist"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	experimentsPerPage = 10
	unfoldedParagraphs = 4 // more are folded, so that an experiment with many arms does not fill the page
)

type labBody struct {
	Claims []string
	Cards  []card
	Pager  pager
}

// card is an experiment on the front page.
type card struct {
	html.Link
	Overview overview
	Problem  string // why it cannot be read
}

// lab is the front page. An experiment that cannot be read gets a card with the error.
func (b *builder) lab(at address) (page[labBody], error) {
	p := page[labBody]{Title: "What happened", Body: labBody{Claims: b.claims()}}
	names, err := b.Lab.Names()
	if err != nil {
		return p, err
	}
	var experiments []*notebook.Experiment
	for _, name := range names {
		if experiment, err := b.experiment(name); err != nil {
			p.Body.Cards = append(p.Body.Cards, card{Link: b.reportLink(name), Problem: err.Error()})
		} else {
			experiments = append(experiments, experiment)
		}
	}
	slices.SortStableFunc(experiments, func(x, y *notebook.Experiment) int { return y.Plan.Recorded.Compare(x.Plan.Recorded) })
	experiments, p.Body.Pager = paginate(b, at, experiments, experimentsPerPage)
	for _, experiment := range experiments {
		p.Body.Cards = append(p.Body.Cards, b.card(experiment.Name()))
	}
	return p, nil
}

func (b *builder) card(name string) card {
	a, err := b.analyse(name)
	if err != nil {
		return card{Link: b.reportLink(name), Problem: err.Error()}
	}
	if s := &a.overview.Sections[0]; len(s.Paragraphs) > unfoldedParagraphs+1 {
		s.Paragraphs, s.Folded = s.Paragraphs[:unfoldedParagraphs], s.Paragraphs[unfoldedParagraphs:]
	}
	return card{Link: b.link(a.document.Title, address{kind: reportPage, experiment: name}), Overview: a.overview}
}

// claims gives a line to each claim that is not withdrawn, newest first. The notebook has their evidence.
func (b *builder) claims() []string {
	all, err := claims.Build(b.Lab)
	if err != nil {
		return []string{"They cannot be judged: " + err.Error()}
	}
	lines := lists.Map(lists.Filter(all, func(c claims.Claim) bool { return c.Withdrawn == nil }), claims.Claim.Announcement)
	slices.Reverse(lines)
	return lines
}

type documentBody struct {
	Sections []html.Section
	Pager    pager
}

// document is the page of the notebook, the tasks or the leaderboard.
func (b *builder) document(at address) (page[documentBody], error) {
	d, err := labDocument(b.Lab, at.kind)
	return page[documentBody]{Title: d.Title, Body: documentBody{Sections: lists.Map(d.Sections, b.section)}}, err
}

func labDocument(lab *notebook.Lab, kind string) (d render.Document, err error) {
	if kind == notebookPage {
		return claims.Notebook(lab, nil)
	}
	all, err := lab.All()
	if err != nil {
		return d, err
	}
	retired, err := lab.Retired()
	if err != nil {
		return d, err
	}
	if kind == tasksPage {
		list, err := tasklist.Build(all, "", retired)
		return list.Document(), err
	}
	board, err := leaderboard.Build(all, "", retired)
	return board.Document(), err
}
