// Package activities holds the entry points that workflows call. They take and
// give ids only: prompts, transcripts and keys never enter a workflow's history.
package activities

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/moby/locker"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/trial"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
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

// SetState records the experiment's state. Any but running suspends its trials.
func (a *Activities) SetState(_ context.Context, standing Standing) error {
	return a.runner.Ledger.SetState(standing.State, standing.Cause)
}

// TicketID names one ticket of a trial.
type TicketID struct {
	Trial  experiments.TrialID
	Number int
}

// TicketResult says what follows a ticket.
type TicketResult struct {
	Complete  bool      `json:",omitempty"` // the trial needs no further ticket
	Suspended *Standing `json:",omitempty"` // the ticket is unfinished, and waits
}

// TroubleError is the type of an error that is not the agent's doing. Any other
// error from WorkTicket means only that the worker stopped.
const TroubleError = "trouble"

// HeartbeatInterval is how often a ticket tells Temporal that it is alive.
const HeartbeatInterval = 10 * time.Second

// WorkTicket runs the agent on a ticket, stores its work and grades it.
func (a *Activities) WorkTicket(ctx context.Context, id TicketID) (TicketResult, error) {
	a.working.RLock()
	defer a.working.RUnlock()
	defer heartbeat(ctx)()
	slot, err := a.experiment.Slot(id.Trial)
	if err != nil {
		return TicketResult{}, trouble(err)
	}
	a.trials.Lock(slot.Key)
	defer func() { _ = a.trials.Unlock(slot.Key) }()

	complete, err := a.runner.Ticket(ctx, slot, id.Number)
	var suspension *trial.Suspension
	var fatal *gateway.FatalError
	switch {
	case err == nil:
		return TicketResult{Complete: complete}, nil
	case ctx.Err() != nil:
		return TicketResult{}, errors.New("the worker stopped")
	case errors.As(err, &suspension):
		return TicketResult{Suspended: &Standing{State: suspension.State, Cause: suspension.Cause}}, nil
	case errors.As(err, &fatal):
		return TicketResult{Suspended: &Standing{State: notebook.Halted, Cause: brief(fatal)}}, nil
	default:
		return TicketResult{}, trouble(err)
	}
}

func trouble(err error) error {
	return temporal.NewNonRetryableApplicationError(brief(err), TroubleError, nil)
}

// brief keeps an error small enough for a workflow's history.
func brief(err error) string { return fmt.Sprintf("%.1000s", err) }

func heartbeat(ctx context.Context) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go func() {
		for ticks := time.Tick(HeartbeatInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				activity.RecordHeartbeat(ctx)
			}
		}
	}()
	return stop
}

// RecordRequest asks for a trial's result to be stored.
type RecordRequest struct {
	Trial experiments.TrialID
	Cause string `json:",omitempty"` // the trouble that kept it from completing
}

// RecordTrial stores a trial's result and gives its score, nil if it is invalid.
func (a *Activities) RecordTrial(_ context.Context, request RecordRequest) (*float64, error) {
	slot, err := a.experiment.Slot(request.Trial)
	if err != nil {
		return nil, err
	}
	return a.runner.Record(slot, request.Cause)
}
