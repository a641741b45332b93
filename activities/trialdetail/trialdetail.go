// Package trialdetail reads a stored trial for showing, and makes its diffs from its snapshots.
package trialdetail

import (
	"strings"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/analysis/results/trialview"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/notebook/imports"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Find reads a trial, imported or run here, by the id that users type. The trial includes its grades and notes.
func Find(lab *notebook.Lab, id string) (trialview.Trial, error) {
	trial, err := withoutNotes(lab, id)
	if err == nil {
		trial.Notes, err = lab.NotesOn(trial.ID)
	}
	return trial, err
}

func withoutNotes(lab *notebook.Lab, id string) (trialview.Trial, error) {
	imported, err := lab.FindImported(id)
	if err != nil {
		return trialview.Trial{}, err
	}
	if imported != nil {
		tickets, err := imports.Tickets(lab, id)
		return trialview.Trial{ID: id, Imported: true, Result: imported, Tickets: tickets}, err
	}
	slot, err := lab.FindSlot(id)
	if err != nil {
		return trialview.Trial{}, err
	}
	return WithGrades(slot)
}

// WithGrades is Trial with every grade that the trial has had.
func WithGrades(slot *notebook.Slot) (trialview.Trial, error) {
	trial, err := Trial(slot)
	if err == nil {
		trial.Grades, err = slot.Grades()
	}
	return trial, err
}

// Trial reads a trial that was run here, as far as it has got.
func Trial(slot *notebook.Slot) (trialview.Trial, error) {
	trial := trialview.Trial{ID: slot.ID.String()}
	record, err := slot.Record()
	if err != nil {
		return trial, err
	}
	if record != nil {
		trial.Result = &record.Trial
	}
	trial.Tickets, err = ticketsOf(slot, workspace.Diff)
	return trial, err
}

// WholeTickets gives a trial's tickets, with binary patches in place of summaries.
func WholeTickets(slot *notebook.Slot) ([]trialview.Ticket, error) {
	return ticketsOf(slot, workspace.WholeDiff)
}

type differ func(store *filetree.Store, origin workspace.Origin, before, after filetree.ID) ([]workspace.FileChange, error)

func ticketsOf(slot *notebook.Slot, compare differ) ([]trialview.Ticket, error) {
	graded, err := slot.Tickets()
	if err != nil {
		return nil, err
	}
	transcripts, err := slot.Transcripts()
	if err != nil {
		return nil, err
	}
	freed, err := slot.Freed()
	if err != nil {
		return nil, err
	}
	tickets := []trialview.Ticket{}
	for i, one := range transcripts {
		ticket := trialview.Ticket{Transcript: one, Freed: freed}
		if i < len(graded) {
			ticket.Graded = &graded[i]
		}
		if ticket.Graded != nil && !freed {
			origin := environment.OriginOf(slot.Task, graded[0].Before)
			changes, err := compare(slot.Experiment().Lab.Files, origin, graded[i].Start(), graded[i].After)
			if err != nil {
				return nil, err
			}
			var diff strings.Builder
			for _, change := range changes {
				diff.WriteString(change.Patch)
			}
			ticket.Diff = diff.String()
		}
		tickets = append(tickets, ticket)
	}
	return tickets, nil
}
