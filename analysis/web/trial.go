package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/render"
	"github.com/nightlab-dev/nightlab/analysis/render/html"
	"github.com/nightlab-dev/nightlab/analysis/results/report"
	"github.com/nightlab-dev/nightlab/analysis/results/trialview"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const maxPeers = 8

func experimentOf(id string) string {
	name, _, _ := strings.Cut(id, "/")
	return name
}

func (b *builder) readTrial(id string) (trialview.Trial, error) {
	name := experimentOf(id)
	experiment, err := b.experiment(name)
	if err != nil {
		return trialview.Trial{}, err
	}
	results, err := b.resultsOf(name)
	if err != nil {
		return trialview.Trial{}, err
	}
	if !experiment.Imported() {
		slot, err := experiment.FindSlot(id)
		if err != nil {
			return trialview.Trial{}, err
		}
		return b.ReadTrial(slot)
	}
	i := slices.IndexFunc(results.Trials, func(t notebook.Trial) bool { return t.ID == id })
	if i < 0 {
		return trialview.Trial{}, badinput.Errorf("there is no trial %s", id)
	}
	tickets, err := imports.Tickets(b.Lab, id)
	return trialview.Trial{ID: id, Imported: true, Result: &results.Trials[i], Tickets: tickets}, err
}

type trialBody struct {
	Trial html.Trial
	Peers []html.Link // to the pages that compare this trial with another
	Live  bool
	ID    string
}

func (b *builder) trial(at address) (page[trialBody], error) {
	trial, err := b.readTrial(at.trial)
	if err != nil {
		return page[trialBody]{}, err
	}
	name := experimentOf(trial.ID)
	p := page[trialBody]{Trail: []html.Link{b.reportLink(name)}}
	p.Body = trialBody{Trial: html.NewTrial(trial.Tree(trialview.Position{}), at.id()), Live: b.request != nil, ID: trial.ID}
	p.Title = p.Body.Trial.Title
	if result := trial.Result; result != nil {
		list := address{kind: trialsPage, experiment: name, task: result.Task, arm: result.Arm}
		p.Trail = append(p.Trail, b.link(result.Arm+" on "+result.Task, list))
		if len(trial.Tickets) > 0 {
			p.Body.Peers = b.peers(b.trialsOn(name, result.Task), result)
		}
	}
	return p, nil
}

// peers links to other trials of the task, those of the same attempt first.
func (b *builder) peers(ofTask []notebook.Trial, of *notebook.Trial) []html.Link {
	peers := lists.Filter(ofTask, func(t notebook.Trial) bool { return t.ID != of.ID })
	distance := func(t notebook.Trial) int { return max(t.Attempt-of.Attempt, of.Attempt-t.Attempt) }
	slices.SortFunc(peers, func(x, y notebook.Trial) int { return cmp.Or(distance(x)-distance(y), cmp.Compare(x.ID, y.ID)) })
	return lists.Map(peers[:min(len(peers), maxPeers)], func(t notebook.Trial) html.Link {
		text := fmt.Sprintf("%s/%d (%s)", t.Arm, t.Attempt, render.Shown(t.Score, render.Score, "invalid"))
		return b.link(text, address{kind: comparePage, trial: min(of.ID, t.ID), other: max(of.ID, t.ID)})
	})
}

type compareBody struct {
	Summary string
	Sides   [2]side
}

type side struct {
	Href  string
	Trial html.Trial
}

func (b *builder) compare(at address) (page[compareBody], error) {
	p := page[compareBody]{Title: "Side by side", Trail: []html.Link{b.reportLink(experimentOf(at.trial))}}
	var trials [2]trialview.Trial
	for i, id := range []string{at.trial, strings.TrimSpace(at.other)} {
		var err error
		if trials[i], err = b.readTrial(id); err != nil {
			return p, err
		}
	}
	from, differ := trialview.FirstDifference(trials[0], trials[1])
	switch {
	case !trials[0].HasTranscript() || !trials[1].HasTranscript():
		from = trialview.Position{}
		p.Body.Summary = "A trial without a transcript can be compared only by its results."
	case !differ:
		p.Body.Summary = "They never part: both made the same calls throughout."
	case from == trialview.Position{}:
		p.Body.Summary = "They part at their first turn."
	default:
		p.Body.Summary = fmt.Sprintf("They part at turn %d of ticket %d. Until then they made the same calls, which are left out.", from.Turn+1, from.Ticket+1)
	}
	for i, trial := range trials {
		p.Body.Sides[i] = side{b.href(address{kind: trialPage, trial: trial.ID}), html.NewTrial(trial.Tree(from), fmt.Sprint(at.id(), "-", i))}
	}
	return p, nil
}

const trialsPerPage = 100

// trialFilter selects the trials that went wrong in one way.
type trialFilter struct {
	key, label string
	has        func(notebook.Trial) bool
}

var trialFilters = []trialFilter{
	{"invalid", "Invalid", func(t notebook.Trial) bool { return report.IsInvalid(&t) }},
	{"cut-short", "Cut short", func(t notebook.Trial) bool { return !report.IsInvalid(&t) && t.Outcome != transcript.Finished }},
	{"flagged", "Flagged", func(t notebook.Trial) bool { return len(t.Flags) > 0 }},
}

func (b *builder) trials(at address) (page[documentBody], error) {
	p := page[documentBody]{Title: "Trials", Trail: []html.Link{b.reportLink(at.experiment)}}
	results, err := b.resultsOf(at.experiment)
	if err != nil {
		return p, err
	}
	results.Trials = b.trialsOn(at.experiment, at.task)
	if at.arm != "" {
		results.Trials = lists.Filter(results.Trials, func(t notebook.Trial) bool { return t.Arm == at.arm })
	}
	if at.only != "" {
		i := slices.IndexFunc(trialFilters, func(t trialFilter) bool { return t.key == at.only })
		if i < 0 {
			return p, badinput.Errorf("there is no list of %q trials", at.only)
		}
		p.Title, results.Trials = trialFilters[i].label+" trials", lists.Filter(results.Trials, trialFilters[i].has)
	}
	if at.arm != "" {
		p.Title += " of " + at.arm
	}
	if at.task != "" {
		p.Title += " on " + at.task
	}
	list := report.TrialsDocument(results).Sections[0]
	list.Table.Rows, p.Body.Pager = paginate(b, at, list.Table.Rows, trialsPerPage)
	p.Body.Sections = []html.Section{b.section(list)}
	return p, nil
}
