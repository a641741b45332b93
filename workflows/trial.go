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

// Assignment is a trial, and where it is to run.
type Assignment struct {
	experiments.TrialID
	Cluster Cluster `json:",omitzero"`
	Label   string  `json:",omitempty"`
}

// Trial works one trial, a durable step per ticket.
func Trial(ctx workflow.Context, trial Assignment) (TrialResult, error) {
	cluster := trial.Cluster
	for number := 1; ; number++ {
		ticket, err := workTicket(cluster.withSandbox(ctx, trial.Label), activities.TicketID{Run: cluster.Run, Trial: trial.TrialID, Number: number})
		switch {
		case temporal.IsCanceledError(err):
			return TrialResult{}, err
		case err != nil:
			return giveUp(ctx, trial, causeOf(err))
		case ticket.Score != nil || ticket.Suspended != nil:
			return TrialResult{Score: ticket.Score, Suspended: ticket.Suspended}, nil
		}
	}
}

func giveUp(ctx workflow.Context, trial Assignment, cause string) (TrialResult, error) {
	result := TrialResult{Cause: cause}
	request := activities.RecordRequest{Run: trial.Cluster.Run, Trial: trial.TrialID, Cause: cause}
	err := workflow.ExecuteLocalActivity(trial.Cluster.withNotebook(ctx), calls.RecordTrial, request).Get(ctx, &result.Score)
	return result, err
}

// workTicket counts only trouble against a ticket.
func workTicket(ctx workflow.Context, id activities.TicketID) (result activities.TicketResult, err error) {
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
