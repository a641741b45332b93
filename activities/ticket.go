package activities

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/trial"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// TicketRequest asks for one ticket of a trial to be worked.
type TicketRequest struct {
	Run    Run
	Trial  experiments.TrialID
	Number int
	Budget BudgetRound `json:",omitzero"`
	Retry  bool        `json:",omitempty"` // an earlier activity failed at this ticket
}

// TicketResult says what follows a ticket.
type TicketResult struct {
	Score     *float64  `json:",omitempty"` // the trial needs no further ticket, and is recorded
	Suspended *RunState `json:",omitempty"` // the ticket is unfinished, and its work is kept
	Queue     string    `json:",omitempty"` // of a worker that keeps a slot for the trial's next ticket
}

// InfrastructureError is the type of an error that is not the agent's doing, and that any
// worker might meet. Any other error from WorkTicket means only that this worker cannot go on.
const InfrastructureError = "infrastructure"

// suspension is the error that stops a ticket between two turns.
type suspension RunState

func (s *suspension) Error() string { return fmt.Sprintf("suspended (%s) %s", s.State, s.Cause) }

// WorkTicket runs the agent on a ticket, stores its work and grades it. After the last ticket, it records the trial.
// Cancelling it suspends the ticket after its turn, so that no paid reply is lost.
func (a *Activities) WorkTicket(ctx context.Context, request TicketRequest) (TicketResult, error) {
	name := request.Trial.String()
	progress := &progress{now: notebook.Underway{Trial: name, Ticket: request.Number, Worker: a.Name}}
	ctx, end, err := a.begin(ctx, name, progress)
	if err != nil {
		return TicketResult{}, err
	}
	defer end()
	a.trials.Lock(name)
	defer func() { _ = a.trials.Unlock(name) }()
	log := a.Log.With(zap.String("trial", name))
	if activity.GetInfo(ctx).TaskQueue != a.Queue {
		log.Info("trial taken")
	}

	var score *float64
	err = a.withRun(request.Run, func(r *run) (err error) {
		score, err = r.workTicket(ctx, request, progress, log)
		return err
	})
	if err == nil && score == nil && !a.draining.Load() {
		a.Slots.keepFor(name)
		return TicketResult{Queue: a.Queue}, nil
	}
	result, why, failure := a.ending(ctx, score, err)
	a.Metrics.left.WithLabelValues(why).Inc()
	log.Info("trial left", zap.String("why", why), zap.Error(err))
	return result, failure
}

func (r *run) workTicket(ctx context.Context, request TicketRequest, progress *progress, log *zap.Logger) (*float64, error) {
	// The workflow reaches only the trials that it knows of, and a run that was replaced has none.
	status, err := r.statusIfRunning()
	if err != nil {
		return nil, err
	}
	slot, err := r.experiment.Slot(request.Trial)
	if err != nil {
		return nil, err
	}
	progress.change(func(now *notebook.Underway) { now.Label = slot.Arm.WorkerLabel() })
	if err := r.checkTask(ctx, slot, skipsProofs(status), log); err != nil {
		return nil, err
	}
	runner, err := r.runner()
	if err != nil {
		return nil, err
	}
	began, meter := time.Now(), &meter{run: r, progress: progress, round: request.Budget, askForDollars: asker(ctx, request.Budget)}
	defer meter.reportOverspent()
	return runner.Ticket(ctx, trial.Job{
		Slot: slot, Ticket: request.Number, Run: request.Run.ID, Retry: request.Retry || activity.GetInfo(ctx).Attempt > 1,
		Meter: meter,
		OnGraded: func() {
			r.Metrics.tickets.Observe(time.Since(began).Seconds())
			log.Info("ticket graded", zap.Int("ticket", request.Number))
		},
	})
}

// statusIfRunning gives a *suspension unless the stored state lets this run's trials go on.
func (r *run) statusIfRunning() (notebook.Status, error) {
	status, err := r.experiment.Status()
	switch {
	case err != nil:
	case status.Run != r.id.ID:
		err = &suspension{notebook.Interrupted, "a later run has replaced this one"}
	case status.State != notebook.Running:
		err = &suspension{status.State, status.Cause}
	}
	return status, err
}

// ending tells the workflow why a trial leaves the worker, and says it in a word for logs and metrics.
func (a *Activities) ending(ctx context.Context, score *float64, err error) (_ TicketResult, why string, _ error) {
	var suspended *suspension
	var fatal *gateway.FatalError
	switch {
	case err == nil && score != nil:
		return TicketResult{Score: score}, "complete", nil
	case err == nil:
		return TicketResult{}, "handed_over", nil
	case errors.Is(err, notebook.ErrSuperseded):
		return TicketResult{}, "superseded", retryElsewhere(brief(err))
	case ctx.Err() != nil:
		return TicketResult{}, "handed_over", retryElsewhere("the worker stopped")
	case mayWorkElsewhere(err):
		return TicketResult{}, "handed_over", retryElsewhere(brief(err))
	case errors.As(err, &suspended):
		return TicketResult{Suspended: (*RunState)(suspended)}, "suspended", nil
	case errors.As(err, &fatal):
		return TicketResult{Suspended: &RunState{notebook.Halted, a.onThisWorker(brief(fatal))}}, "suspended", nil
	}
	return TicketResult{}, "trouble", temporal.NewNonRetryableApplicationError(brief(err), InfrastructureError, nil)
}

// RecordRequest asks for the result of a trial that infrastructure errors kept from its end.
type RecordRequest struct {
	Run   Run
	Trial experiments.TrialID
	Cause string
}

// RecordTrial stores the trial as invalid. It gives a score only if the error came after the last grade.
func (a *Activities) RecordTrial(_ context.Context, request RecordRequest) (score *float64, err error) {
	err = a.withRun(request.Run, func(r *run) error {
		slot, err := r.experiment.Slot(request.Trial)
		if err == nil { // any worker may get this step, even one that has no sandbox
			score, err = (&trial.Runner{Host: r.Checked, OnRecord: r.recorded}).Record(slot, request.Cause)
		}
		return err
	})
	return score, err
}

// TrialCost reads what a recorded trial cost, in the design's unit. It is nil if that is unknown.
func (a *Activities) TrialCost(_ context.Context, request RecordRequest) (cost *float64, err error) {
	err = a.withRun(request.Run, func(r *run) error {
		slot, err := r.experiment.Slot(request.Trial)
		if err != nil {
			return err
		}
		record, err := slot.Record()
		if record != nil {
			cost = record.CostIn(r.experiment.Plan.Experiment.Design.Cost)
		}
		return err
	})
	return cost, err
}
