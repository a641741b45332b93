// Package trial works a trial's tickets and records its result. Every step
// reads the notebook first, so it is safe to repeat after a crash.
package trial

import (
	"context"
	"path/filepath"

	"github.com/nightlab-dev/nightlab/activities/armdocs"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/grading"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// Runner works the trials of one experiment.
type Runner struct {
	Host    *environment.Host
	Gateway *gateway.Gateway
	Docs    *armdocs.Corpora
	// OnRecord is told of each trial that is recorded.
	OnRecord func(notebook.Trial)
}

// EnvironmentFolder names the folder of the environments that an experiment's trials can resume in.
func EnvironmentFolder(experiment string) string { return filepath.Join("trials", experiment) }

// Job is one ticket to work.
type Job struct {
	Slot   *notebook.Slot
	Ticket int // from 1
	Meter  Meter
	Run    string
	Retry  bool // an earlier attempt at the ticket failed; a pause is no failure
	// OnGraded is called if the ticket had no grade before.
	OnGraded func()
}

// Meter is the gateway's, and also hears how many turns the ticket had before.
type Meter interface {
	gateway.Meter
	Resumed(turns int)
}

// Ticket works and grades one ticket. If the trial is then complete, it records it and gives its score.
func (r *Runner) Ticket(ctx context.Context, job Job) (score *float64, err error) {
	slot, number := job.Slot, job.Ticket
	graded, err := slot.Tickets()
	if err != nil {
		return nil, err
	}
	if len(graded) < number {
		ticket, err := r.work(ctx, job, graded)
		if err != nil {
			return nil, err
		}
		if err := slot.SaveTicket(ticket); err != nil {
			return nil, err
		}
		graded = append(graded, ticket)
		job.OnGraded()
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
	r.OnRecord(record.Trial)
	return record.Score, nil
}
