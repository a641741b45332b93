package web

import (
	"slices"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/render/html"
	"github.com/nightlab-dev/nightlab/analysis/render/plot"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/analysis/results/trialview"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// overview opens a report, and is an experiment's card on the front page.
type overview struct {
	Tiles    []tile
	Sections []html.Section
}

// tile is one figure, linked to the trials behind it.
type tile struct {
	html.Link
	Label   string
	Warning bool
}

type analysed struct {
	results  notebook.Results
	report   report.Report   // empty for hand-picked forks, which get no verdict
	document render.Document // without the sections in overview
	overview overview
}

func (b *builder) analyse(name string) (a analysed, err error) {
	experiment, err := b.experiment(name)
	if err != nil {
		return a, err
	}
	if a.results, err = b.resultsOf(name); err != nil {
		return a, err
	}
	if experiment.Plan.Experiment.Branch == nil {
		a.report = report.Build(a.results)
		a.document = a.report.Document()
	} else {
		whatIf, err := trialview.WhatIfOf(experiment, a.results)
		if err != nil {
			return a, err
		}
		a.document = whatIf.Document()
		a.document.Title = "Forks " + name
	}
	isInvalid := func(s render.Section) bool { return s.Role == render.InvalidTrials }
	summary, rest := a.document.Sections[0], a.document.Sections[1:]
	underway, err := b.underway(experiment, a.results.State)
	first := slices.Concat([]render.Section{summary}, underway, lists.Filter(rest, isInvalid))
	a.overview = overview{Tiles: b.tiles(a.results), Sections: lists.Map(first, b.section)}
	a.document.Sections = slices.DeleteFunc(rest, isInvalid)
	return a, err
}

func (b *builder) underway(experiment *notebook.Experiment, state notebook.State) ([]render.Section, error) {
	if b.request == nil || b.Status == nil || !state.Live() {
		return nil, nil
	}
	status, err := b.Status(b.request.Context(), experiment)
	if len(status.Underway) == 0 {
		return nil, err
	}
	return []render.Section{{Title: "Under way", Table: render.Tabulate([]render.Field[notebook.Underway]{
		render.TrialID("Trial", func(u notebook.Underway) string { return u.Trial }),
		render.Figure("Ticket", func(u notebook.Underway) string { return strconv.Itoa(u.Ticket) }),
		render.Figure("Turn", func(u notebook.Underway) string { return strconv.Itoa(u.Turns) }),
		render.Text("Waiting for the model server", func(u notebook.Underway) string { return render.Brief(u.Waiting) }),
	}, status.Underway)}}, err
}

func (b *builder) tiles(results notebook.Results) []tile {
	list := address{kind: trialsPage, experiment: results.Plan.Experiment.Name}
	state := render.Words(results.State)
	if results.Plan.Experiment.Imported {
		state = "imported"
	}
	tiles := []tile{
		{Label: "State", Link: html.Link{Text: state}, Warning: results.State == notebook.Halted || results.State == notebook.Interrupted},
		{Label: "Trials", Link: b.link(strconv.Itoa(len(results.Trials)), list)},
		{Label: "Spend", Link: html.Link{Text: render.Dollars(results.Spent)}},
	}
	for _, filter := range trialFilters {
		count := len(lists.Filter(results.Trials, filter.has))
		if count == 0 && results.Plan.Experiment.Imported {
			continue // the source may not have recorded this
		}
		t := tile{Label: filter.label, Link: html.Link{Text: strconv.Itoa(count)}, Warning: count > 0}
		if t.Warning {
			list.only = filter.key
			t.Href = b.href(list)
		}
		tiles = append(tiles, t)
	}
	return tiles
}

type reportBody struct {
	Overview overview
	Figures  []plot.Figure
	Sections []html.Section
}

func (b *builder) report(at address) (page[reportBody], error) {
	a, err := b.analyse(at.experiment)
	if err != nil {
		return page[reportBody]{}, err
	}
	body := reportBody{Overview: a.overview}
	if a.report.Trials > 0 {
		body.Figures = plot.All(a.report, a.results.Trials)
	}
	for _, s := range a.document.Sections {
		if s.Role == render.TaskScores {
			body.Sections = slices.Insert(body.Sections, 0, b.grid(a.report, s))
		} else {
			body.Sections = append(body.Sections, b.section(s))
		}
	}
	return page[reportBody]{Title: a.document.Title, Body: body}, nil
}

// grid is the table of tasks, with each cell shaded by its score and linked to its trials.
func (b *builder) grid(r report.Report, tasks render.Section) html.Section {
	s := b.section(tasks)
	s.Grid = true
	s.Notes = slices.Concat(s.Notes, []string{"A stronger shade is a higher score. Each cell leads to its trials."})
	trials := func(task, arm string) string {
		return b.href(address{kind: trialsPage, experiment: r.Experiment, task: task, arm: arm})
	}
	for i, arm := range r.Arms {
		head := &s.Head[i+1]
		head.Href = trials("", arm.Name)
		if head.Text != arm.Name { // the columns are numbered
			head.Text, s.Crowded = head.Text+" "+arm.Name, true
		}
	}
	byName := lists.GroupBy(r.Tasks, func(t report.Task) string { return t.Name })
	for _, row := range s.Rows {
		task := byName[row[0].Text][0]
		row[0].Href = trials(task.Name, "")
		for i, one := range task.Arms {
			c := &row[i+1]
			if one.Trials > 0 {
				c.Href, c.Hint = trials(task.Name, one.Arm), one.Arm+" on "+task.Name
			}
			c.Shade = one.Mean
		}
	}
	return s
}
