package main

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/analysis/report/trialview"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

func newShowCommand(app *app) *cobra.Command {
	command := &cobra.Command{
		Use:     "show TRIAL",
		Short:   "Print a trial's transcript, diff and checks",
		Example: "  nightlab show demo/todo/control/1\n  nightlab show --follow demo/todo/control/2",
		Args:    arguments(1, 1),
	}
	full := command.Flags().Bool("full", false, "cut nothing short")
	asJSON := command.Flags().Bool("json", false, "print everything as JSON")
	follow := command.Flags().BoolP("follow", "f", false, "watch a running trial until it ends")
	command.MarkFlagsMutuallyExclusive("json", "follow")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *follow {
			slot, err := app.slot(args[0])
			if err != nil {
				return err
			}
			return followTrial(command.Context(), slot, trialview.NewFollower(app.stdout, *full))
		}
		view, err := app.trialView(args[0])
		if err != nil {
			return err
		}
		if view.Notes, err = app.notesOn(view.ID); err != nil {
			return err
		}
		if *asJSON {
			return json.NewEncoder(app.stdout).Encode(view)
		}
		return view.Write(app.stdout, *full)
	}
	return command
}

// followTrial returns when the trial has a score, or nothing is running that could give it one.
func followTrial(ctx context.Context, slot *notebook.Slot, follower *trialview.Follower) error {
	for {
		status, err := slot.Experiment().Status()
		if err != nil {
			return err
		}
		view, err := viewOf(slot)
		if err != nil {
			return err
		}
		if err := follower.Update(view); err != nil {
			return err
		}
		if view.Result != nil && view.Result.Score != nil || !status.State.Live() {
			return follower.End(view)
		}
		select {
		case <-ctx.Done():
			return &exitError{exitInterrupted, "stopped following; the trial goes on"}
		case <-time.After(500 * time.Millisecond):
		}
	}
}

func (a *app) slot(id string) (*notebook.Slot, error) {
	lab, err := notebook.Open(a.labDir)
	if err != nil {
		return nil, err
	}
	return lab.FindSlot(id)
}

func (a *app) trialView(id string) (trialview.Trial, error) {
	lab, err := notebook.Open(a.labDir)
	if err != nil {
		return trialview.Trial{}, err
	}
	imported, err := lab.FindImported(id)
	if err != nil {
		return trialview.Trial{}, err
	}
	if imported != nil {
		tickets, err := lab.ImportedTickets(id)
		return trialview.Trial{ID: id, Imported: true, Result: imported, Tickets: tickets}, err
	}
	slot, err := lab.FindSlot(id)
	if err != nil {
		return trialview.Trial{}, err
	}
	return gradedViewOf(slot)
}

func gradedViewOf(slot *notebook.Slot) (trialview.Trial, error) {
	view, err := viewOf(slot)
	if err == nil {
		view.Grades, err = slot.Grades()
	}
	return view, err
}

func viewOf(slot *notebook.Slot) (trialview.Trial, error) {
	view := trialview.Trial{ID: slot.ID.String()}
	record, err := slot.Record()
	if err != nil {
		return view, err
	}
	if record != nil {
		view.Result = &record.Trial
	}
	view.Tickets, err = ticketsOf(slot, workspace.Diff)
	return view, err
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
			origin := machine.OriginOf(slot.Task, graded[0].Before)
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
