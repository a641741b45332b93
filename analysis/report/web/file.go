package web

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// allowance is how much of a file one kind of page may take.
type allowance struct {
	kind         string
	pages, bytes int
}

const (
	mostTrialPages = 200
	megabyte       = 1 << 20
)

var allowances = []allowance{
	{trialsPage, 2000, 6 * megabyte},
	{trialPage, mostTrialPages, 10 * megabyte},
	{comparePage, 100, 3 * megabyte},
}

// binder follows links from a report, and keeps the pages that there is room for.
type binder struct {
	builder
	linked []address // in the order met
	seen   map[address]bool
	bound  map[address]bool
	pages  []rendered
}

// WriteFile writes one experiment's pages as a file that needs nothing else.
func (s Site) WriteFile(w io.Writer, results notebook.Results) error {
	name := results.Plan.Experiment.Name
	home := address{kind: reportPage, experiment: name}
	b := &binder{seen: map[address]bool{}, bound: map[address]bool{home: true}}
	b.builder = s.newBuilder(b.note)
	b.results[name] = results
	first, err := b.build(home)
	if err != nil {
		return err
	}
	b.pages = append(b.pages, first)
	trialPages := 0
	for _, room := range allowances {
		if room.kind == trialPage {
			b.spreadOverCells(results.Trials)
		}
		count, err := b.bind(room)
		if err != nil {
			return err
		}
		if room.kind == trialPage {
			trialPages = count
		}
	}
	foot := fmt.Sprintf("This file has pages for %d of %s. A file holds at most %d, and fewer if they are long; nightlab serve shows all.",
		trialPages, view.Plural(max(trialPages, len(results.Trials)), "trial"), mostTrialPages)
	missing, err := render(address{}, "missing", func(address) (page[[]string], error) {
		left := lists.Filter(b.linked, func(a address) bool { return !b.bound[a] })
		return page[[]string]{Title: "Not in this file", Trail: []link{b.reportLink(name)}, Body: lists.Map(left, address.id)}, nil
	})
	if err != nil {
		return err
	}
	return frame{Pages: append(b.pages, missing), Foot: foot}.write(w)
}

func (b *binder) note(a address) string {
	if !b.seen[a] {
		b.seen[a], b.linked = true, append(b.linked, a)
	}
	return "#" + a.id()
}

// spreadOverCells puts every cell's first attempt before any cell's second.
func (b *binder) spreadOverCells(trials []notebook.Trial) {
	attempts := map[string]int{}
	for _, t := range trials {
		attempts[t.ID] = t.Attempt
	}
	slices.SortStableFunc(b.linked, func(x, y address) int { return cmp.Compare(attempts[x.trial], attempts[y.trial]) })
}

// bind adds the linked pages of one kind, until one does not fit. Each may link to more.
func (b *binder) bind(room allowance) (count int, err error) {
	for i := 0; i < len(b.linked) && count < room.pages; i++ {
		at := b.linked[i]
		if at.kind != room.kind {
			continue
		}
		page, err := b.build(at)
		if err != nil {
			return count, err
		}
		if room.bytes -= len(page.HTML); room.bytes < 0 {
			break
		}
		b.pages, b.bound[at] = append(b.pages, page), true
		count++
	}
	return count, nil
}
