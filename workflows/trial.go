package workflows

import (
	"errors"
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlab-dev/nightlab/activities"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// The signals between an experiment and its trials.
const (
	suspendSignal = "suspend" // to a trial: stop after this turn. Cancelling a trial stops it at once.
	reportSignal  = "report"  // to a trial: its parent continues as new, and will miss its result unless it sends endedSignal
	endedSignal   = "ended"   // to the experiment, with a TrialResult
)

// retryWaits come before each further try after an infrastructure error. They are
// short because the gateway has already waited out any outage.
var retryWaits = []time.Duration{time.Second, 5 * time.Second}

// TrialInput is a trial, and where it is to run.
type TrialInput struct {
	Options
	ID     experiments.TrialID
	Label  string                 `json:",omitempty"`
	Budget activities.BudgetRound `json:",omitzero"`

	NeedsCost bool `json:",omitempty"` // its result must say what it cost
}

// TrialResult is how a trial's workflow ended. With neither Score nor Suspended, the trial is invalid.
type TrialResult struct {
	Workflow  string
	Score     *float64             `json:",omitempty"`
	Cost      *float64             `json:",omitempty"` // in the design's unit, if it was asked for and is known
	Cause     string               `json:",omitempty"`
	Suspended *activities.RunState `json:",omitempty"`
}

// Trial works one trial, with an activity for each ticket.
func Trial(ctx workflow.Context, input TrialInput) (TrialResult, error) {
	untilSuspended, suspend := workflow.WithCancel(ctx)
	workflow.Go(ctx, func(ctx workflow.Context) {
		workflow.GetSignalChannel(ctx, suspendSignal).Receive(ctx, nil)
		suspend()
	})
	t := &trial{TrialInput: input, untilSuspended: untilSuspended}
	result := t.withCost(ctx, t.work(ctx))
	if ctx.Err() != nil {
		return result, ctx.Err()
	}
	info := workflow.GetInfo(ctx)
	result.Workflow = info.WorkflowExecution.ID
	if workflow.GetSignalChannel(ctx, reportSignal).ReceiveAsync(nil) {
		return result, workflow.SignalExternalWorkflow(ctx, info.ParentWorkflowExecution.ID, "", endedSignal, result).Get(ctx, nil)
	}
	return result, nil
}

type trial struct {
	TrialInput
	untilSuspended workflow.Context
	started        int // activities
}

func (t *trial) work(ctx workflow.Context) TrialResult {
	request := activities.TicketRequest{Run: t.Run, Trial: t.ID, Budget: t.Budget}
	var ticket activities.TicketResult
	for request.Number = 1; ticket.Score == nil && ticket.Suspended == nil; request.Number++ {
		var err error
		ticket, err = t.workTicket(ctx, request, ticket.Queue)
		switch {
		case err != nil && t.untilSuspended.Err() != nil:
			return TrialResult{Suspended: &activities.RunState{State: notebook.Paused}}
		case err != nil:
			return t.recordInvalid(ctx, causeOf(err))
		}
	}
	return TrialResult{Score: ticket.Score, Suspended: ticket.Suspended}
}

// workTicket first tries the worker of the trial's last ticket, which has its files in its cache.
// Only infrastructure errors use up the ticket's tries.
func (t *trial) workTicket(ctx workflow.Context, request activities.TicketRequest, lastWorker string) (result activities.TicketResult, err error) {
	anyWorker := t.onAnyWorker(ctx, t.Label)
	if lastWorker != "" {
		sameWorker := anyWorker
		sameWorker.TaskQueue, sameWorker.ScheduleToStartTimeout, sameWorker.RetryPolicy = lastWorker, activities.KeepSlotFor, &temporal.RetryPolicy{MaximumAttempts: 1}
		result, err = t.execute(ctx, sameWorker, request)
		request.Retry = err != nil && !isInfrastructure(err)
	}
	if lastWorker == "" || request.Retry {
		result, err = t.execute(ctx, anyWorker, request)
	}
	for _, wait := range retryWaits {
		if err == nil || workflow.Sleep(t.untilSuspended, wait) != nil {
			break
		}
		request.Retry = true
		result, err = t.execute(ctx, anyWorker, request)
	}
	return result, err
}

func isInfrastructure(err error) bool {
	failure, ok := errors.AsType[*temporal.ApplicationError](err)
	return ok && failure.Type() == activities.InfrastructureError || temporal.IsPanicError(err)
}

// TicketActivityID begins with the ticket's number, which `status` shows before the first heartbeat.
const TicketActivityID = "%d-%d"

// execute waits for a suspended ticket to finish its turn, but not for a cancelled one.
func (t *trial) execute(ctx workflow.Context, options workflow.ActivityOptions, request activities.TicketRequest) (result activities.TicketResult, err error) {
	if err := t.untilSuspended.Err(); err != nil {
		return result, err
	}
	t.started++
	options.ActivityID, options.WaitForCancellation = fmt.Sprintf(TicketActivityID, request.Number, t.started), true
	ticket := workflow.ExecuteActivity(workflow.WithActivityOptions(t.untilSuspended, options), calls.WorkTicket, request)
	if err = workflow.Await(ctx, ticket.IsReady); err == nil {
		err = ticket.Get(ctx, &result)
	}
	return result, err
}

func (t *trial) recordInvalid(ctx workflow.Context, cause string) TrialResult {
	result := TrialResult{Cause: cause}
	request := activities.RecordRequest{Run: t.Run, Trial: t.ID, Cause: cause}
	if err := workflow.ExecuteLocalActivity(t.withNotebook(ctx), calls.RecordTrial, request).Get(ctx, &result.Score); err != nil {
		return halted(t.ID, err) // no other trial's record would be stored either
	}
	return result
}

func (t *trial) withCost(ctx workflow.Context, result TrialResult) TrialResult {
	if !t.NeedsCost || result.Score == nil {
		return result
	}
	if err := workflow.ExecuteLocalActivity(t.withNotebook(ctx), calls.TrialCost, activities.RecordRequest{Run: t.Run, Trial: t.ID}).Get(ctx, &result.Cost); err != nil {
		return halted(t.ID, err)
	}
	return result
}

// halted is the result of a trial whose failure stops the experiment.
func halted(id experiments.TrialID, err error) TrialResult {
	return TrialResult{Suspended: &activities.RunState{State: notebook.Halted, Cause: fmt.Sprintf("%s: %s", id, causeOf(err))}}
}
