package workflows

import (
	"errors"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlab-dev/nightlab/activities"
	"github.com/nightlab-dev/nightlab/experiments"
)

// troubleWaits are the pauses before a troubled ticket is tried again. They are
// short because the gateway has already waited out any outage.
var troubleWaits = []time.Duration{time.Second, 5 * time.Second}

// TrialResult is how a trial's workflow ended. With neither Score nor
// Suspended, the trial is invalid.
type TrialResult struct {
	Score     *float64             `json:",omitempty"`
	Cause     string               `json:",omitempty"`
	Suspended *activities.Standing `json:",omitempty"`
}

// Trial works one trial, a durable step per ticket.
func Trial(ctx workflow.Context, id experiments.TrialID) (TrialResult, error) {
	var result TrialResult
	for number := 1; ; number++ {
		ticket, err := workTicket(ctx, activities.TicketID{Trial: id, Number: number})
		if temporal.IsCanceledError(err) {
			return result, err
		}
		if ticket.Suspended != nil {
			return TrialResult{Suspended: ticket.Suspended}, nil
		}
		if err != nil {
			result.Cause = causeOf(err)
		}
		if err != nil || ticket.Complete {
			break
		}
	}
	request := activities.RecordRequest{Trial: id, Cause: result.Cause}
	err := workflow.ExecuteLocalActivity(withNotebook(ctx), calls.RecordTrial, request).Get(ctx, &result.Score)
	return result, err
}

// workTicket counts only trouble against a ticket. Temporal retries a crash or
// a stopped worker without limit, since neither says anything about the trial.
func workTicket(ctx workflow.Context, id activities.TicketID) (result activities.TicketResult, err error) {
	ctx = workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		// The ticket's own budget ends it; this only has to be longer.
		StartToCloseTimeout: 365 * 24 * time.Hour,
		HeartbeatTimeout:    6 * activities.HeartbeatInterval,
		RetryPolicy: &temporal.RetryPolicy{
			InitialInterval:        50 * time.Millisecond,
			BackoffCoefficient:     1,
			NonRetryableErrorTypes: []string{"PanicError"},
		},
	})
	for try := 0; ; try++ {
		err = workflow.ExecuteActivity(ctx, calls.WorkTicket, id).Get(ctx, &result)
		if err == nil || temporal.IsCanceledError(err) || try == len(troubleWaits) {
			return result, err
		}
		if err := workflow.Sleep(ctx, troubleWaits[try]); err != nil {
			return result, err
		}
	}
}

// causeOf strips Temporal's wrapping from an error.
func causeOf(err error) string {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	if failure := new(temporal.ApplicationError); errors.As(err, &failure) {
		return failure.Message()
	}
	return err.Error()
}
