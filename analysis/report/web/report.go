package web

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis/report"
	"github.com/nightlab-dev/nightlab/analysis/report/plot"
	"github.com/nightlab-dev/nightlab/analysis/report/trialview"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// overview answers "what happened overnight?".
type overview struct {
	Tiles    []tile
	Sections []section
}

// tile is one figure, and a way to the trials behind it.
type tile struct {
	link
	Label   string
	Trouble bool
}

type analysed struct {
	results  notebook.Results
	report   report.Report // empty for hand-picked forks, which get no verdict
	document view.Document // without the sections in overview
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
	listsInvalid := func(s view.Section) bool { return s.Title == report.InvalidTitle }
	summary, rest := a.document.Sections[0], a.document.Sections[1:]
	underway, err := underway(experiment, a.results.State)
	first := slices.Concat([]view.Section{summary}, underway, lists.Filter(rest, listsInvalid))
	a.overview = overview{Tiles: b.tiles(a.results), Sections: lists.Map(first, b.section)}
	if len(a.report.Comparisons) > 0 {
		a.overview.Sections[0].Sentences = lists.Map(summary.Sentences, splitHeadline)
	}
	a.document.Sections = slices.DeleteFunc(rest, listsInvalid)
	return a, err
}

func underway(experiment *notebook.Experiment, state notebook.State) ([]view.Section, error) {
	if !state.Live() {
		return nil, nil
	}
	status, err := experiment.Status()
	if len(status.Underway) == 0 {
		return nil, err
	}
	return []view.Section{{Title: "Under way", Table: view.Tabulate([]view.Field[notebook.Underway]{
		view.ID("Trial", func(u notebook.Underway) string { return u.Trial }),
		view.Figure("Ticket", func(u notebook.Underway) string { return strconv.Itoa(u.Ticket) }),
		view.Figure("Turn", func(u notebook.Underway) string { return strconv.Itoa(u.Turns) }),
		view.Text("Waiting for the model server", func(u notebook.Underway) string { return view.Brief(u.Waiting) }),
	}, status.Underway)}}, err
}

func (b *builder) tiles(results notebook.Results) []tile {
	list := address{kind: trialsPage, experiment: results.Plan.Experiment.Name}
	state := view.Words(results.State)
	if results.Plan.Experiment.Imported {
		state = "imported"
	}
	tiles := []tile{
		{Label: "State", link: link{Text: state}, Trouble: results.State == notebook.Halted || results.State == notebook.Interrupted},
		{Label: "Trials", link: link{strconv.Itoa(len(results.Trials)), b.href(list)}},
		{Label: "Spend", link: link{Text: view.Dollars(results.Spent)}},
	}
	for _, trouble := range troubles {
		count := len(lists.Filter(results.Trials, trouble.has))
		if count == 0 && results.Plan.Experiment.Imported {
			continue // its source may not have said
		}
		t := tile{Label: trouble.label, link: link{Text: strconv.Itoa(count)}, Trouble: count > 0}
		if list.only = trouble.key; t.Trouble {
			t.Href = b.href(list)
		}
		tiles = append(tiles, t)
	}
	return tiles
}

type reportBody struct {
	Overview overview
	Figures  []plot.Figure
	Sections []section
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
		if s.Title == report.TasksTitle {
			body.Sections = slices.Insert(body.Sections, 0, b.grid(a.report, s))
		} else {
			body.Sections = append(body.Sections, b.section(s))
		}
	}
	return page[reportBody]{Title: a.document.Title, Body: body}, nil
}

// shades is how many steps of colour the style has for a score above 0.
const shades = 4

// grid is the table of tasks, with each cell shaded by its score and linked to its trials.
func (b *builder) grid(r report.Report, tasks view.Section) section {
	s := b.section(tasks)
	s.Class = "grid"
	s.Notes = slices.Concat(s.Notes, []string{"A stronger shade is a higher score. Each cell leads to its trials."})
	trials := func(task, arm string) string {
		return b.href(address{kind: trialsPage, experiment: r.Experiment, task: task, arm: arm})
	}
	for i, arm := range r.Arms {
		head := &s.Head[i+1]
		if head.Href = trials("", arm.Name); head.Text != arm.Name {
			head.Text, s.Class = head.Text+" "+arm.Name, "grid crowded"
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
			if one.Mean != nil {
				c.Class = fmt.Sprintf("figure shade-%.0f", math.Ceil(*one.Mean*shades))
			}
		}
	}
	return s
}
