// Package activities holds the entry points that workflows call. They take and
// give ids only: prompts, transcripts and keys never enter a workflow's history.
package activities

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/moby/locker"
	"go.temporal.io/sdk/temporal"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/trial"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/bucket"
)

// Activities serves one experiment.
type Activities struct {
	experiment *notebook.Experiment
	runner     *trial.Runner
	pager      Pager
	// Temporal may start a second attempt while the first still runs, as after
	// a laptop wakes.
	trials  *locker.Locker
	working sync.RWMutex
}

// New gives the activities of an experiment.
func New(experiment *notebook.Experiment, runner *trial.Runner) *Activities {
	return &Activities{experiment: experiment, runner: runner, pager: NewPager(experiment.Plan.Experiment), trials: locker.New()}
}

// Wait returns once no ticket is being worked, so that no sandbox outlives a run.
func Wait(a *Activities) {
	a.working.Lock()
	defer a.working.Unlock()
}

// Standing is an experiment's state, and the reason for it.
type Standing struct {
	State notebook.State
	Cause string `json:",omitempty"`
}

// Run names a run on a cluster, whose workers serve many. It is zero otherwise.
type Run struct {
	Experiment string
	ID         string
}

// StateRequest asks for an experiment's state to be recorded.
type StateRequest struct {
	Run Run `json:",omitzero"`
	Standing
}

// SetState records the experiment's state. Any but running suspends its trials.
func (a *Activities) SetState(_ context.Context, request StateRequest) error {
	return a.runner.Ledger.SetState(request.State, request.Cause)
}

// TicketID names one ticket of a trial.
type TicketID struct {
	Run    Run `json:",omitzero"`
	Trial  experiments.TrialID
	Number int
}

// TicketResult says what follows a ticket.
type TicketResult struct {
	Score     *float64  `json:",omitempty"` // the trial needs no further ticket, and is recorded
	Suspended *Standing `json:",omitempty"` // the ticket is unfinished, and waits
}

// TroubleError is the type of an error that is not the agent's doing. Any other
// error from WorkTicket means only that this worker cannot go on.
const TroubleError = "trouble"

// WorkTicket runs the agent on a ticket, stores its work and grades it. After the last, it records the trial.
func (a *Activities) WorkTicket(ctx context.Context, id TicketID) (TicketResult, error) {
	a.working.RLock()
	defer a.working.RUnlock()
	ctx, stop := heartbeat(ctx)
	defer stop()
	slot, err := a.experiment.Slot(id.Trial)
	if err != nil {
		return TicketResult{}, trouble(err)
	}
	a.trials.Lock(slot.Key)
	defer func() { _ = a.trials.Unlock(slot.Key) }()

	score, err := a.runner.Ticket(ctx, slot, id.Number)
	return resultOf(ctx, score, err)
}

// resultOf sorts what kept a ticket from its grade.
func resultOf(ctx context.Context, score *float64, err error) (TicketResult, error) {
	var suspension *trial.Suspension
	var fatal *gateway.FatalError
	switch {
	case err == nil:
		return TicketResult{Score: score}, nil
	case ctx.Err() != nil:
		return TicketResult{}, tryElsewhere("the worker stopped")
	case isNotThisWorkers(err):
		return TicketResult{}, tryElsewhere(brief(err))
	case errors.As(err, &suspension):
		return TicketResult{Suspended: &Standing{State: suspension.State, Cause: suspension.Cause}}, nil
	case errors.As(err, &fatal):
		return TicketResult{Suspended: &Standing{State: notebook.Halted, Cause: brief(fatal)}}, nil
	default:
		return TicketResult{}, trouble(err)
	}
}

// isNotThisWorkers reports an error after which another worker may well go on.
func isNotThisWorkers(err error) bool {
	return errors.Is(err, trial.ErrHandover) || errors.Is(err, notebook.ErrSuperseded) || errors.Is(err, bucket.ErrUnreachable)
}

// tryElsewhere has Temporal retry an activity, and keeps the SDK from logging that as a fault.
func tryElsewhere(why string) error {
	return temporal.NewApplicationErrorWithOptions(why, "", temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
}

func trouble(err error) error {
	return temporal.NewNonRetryableApplicationError(brief(err), TroubleError, nil)
}

// brief keeps an error small enough for a workflow's history.
func brief(err error) string { return fmt.Sprintf("%.1000s", err) }

// RecordRequest asks for a troubled trial's result to be stored.
type RecordRequest struct {
	Run   Run `json:",omitzero"`
	Trial experiments.TrialID
	Cause string `json:",omitempty"` // the trouble that kept it from completing
}

// RecordTrial stores a troubled trial as invalid. It gives a score only if the trouble came after the last grade.
func (a *Activities) RecordTrial(_ context.Context, request RecordRequest) (*float64, error) {
	slot, err := a.experiment.Slot(request.Trial)
	if err != nil {
		return nil, err
	}
	return a.runner.Record(slot, request.Cause)
}
