package workflows

import (
	"fmt"
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlab-dev/nightlab/activities"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// Dollars is what is left of a dollar budget. Workers are granted a little at a time, so together they
// cannot overspend. A grant that is never spent, as a dead worker's, comes back when the spend is counted again.
type Dollars struct {
	Round     int // how often the spend has been counted
	Ungranted float64
	Refused   bool // a ticket was refused a grant, so the round ends once no trial runs
}

func (d *Dollars) grant(overspent float64, concurrency int) float64 {
	d.Ungranted -= overspent
	// No more workers spend at once than trials run, so a grant for each comes to half of what is left.
	granted := max(0, d.Ungranted) / float64(2*concurrency)
	d.Ungranted -= granted
	return granted
}

// round is zero without a dollar budget.
func (e *experiment) round(ctx workflow.Context) (round activities.BudgetRound) {
	if info := workflow.GetInfo(ctx); e.Budget.Cost > 0 {
		round = activities.BudgetRound{Workflow: info.WorkflowExecution.ID, FirstRun: info.FirstRunID, Number: e.Dollars.Round}
	}
	return round
}

func (e *experiment) onGrantRequest(ctx workflow.Context, request activities.GrantRequest) (float64, error) {
	if request.Round != e.round(ctx) {
		return 0, nil
	}
	return e.Dollars.grant(request.Overspent, e.Concurrency), nil
}

// countDollars begins a round. It is exact because no trial runs.
func (e *experiment) countDollars(ctx workflow.Context) {
	var spent float64
	if e.err = workflow.ExecuteLocalActivity(e.withNotebook(ctx), calls.CountDollars, e.Run).Get(ctx, &spent); e.err != nil {
		return
	}
	if e.Dollars.Refused && spent >= e.Budget.Cost {
		e.end(ctx, notebook.OutOfBudget, fmt.Sprintf("budget.experiment.cost of $%g is spent", e.Budget.Cost))
	}
	e.Dollars = Dollars{Round: e.Dollars.Round + 1, Ungranted: e.Budget.Cost - spent}
}

// Running time is counted in ticks. A tick that ends late has spanned downtime, and counts only for
// its planned length. Ticks grow with the time used, so a crash puts the count out by little.
const (
	shortestTick, longestTick = time.Second, 30 * time.Second
	ticksPerTimeUsed          = 20
	usualLateness             = time.Second
)

type tick struct {
	began  time.Time
	length time.Duration
	cancel workflow.CancelFunc
}

// countTime starts a tick, unless one is going or the time budget is used up.
func (e *experiment) countTime(ctx workflow.Context) {
	if e.tick != nil {
		return
	}
	length := min(max(shortestTick, e.TimeUsed/ticksPerTimeUsed), longestTick)
	if e.Budget.Time > 0 {
		length = min(length, e.Budget.Time-e.TimeUsed)
	}
	if length <= 0 {
		e.end(ctx, notebook.OutOfBudget, fmt.Sprintf("budget.experiment.time of %s is used up", e.Budget.Time))
		return
	}
	timerCtx, cancel := workflow.WithCancel(ctx)
	e.tick = &tick{workflow.Now(ctx), length, cancel}
	e.events.AddFuture(workflow.NewTimer(timerCtx, length), func(workflow.Future) {
		if timerCtx.Err() != nil {
			return
		}
		e.endTick(ctx)
		e.checkOldestTrial(ctx)
		// Nothing waits for this or tries it again, since the next tick stores a later figure.
		once := workflow.LocalActivityOptions{StartToCloseTimeout: longestTick, RetryPolicy: &temporal.RetryPolicy{MaximumAttempts: 1}}
		workflow.ExecuteLocalActivity(workflow.WithLocalActivityOptions(ctx, once), calls.StoreSeconds, activities.StateRequest{Run: e.Run, Seconds: e.TimeUsed.Seconds()})
	})
}

func (e *experiment) endTick(ctx workflow.Context) {
	if e.tick != nil {
		e.TimeUsed += min(workflow.Now(ctx).Sub(e.tick.began), e.tick.length+usualLateness)
		e.tick.cancel()
		e.tick = nil
	}
}
