package web

import (
	"slices"

	"github.com/nightlab-dev/nightlab/analysis/report/claims"
	"github.com/nightlab-dev/nightlab/analysis/report/leaderboard"
	"github.com/nightlab-dev/nightlab/analysis/report/tasklist"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	experimentsPerPage = 10
	openSentences      = 4 // of an experiment with many arms, so that it buries no other
)

type labBody struct {
	Claims []string
	Cards  []card
	Pager  pager
}

// card is an experiment on the front page.
type card struct {
	link
	Overview overview
	Problem  string // why it cannot be read
}

// lab is the front page. An experiment that cannot be read hides no other.
func (b *builder) lab(at address) (page[labBody], error) {
	p := page[labBody]{Title: "What happened", Body: labBody{Claims: b.claims()}}
	names, err := b.Lab.Names()
	if err != nil {
		return p, err
	}
	var experiments []*notebook.Experiment
	for _, name := range names {
		if experiment, err := b.experiment(name); err != nil {
			p.Body.Cards = append(p.Body.Cards, card{link: b.reportLink(name), Problem: err.Error()})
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
	c := card{link: b.reportLink(name)}
	if a, err := b.analyse(name); err != nil {
		c.Problem = err.Error()
	} else {
		c.Text, c.Overview = a.document.Title, a.overview
		if s := &c.Overview.Sections[0]; len(s.Sentences) > openSentences+1 {
			s.Sentences, s.Folded = s.Sentences[:openSentences], s.Sentences[openSentences:]
		}
	}
	return c
}

// claims gives a line to each claim that is not withdrawn, newest first. The notebook has their evidence.
func (b *builder) claims() []string {
	all, err := claims.Build(b.Lab)
	if err != nil {
		return []string{"They cannot be judged: " + err.Error()}
	}
	lines := lists.Map(lists.Filter(all, func(c claims.Claim) bool { return c.Withdrawn == nil }), claims.Claim.News)
	slices.Reverse(lines)
	return lines
}

func (b *builder) notebook(address) (page[[]section], error) {
	document, err := claims.Notebook(b.Lab, nil)
	return b.documentPage(document), err
}

func (b *builder) documentPage(document view.Document) page[[]section] {
	return page[[]section]{Title: document.Title, Body: lists.Map(document.Sections, b.section)}
}

// survey is the leaderboard or the list of tasks.
func (b *builder) survey(at address) (page[[]section], error) {
	all, err := b.Lab.All()
	if err != nil {
		return page[[]section]{}, err
	}
	retired, err := b.Lab.Retired()
	if err != nil {
		return page[[]section]{}, err
	}
	document, err := surveyDocument(at.kind, all, retired)
	return b.documentPage(document), err
}

func surveyDocument(kind string, all []notebook.Results, retired map[string]notebook.Retirement) (view.Document, error) {
	if kind == tasksPage {
		list, err := tasklist.Build(all, "", retired)
		return list.Document(), err
	}
	board, err := leaderboard.Build(all, "", retired)
	return board.Document(), err
}
