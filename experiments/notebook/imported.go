package notebook

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/internal/badinput"
)

// Imported reports whether the trials came from `nightlab import`.
func (e *Experiment) Imported() bool { return e.Plan.Experiment.Imported }

// RefuseImported fails for an imported experiment, saying what follows from that.
func (e *Experiment) RefuseImported(consequence string) error {
	if !e.Imported() {
		return nil
	}
	return badinput.Errorf("%s was imported, not run by nightlab, so %s", e.Name(), consequence)
}

func (e *Experiment) importedResults(plans []Plan, into decoding) (Results, error) {
	trials, batches, err := e.Lab.importedTrials(e.Name(), into)
	results := Results{Plan: e.Plan, Protocol: importedProtocol(plans, batches, trials), State: Finished, Trials: trials}
	results.setSpend(importedSpend(trials))
	return results, err
}

func (e *Experiment) importedStatus() (Status, error) {
	trials, _, err := e.Lab.importedTrials(e.Name(), lean)
	status := Status{Revision: e.Plan.Revision, State: Finished, Imported: true, Spend: importedSpend(trials), Planned: len(trials), Underway: []Underway{}}
	for i := range trials {
		if trials[i].Score == nil {
			status.Invalid++
		}
	}
	status.Scored = len(trials) - status.Invalid
	return status, err
}

func importedSpend(trials []Trial) (spend Spend) {
	for i := range trials {
		spend.Add(trials[i].Cost)
	}
	return spend
}

// FindImported finds a trial by the id that users type. It gives nil if the
// id does not begin with the name of an imported experiment.
func (l *Lab) FindImported(id string) (*Trial, error) {
	name, _, _ := strings.Cut(id, "/")
	experiment, err := l.Experiment(name)
	if badinput.Is(err) || err == nil && !experiment.Imported() {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	trials, _, err := l.importedTrials(name, whole)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(trials, func(trial Trial) bool { return trial.ID == id })
	if i < 0 {
		return nil, badinput.Errorf("there is no trial %s; `nightlab trials %s` lists them", id, name)
	}
	return &trials[i], nil
}

// ImportedTickets gives the tickets of a trial that FindImported found.
func (l *Lab) ImportedTickets(id string) ([]Detail, error) {
	name, _, _ := strings.Cut(id, "/")
	archive, err := l.openArchive(name)
	if err != nil {
		return nil, err
	}
	tickets, err := archive.Tickets(id)
	return tickets, errors.Join(err, archive.Close())
}

func importedID(experiment string, trial *Trial) string {
	return experiments.TrialID{Experiment: experiment, Task: idPart(trial.Task), Arm: idPart(trial.Arm), Attempt: trial.Attempt}.String()
}

// idPart escapes, as in a URL, what would make an id ambiguous or impossible to copy from a terminal.
func idPart(name string) string {
	var part strings.Builder
	for _, r := range name {
		if r != '/' && r != '%' && unicode.IsPrint(r) {
			part.WriteRune(r)
			continue
		}
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&part, "%%%02X", b)
		}
	}
	return part.String()
}
