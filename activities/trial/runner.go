// Package trial works a trial's tickets and records its result. Every step
// reads the notebook first, so it is safe to repeat after a crash.
package trial

import (
	"context"
	"path/filepath"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/grading"
	"github.com/nightlab-dev/nightlab/activities/library"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// Runner works the trials of one experiment.
type Runner struct {
	Host    *machine.Host
	Gateway *gateway.Gateway
	Ledger  *Ledger
	Library *library.Library
	// OnRecord is told of each trial that is recorded.
	OnRecord func(notebook.Trial)
}

// MachineFolder names the folder of an experiment's resumable machines.
func MachineFolder(experiment string) string { return filepath.Join("trials", experiment) }

// Ticket works and grades one ticket, and if the trial is then complete, records it and gives its score.
func (r *Runner) Ticket(ctx context.Context, slot *notebook.Slot, number int) (score *float64, err error) {
	graded, err := slot.Tickets()
	if err != nil {
		return nil, err
	}
	if len(graded) < number {
		ticket, err := r.work(ctx, slot, graded)
		if err != nil {
			return nil, err
		}
		if err := slot.SaveTicket(ticket); err != nil {
			return nil, err
		}
		graded = append(graded, ticket)
	}
	if !grading.Of(slot.Task, graded[:number]).Complete {
		return nil, nil
	}
	return r.record(slot, graded, "")
}

// Record stores the trial's result and gives its score. A trial that is not
// complete is invalid, for the cause given, and has no score.
func (r *Runner) Record(slot *notebook.Slot, cause string) (*float64, error) {
	graded, err := slot.Tickets()
	if err != nil {
		return nil, err
	}
	return r.record(slot, graded, cause)
}

func (r *Runner) record(slot *notebook.Slot, graded []notebook.Ticket, cause string) (*float64, error) {
	measures, err := slot.Measures()
	if err != nil {
		return nil, err
	}
	record, err := RecordOf(slot, graded, measures, cause)
	if err != nil {
		return nil, err
	}
	if r.Host != nil { // on a cluster, any worker may record an invalid trial
		record.Sandbox = r.Host.Kind(slot.Task)
	}
	if err := slot.Save(&record); err != nil {
		return nil, err
	}
	r.Ledger.count(record.Trial)
	r.OnRecord(record.Trial)
	return record.Score, nil
}
