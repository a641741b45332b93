package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/analysis/report/trialview"
	"github.com/nightlab-dev/nightlab/analysis/report/view"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

const mostPeers = 8

func experimentOf(id string) string {
	name, _, _ := strings.Cut(id, "/")
	return name
}

func (b *builder) gather(id string) (trialview.Trial, error) {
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
		return b.Gather(slot)
	}
	i := slices.IndexFunc(results.Trials, func(t notebook.Trial) bool { return t.ID == id })
	if i < 0 {
		return trialview.Trial{}, badinput.Errorf("there is no trial %s", id)
	}
	tickets, err := b.Lab.ImportedTickets(id)
	return trialview.Trial{ID: id, Imported: true, Result: &results.Trials[i], Tickets: tickets}, err
}

type trialBody struct {
	Story story
	Peers []link // to this trial beside another
	Live  bool
	Trial string
}

func (b *builder) trial(at address) (page[trialBody], error) {
	trial, err := b.gather(at.trial)
	if err != nil {
		return page[trialBody]{}, err
	}
	name := experimentOf(trial.ID)
	p := page[trialBody]{Trail: []link{b.reportLink(name)}}
	p.Body = trialBody{Story: storyOf(trial, trialview.Place{}, at.id()), Live: b.live, Trial: trial.ID}
	p.Title = p.Body.Story.Title
	if result := trial.Result; result != nil {
		list := address{kind: trialsPage, experiment: name, task: result.Task, arm: result.Arm}
		p.Trail = append(p.Trail, link{result.Arm + " on " + result.Task, b.href(list)})
		if len(trial.Tickets) > 0 {
			p.Body.Peers = b.peers(b.trialsOn(name, result.Task), result)
		}
	}
	return p, nil
}

// peers offers other trials of the task, those of the same attempt first.
func (b *builder) peers(ofTask []notebook.Trial, of *notebook.Trial) []link {
	peers := lists.Filter(ofTask, func(t notebook.Trial) bool { return t.ID != of.ID })
	distance := func(t notebook.Trial) int { return max(t.Attempt-of.Attempt, of.Attempt-t.Attempt) }
	slices.SortFunc(peers, func(x, y notebook.Trial) int { return cmp.Or(distance(x)-distance(y), cmp.Compare(x.ID, y.ID)) })
	return lists.Map(peers[:min(len(peers), mostPeers)], func(t notebook.Trial) link {
		text := fmt.Sprintf("%s/%d (%s)", t.Arm, t.Attempt, view.Shown(t.Score, view.Score, "invalid"))
		return link{text, b.href(address{kind: comparePage, trial: min(of.ID, t.ID), other: max(of.ID, t.ID)})}
	})
}

type compareBody struct {
	Parting string
	Sides   [2]side
}

type side struct {
	Href  string
	Story story
}

func (b *builder) compare(at address) (page[compareBody], error) {
	p := page[compareBody]{Title: "Side by side", Trail: []link{b.reportLink(experimentOf(at.trial))}}
	var trials [2]trialview.Trial
	for i, id := range []string{at.trial, strings.TrimSpace(at.other)} {
		var err error
		if trials[i], err = b.gather(id); err != nil {
			return p, err
		}
	}
	place, parted := trialview.Parting(trials[0], trials[1])
	switch {
	case !trials[0].HasTranscript() || !trials[1].HasTranscript():
		place = trialview.Place{}
		p.Body.Parting = "A trial without a transcript can be compared only by its results."
	case !parted:
		p.Body.Parting = "They never part: both made the same calls throughout."
	case place == trialview.Place{}:
		p.Body.Parting = "They part at their first turn."
	default:
		p.Body.Parting = fmt.Sprintf("They part at turn %d of ticket %d. Until then they made the same calls, which are left out.", place.Turn+1, place.Ticket+1)
	}
	for i, trial := range trials {
		p.Body.Sides[i] = side{b.href(address{kind: trialPage, trial: trial.ID}), storyOf(trial, place, fmt.Sprint(at.id(), "-", i))}
	}
	return p, nil
}
