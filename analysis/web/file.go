package web

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/render/html"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const (
	maxTrialPages = 200
	megabyte      = 1 << 20
)

// fileBuilder follows links from a report, and keeps the pages that there is room for.
type fileBuilder struct {
	builder
	linked   []address // in the order met
	seen     map[address]bool
	included map[address]bool
	pages    []rendered
}

// WriteFile writes one experiment's pages as a file that needs nothing else.
func (s Site) WriteFile(w io.Writer, results notebook.Results) error {
	name := results.Plan.Experiment.Name
	home := address{kind: reportPage, experiment: name}
	b := &fileBuilder{seen: map[address]bool{}, included: map[address]bool{home: true}}
	b.builder = s.newBuilder(b.recordLink)
	b.results[name] = results
	first, err := b.build(home)
	if err != nil {
		return err
	}
	b.pages = append(b.pages, first)
	if _, err := b.include(trialsPage, 2000, 6*megabyte); err != nil {
		return err
	}
	b.sortByAttempt(results.Trials)
	trialPages, err := b.include(trialPage, maxTrialPages, 10*megabyte)
	if err != nil {
		return err
	}
	if _, err := b.include(comparePage, 100, 3*megabyte); err != nil {
		return err
	}
	foot := fmt.Sprintf("This file has pages for %d of %s. A file holds at most %d, and fewer if they are long; nightlab serve shows all.",
		trialPages, render.Plural(max(trialPages, len(results.Trials)), "trial"), maxTrialPages)
	missing, err := renderPage(address{}, "missing", func(address) (page[[]string], error) {
		left := lists.Filter(b.linked, func(a address) bool { return !b.included[a] })
		return page[[]string]{Title: "Not in this file", Trail: []html.Link{b.reportLink(name)}, Body: lists.Map(left, address.id)}, nil
	})
	if err != nil {
		return err
	}
	return frame{Pages: append(b.pages, missing), Foot: foot}.write(w)
}

func (b *fileBuilder) recordLink(a address) string {
	if !b.seen[a] {
		b.seen[a], b.linked = true, append(b.linked, a)
	}
	return "#" + a.id()
}

// sortByAttempt puts first attempts first, so that a full file still has a trial of every task and arm.
func (b *fileBuilder) sortByAttempt(trials []notebook.Trial) {
	attempts := map[string]int{}
	for _, t := range trials {
		attempts[t.ID] = t.Attempt
	}
	slices.SortStableFunc(b.linked, func(x, y address) int { return cmp.Compare(attempts[x.trial], attempts[y.trial]) })
}

// include adds the linked pages of one kind, until one does not fit. Each may link to more.
func (b *fileBuilder) include(kind string, maxPages, bytesLeft int) (count int, err error) {
	for i := 0; i < len(b.linked) && count < maxPages; i++ {
		at := b.linked[i]
		if at.kind != kind {
			continue
		}
		page, err := b.build(at)
		if err != nil {
			return count, err
		}
		bytesLeft -= len(page.HTML)
		if bytesLeft < 0 {
			break
		}
		b.pages, b.included[at] = append(b.pages, page), true
		count++
	}
	return count, nil
}
