package workflows

import (
	"fmt"

	"go.temporal.io/sdk/workflow"

	"github.com/nightlab-dev/nightlab/activities"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// PauseSignal carries true to pause an experiment, and false to resume it.
const PauseSignal = "pause"

// maxInvalidInARow is how many invalid trials in a row halt an experiment.
const maxInvalidInARow = 5

// A trial adds about nine events to its parent, whose history Temporal wants
// under 4,096 and limits to 51,200.
const minPageSize, maxPageSize = 400, 4000

// Place is how far an experiment has got. It is all that one page of trials
// hands to the next.
type Place struct {
	Concurrency   int
	Smoke         bool `json:",omitempty"` // stop after the first block
	Retried       bool `json:",omitempty"` // a sequential design's invalid trials have had their page
	NextBlock     int  `json:",omitempty"`
	InvalidInARow int  `json:",omitempty"`

	Cluster Cluster  `json:",omitzero"`
	ToClear []string `json:",omitempty"` // on a cluster, the labels whose arms a worker has yet to examine
}

// Experiment runs one page of trials in launch order, and continues as new for the next.
func Experiment(ctx workflow.Context, place Place) (activities.Standing, error) {
	run := &experimentRun{Place: place, pauses: workflow.GetSignalChannel(ctx, PauseSignal)}
	request := activities.PageRequest{
		Run: place.Cluster.Run, From: place.NextBlock, Size: min(max(minPageSize, 10*place.Concurrency), maxPageSize),
		Smoke: place.Smoke, Retry: place.NextBlock == 0 && !place.Retried,
	}
	var page activities.Page
	cleared, err := run.clear(ctx)
	if err == nil && !cleared {
		return activities.Standing{State: notebook.Halted}, nil
	}
	if err == nil {
		err = workflow.ExecuteLocalActivity(place.Cluster.withNotebook(ctx), calls.NextTrials, request).Get(ctx, &page)
	}
	if err == nil {
		err = run.work(ctx, page)
	}
	ending := activities.Standing{State: notebook.Finished}
	switch {
	case ctx.Err() != nil:
		ending.State = notebook.Cancelled
	case err != nil:
		return ending, err
	case run.queue.decided(): // even if a budget ran out while the last trials ended
	case run.ending != nil:
		ending = *run.ending
	case !page.Last && place.Smoke && !page.Retries:
		ending.State = notebook.SmokeRun
	case !page.Last:
		run.NextBlock, run.Retried = page.Next, place.Retried || page.Retries
		return ending, workflow.NewContinueAsNewError(ctx, Experiment, run.Place)
	}
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	return ending, run.setState(ctx, ending)
}

// experimentRun is the state of one page.
type experimentRun struct {
	Place
	pauses  workflow.ReceiveChannel
	queue   *queue
	running int
	paused  bool
	ending  *activities.Standing // set once no further trial may start
	err     error
}

func (r *experimentRun) setState(ctx workflow.Context, standing activities.Standing) error {
	request := activities.StateRequest{Run: r.Cluster.Run, Standing: standing}
	return workflow.ExecuteLocalActivity(r.Cluster.withNotebook(ctx), calls.SetState, request).Get(ctx, nil)
}

// clear takes one label at a time, so that each task's setup runs once.
func (r *experimentRun) clear(ctx workflow.Context) (cleared bool, err error) {
	for ; len(r.ToClear) > 0; r.ToClear = r.ToClear[1:] {
		request := activities.ClearRequest{Run: r.Cluster.Run, Label: r.ToClear[0]}
		err := workflow.ExecuteActivity(r.Cluster.withSandbox(ctx, request.Label), clusterCalls.Clear, request).Get(ctx, &cleared)
		if err != nil || !cleared {
			return false, err
		}
	}
	return true, nil
}

// work returns when every trial of the page has ended, or none may go on.
func (r *experimentRun) work(ctx workflow.Context, page activities.Page) error {
	r.queue = newQueue(page, r.Concurrency)
	events := workflow.NewSelector(ctx)
	events.AddReceive(ctx.Done(), func(workflow.ReceiveChannel, bool) {})
	events.AddReceive(r.pauses, func(workflow.ReceiveChannel, bool) { r.onPause(ctx) })
	for r.err == nil && ctx.Err() == nil {
		for r.ending == nil && !r.paused && r.running < r.Concurrency {
			index, ok := r.queue.take()
			if !ok {
				break
			}
			r.launch(ctx, events, index)
		}
		// A pause must not be lost between pages, so the page lasts until it is lifted.
		done := len(r.queue.waiting) == 0 && !r.paused && r.pauses.Len() == 0
		if r.running == 0 && (done || r.ending != nil) {
			break
		}
		events.Select(ctx)
	}
	return r.err
}

func (r *experimentRun) launch(ctx workflow.Context, events workflow.Selector, index int) {
	r.running++
	id := r.queue.trials[index].ID
	trial := Assignment{TrialID: id, Cluster: r.Cluster, Label: r.queue.needsOf(index).Label}
	childCtx := workflow.WithChildOptions(ctx, workflow.ChildWorkflowOptions{
		WorkflowID:          fmt.Sprintf("%s@%s", id, workflow.GetInfo(ctx).FirstRunID),
		WorkflowTaskTimeout: workflow.GetInfo(ctx).WorkflowTaskTimeout,
	})
	events.AddFuture(workflow.ExecuteChildWorkflow(childCtx, Trial, trial), func(child workflow.Future) {
		r.running--
		r.queue.occupy(index, -1)
		var result TrialResult
		if err := child.Get(ctx, &result); err != nil {
			// Not even an invalid record could be stored, so no other trial's would be.
			r.end(ctx, activities.Standing{State: notebook.Halted, Cause: fmt.Sprintf("%s: %s", id, causeOf(err))})
			return
		}
		r.onResult(ctx, index, result)
	})
}

func (r *experimentRun) onResult(ctx workflow.Context, index int, result TrialResult) {
	switch {
	case result.Suspended != nil && result.Suspended.State == notebook.Paused:
		r.queue.putBack(index)
		if r.Cluster.used() && !r.paused && r.ending == nil { // a worker that was cut off may have stored an old pause
			r.err = r.setState(ctx, activities.Standing{State: notebook.Running})
		}
	case result.Suspended != nil:
		r.end(ctx, *result.Suspended)
	default:
		r.onRecord(ctx, index, result)
	}
}

func (r *experimentRun) onRecord(ctx workflow.Context, index int, result TrialResult) {
	r.queue.ended(index, result.Score)
	if r.InvalidInARow++; result.Score != nil {
		r.InvalidInARow = 0
	}
	switch {
	case r.InvalidInARow >= maxInvalidInARow:
		cause := fmt.Sprintf("%d trials in a row were invalid; the last: %s", r.InvalidInARow, result.Cause)
		r.end(ctx, activities.Standing{State: notebook.Halted, Cause: cause})
	case r.queue.decided():
		r.end(ctx, activities.Standing{State: notebook.Finished})
	}
}

// end suspends the running trials and starts no more. The first reason stands.
func (r *experimentRun) end(ctx workflow.Context, ending activities.Standing) {
	if r.ending == nil && ctx.Err() == nil {
		r.ending = &ending
		r.err = r.setState(ctx, ending)
	}
}

func (r *experimentRun) onPause(ctx workflow.Context) {
	var pause bool
	r.pauses.Receive(ctx, &pause)
	if pause == r.paused || r.ending != nil {
		return
	}
	state := notebook.Running
	if r.paused = pause; pause {
		state = notebook.Paused
	}
	r.err = r.setState(ctx, activities.Standing{State: state})
}
