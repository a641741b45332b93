// Package web shows a lab as HTML: live from a server, or one experiment as one file.
package web

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"strconv"

	"github.com/nightlab-dev/nightlab/analysis/report/trialview"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Site is the pages of a lab.
type Site struct {
	Lab *notebook.Lab
	// Gather reads a trial that was run here, with its diffs.
	Gather func(*notebook.Slot) (trialview.Trial, error)
}

// The kinds of page, which are also their paths.
const (
	labPage         = "/"
	leaderboardPage = "/leaderboard"
	tasksPage       = "/tasks"
	notebookPage    = "/notebook"
	reportPage      = "/report"
	trialsPage      = "/trials"
	trialPage       = "/trial"
	comparePage     = "/compare"
)

// address names a page. Names go in the query, where any text survives.
type address struct {
	kind            string
	experiment      string
	task, arm, only string // which trials to list
	trial, other    string
	skipped         int // pages of a list before this one
}

func (a *address) fields() map[string]*string {
	return map[string]*string{"experiment": &a.experiment, "task": &a.task, "arm": &a.arm, "only": &a.only, "id": &a.trial, "with": &a.other}
}

func parseAddress(u *url.URL) (address, error) {
	a, query := address{kind: u.Path}, u.Query()
	for name, field := range a.fields() {
		*field = query.Get(name)
	}
	if query.Has("page") {
		number, err := strconv.Atoi(query.Get("page"))
		if err != nil || number < 1 {
			return a, badinput.Errorf("there is no page %q; pages count from 1", query.Get("page"))
		}
		a.skipped = number - 1
	}
	return a, nil
}

func (a address) url() string {
	query := url.Values{}
	for name, field := range a.fields() {
		if *field != "" {
			query.Set(name, *field)
		}
	}
	if a.skipped > 0 {
		query.Set("page", strconv.Itoa(a.skipped+1))
	}
	return (&url.URL{Path: a.kind, RawQuery: query.Encode()}).String()
}

// id is the page's element, and begins the id of everything in it, so that pages can share a file.
func (a address) id() string { return fmt.Sprintf("p%.6x", sha256.Sum256([]byte(a.url()))) }

// builder makes the pages of one response or one file, and reads each experiment once.
type builder struct {
	Site
	href    func(address) string
	live    bool
	results map[string]notebook.Results
	opened  map[string]*notebook.Experiment
	byTask  map[string]map[string][]notebook.Trial // within each experiment
}

func (s Site) newBuilder(href func(address) string) builder {
	return builder{
		Site: s, href: href, results: map[string]notebook.Results{},
		opened: map[string]*notebook.Experiment{}, byTask: map[string]map[string][]notebook.Trial{},
	}
}

// page is what a template is given.
type page[Body any] struct {
	ID, Title string
	Trail     []link // the pages above it
	Body      Body
}

type link struct{ Text, Href string }

// build gives a page as HTML, without the frame around it.
func (b *builder) build(at address) (rendered, error) {
	switch at.kind {
	case labPage:
		return render(at, "lab", b.lab)
	case leaderboardPage, tasksPage:
		return render(at, "survey", b.survey)
	case notebookPage:
		return render(at, "survey", b.notebook)
	case reportPage:
		return render(at, "report", b.report)
	case trialsPage:
		return render(at, "trials", b.trials)
	case trialPage:
		return render(at, "trial", b.trial)
	case comparePage:
		return render(at, "compare", b.compare)
	}
	return rendered{}, badinput.Errorf("there is no page %s", at.kind)
}

func (b *builder) experiment(name string) (experiment *notebook.Experiment, err error) {
	if b.opened[name] == nil {
		b.opened[name], err = b.Lab.Experiment(name)
	}
	return b.opened[name], err
}

// trialsOn gives an experiment's trials of a task, or all if it is empty. resultsOf has read them.
func (b *builder) trialsOn(name, task string) []notebook.Trial {
	if task == "" {
		return b.results[name].Trials
	}
	if b.byTask[name] == nil {
		b.byTask[name] = lists.GroupBy(b.results[name].Trials, func(t notebook.Trial) string { return t.Task })
	}
	return b.byTask[name][task]
}

func (b *builder) resultsOf(name string) (notebook.Results, error) {
	if results, ok := b.results[name]; ok {
		return results, nil
	}
	experiment, err := b.experiment(name)
	if err != nil {
		return notebook.Results{}, err
	}
	results, err := experiment.Results()
	if err == nil {
		b.results[name] = results
	}
	return results, err
}

func (b *builder) reportLink(name string) link {
	return link{name, b.href(address{kind: reportPage, experiment: name})}
}

// pager leads through a list that is too long for one page.
type pager struct {
	Number, Count  int
	Previous, Next string
}

// paginate cuts out the items of one page. A page past the end is the last.
func paginate[Item any](b *builder, at address, items []Item, size int) ([]Item, pager) {
	p := pager{Count: max(1, (len(items)+size-1)/size)}
	skipped := min(at.skipped, p.Count-1)
	p.Number = skipped + 1
	if at.skipped = skipped - 1; at.skipped >= 0 {
		p.Previous = b.href(at)
	}
	if at.skipped = skipped + 1; at.skipped < p.Count {
		p.Next = b.href(at)
	}
	return items[skipped*size : min(len(items), p.Number*size)], p
}
