// Package web shows a lab as HTML: live from a server, or one experiment as one file.
package web

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/render/html"
	"github.com/nightlab-dev/nightlab/analysis/results/trialview"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
	"github.com/nightlab-dev/nightlab/internal/safetext"
)

// Site is the pages of a lab.
type Site struct {
	Lab *notebook.Lab
	// ReadTrial reads a trial that was run here, with its diffs.
	ReadTrial func(*notebook.Slot) (trialview.Trial, error)
	// Status gives the trials under way, for served pages. If it is nil, none are shown.
	Status func(context.Context, *notebook.Experiment) (notebook.Status, error)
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

// address names a page. Names go in the query, since a path cannot hold every character.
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

// id is the HTML id of the page. It prefixes every id inside the page, so that pages can share a file.
func (a address) id() string { return fmt.Sprintf("p%.6x", sha256.Sum256([]byte(a.url()))) }

// builder makes the pages of one response or one file, and reads each experiment once.
type builder struct {
	Site
	href    func(address) string
	request *http.Request // nil when writing a file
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
	Trail     []html.Link // breadcrumbs
	Body      Body
}

// build gives a page as HTML, without the frame around it.
func (b *builder) build(at address) (rendered, error) {
	switch at.kind {
	case labPage:
		return renderPage(at, "lab", b.lab)
	case leaderboardPage, tasksPage, notebookPage:
		return renderPage(at, "document", b.document)
	case reportPage:
		return renderPage(at, "report", b.report)
	case trialsPage:
		return renderPage(at, "document", b.trials)
	case trialPage:
		return renderPage(at, "trial", b.trial)
	case comparePage:
		return renderPage(at, "compare", b.compare)
	}
	return rendered{}, badinput.Errorf("there is no page %s", at.kind)
}

func (b *builder) experiment(name string) (experiment *notebook.Experiment, err error) {
	if b.opened[name] == nil {
		b.opened[name], err = b.Lab.Experiment(name)
	}
	return b.opened[name], err
}

// trialsOn gives an experiment's trials of one task, or all if task is empty. Call resultsOf first.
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

func (b *builder) reportLink(name string) html.Link {
	return b.link(name, address{kind: reportPage, experiment: name})
}

func (b *builder) link(text string, to address) html.Link {
	return html.Link{Text: text, Href: b.href(to)}
}

func (b *builder) section(s render.Section) html.Section {
	return html.NewSection(s, func(id string) string { return b.href(address{kind: trialPage, trial: id}) })
}

// pager links the pages of a long list.
type pager struct {
	Number, Count  int
	Previous, Next string
}

// paginate cuts out the items of one page. A page past the end is the last.
func paginate[Item any](b *builder, at address, items []Item, size int) ([]Item, pager) {
	p := pager{Count: max(1, (len(items)+size-1)/size)}
	skipped := min(at.skipped, p.Count-1)
	p.Number = skipped + 1
	if skipped > 0 {
		at.skipped = skipped - 1
		p.Previous = b.href(at)
	}
	if p.Number < p.Count {
		at.skipped = skipped + 1
		p.Next = b.href(at)
	}
	return items[skipped*size : min(len(items), p.Number*size)], p
}

var (
	//go:embed assets/*.html
	assets embed.FS
	//go:embed assets/style.css
	style string
	//go:embed assets/live.js
	script string

	// html/template escapes markup. The function text also spells out control characters and bidirectional overrides.
	templates = template.Must(template.New("").Funcs(template.FuncMap{"text": safetext.Terminal}).ParseFS(assets, "assets/*.html"))

	// policy lets a page use its own style and script, and nothing else.
	policy = "default-src 'none'; style-src " + hashSource(style) + "; script-src " + hashSource(script) +
		"; img-src data:; connect-src 'self'; form-action 'self'; base-uri 'none'"
)

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// rendered is a page without its frame.
type rendered struct {
	Title string
	HTML  template.HTML
}

func renderPage[Body any](at address, layout string, build func(address) (page[Body], error)) (rendered, error) {
	p, err := build(at)
	if err != nil {
		return rendered{}, err
	}
	p.ID = at.id()
	var out strings.Builder
	err = templates.ExecuteTemplate(&out, layout, p)
	return rendered{p.Title, template.HTML(out.String())}, err
}

// frame is a whole HTML document. It opens at its first page.
type frame struct {
	Live  bool
	Pages []rendered
	Foot  string
}

func (frame) Policy() string      { return policy }
func (frame) Style() template.CSS { return template.CSS(style) }
func (frame) Script() template.JS { return template.JS(script) }

func (f frame) write(w io.Writer) error { return templates.ExecuteTemplate(w, "frame", f) }
