package workflows

import (
	"fmt"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/sdk/workflow"

	"github.com/nightlab-dev/nightlab/activities"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// PauseSignal carries true to pause an experiment, and false to resume it.
const PauseSignal = "pause"

// TrialsMemo lists the workflows of the trials that ran when the experiment last continued
// as new. Temporal no longer counts them among its children.
const TrialsMemo = "trials"

// maxInvalidInARow is how many invalid trials in a row halt an experiment.
const maxInvalidInARow = 5

// Each page takes a listing of the notebook, and must fit in a workflow's input.
const minPageSize, maxPageSize = 400, 4000

// ExperimentInput is all that an experiment's workflow knows. It hands it on when it continues as new.
type ExperimentInput struct {
	Options
	Concurrency int
	Budget      experiments.Budget
	Smoke       bool     `json:",omitempty"` // stop after the first block
	Unchecked   []string `json:",omitempty"` // the labels whose arms a worker has yet to check

	TimeUsed      time.Duration
	Dollars       Dollars `json:",omitzero"`
	Paused        bool    `json:",omitempty"`
	InvalidInARow int     `json:",omitempty"`
	Queue         Queue   `json:",omitzero"`
	Launched      int     `json:",omitempty"`
}

// Experiment runs the trials in launch order. It alone decides the run's state, and keeps its budgets.
func Experiment(ctx workflow.Context, input ExperimentInput) (activities.RunState, error) {
	e := &experiment{ExperimentInput: input, events: workflow.NewSelector(ctx)}
	e.Queue.follow(input.Queue.Scores)
	if err := workflow.SetUpdateHandler(ctx, activities.GrantUpdate, e.onGrantRequest); err != nil {
		return activities.RunState{}, err
	}
	if passed := e.check(ctx); !passed && e.err == nil { // the worker has stored the state, with its reason
		return activities.RunState{State: notebook.Halted}, nil
	}
	if rollOver := e.work(ctx); rollOver {
		return activities.RunState{}, e.continueAsNew(ctx)
	}
	cancelled := ctx.Err() != nil
	ctx, _ = workflow.NewDisconnectedContext(ctx)
	e.sendToTrials(ctx, func(id string) workflow.Future { return workflow.RequestCancelExternalWorkflow(ctx, id, "") })
	ending := activities.RunState{State: notebook.Finished}
	switch {
	case cancelled:
		ending.State = notebook.Cancelled
	case e.err != nil:
		return activities.RunState{}, e.err
	case e.Queue.decided(), e.ending != nil && e.ending.State == notebook.OutOfBudget && e.Queue.LastPage && len(e.Queue.Waiting) == 0:
		// A budget that ran out while the last trials ended cut nothing short.
	case e.ending != nil:
		ending = *e.ending
	case !e.Queue.LastPage:
		ending.State = notebook.SmokeRun
	}
	e.store(ctx, ending)
	return ending, e.err
}

type experiment struct {
	ExperimentInput
	events workflow.Selector
	tick   *tick
	stored activities.RunState
	ending *activities.RunState // set once no further trial may start
	err    error
}

// check takes one label at a time, so that each task's setup runs once.
func (e *experiment) check(ctx workflow.Context) (passed bool) {
	for ; len(e.Unchecked) > 0; e.Unchecked = e.Unchecked[1:] {
		request := activities.CheckRequest{Run: e.Run, Label: e.Unchecked[0]}
		onWorker := workflow.WithActivityOptions(ctx, e.onAnyWorker(ctx, request.Label))
		if e.err = workflow.ExecuteActivity(onWorker, calls.Check, request).Get(ctx, &passed); e.err != nil || !passed {
			return false
		}
	}
	return true
}

// work returns when no trial runs and none may start, or when the history is long enough to continue as new.
func (e *experiment) work(ctx workflow.Context) (rollOver bool) {
	e.events.AddReceive(ctx.Done(), func(workflow.ReceiveChannel, bool) {})
	e.events.AddReceive(workflow.GetSignalChannel(ctx, PauseSignal), func(signals workflow.ReceiveChannel, _ bool) {
		var pause bool
		signals.Receive(ctx, &pause)
		e.setPaused(ctx, pause)
	})
	e.events.AddReceive(workflow.GetSignalChannel(ctx, endedSignal), func(signals workflow.ReceiveChannel, _ bool) {
		var result TrialResult
		signals.Receive(ctx, &result)
		e.onResult(ctx, result)
	})
	for ; e.err == nil && ctx.Err() == nil; e.events.Select(ctx) {
		if e.events.HasPending() {
			continue
		}
		if workflow.GetInfo(ctx).GetContinueAsNewSuggested() && e.ending == nil {
			if e.askForReports(ctx) && !e.events.HasPending() {
				return true
			}
			continue
		}
		if e.startTrials(ctx); e.err != nil || len(e.Queue.Running) == 0 && (e.ending != nil || !e.Paused) {
			break
		}
	}
	return false
}

func (e *experiment) startTrials(ctx workflow.Context) {
	mayStart := func() bool {
		return e.err == nil && e.ending == nil && !e.Paused && len(e.Queue.Running) < e.Concurrency
	}
	if mayStart() && e.Budget.Cost > 0 && (e.Dollars.Round == 0 || e.Dollars.Refused) && len(e.Queue.Running) == 0 {
		e.countDollars(ctx)
	}
	if e.ending == nil && !e.Paused {
		e.countTime(ctx)
	}
	for mayStart() && !e.Dollars.Refused {
		switch at, wantsPage := e.Queue.next(e.Concurrency); {
		case at >= 0:
			e.launch(ctx, e.Queue.start(at))
		case wantsPage && (!e.Smoke || e.Queue.NextBlock == 0):
			e.readPage(ctx)
		default:
			return
		}
	}
}

func (e *experiment) readPage(ctx workflow.Context) {
	request := activities.PageRequest{
		Run: e.Run, From: e.Queue.NextBlock, Size: min(max(minPageSize, 10*e.Concurrency), maxPageSize), Smoke: e.Smoke, Retry: e.Queue.Pages == 0,
	}
	var page activities.Page
	if e.err = workflow.ExecuteLocalActivity(e.withNotebook(ctx), calls.NextTrials, request).Get(ctx, &page); e.err == nil {
		e.Queue.add(page)
	}
}

func (e *experiment) launch(ctx workflow.Context, trial *QueuedTrial) {
	info := workflow.GetInfo(ctx)
	e.Launched++
	id := fmt.Sprintf("%s@%s.%d", trial.ID, info.FirstRunID, e.Launched)
	input := TrialInput{Options: e.Options, ID: trial.ID, Label: e.Queue.Needs[trial.Arm].Label, Budget: e.round(ctx), NeedsCost: e.Queue.needsCosts()}
	// A trial outlives this workflow when it continues as new, so it is cancelled by its id.
	detached, _ := workflow.NewDisconnectedContext(ctx)
	trial.Workflow, trial.child = id, workflow.ExecuteChildWorkflow(workflow.WithChildOptions(detached, workflow.ChildWorkflowOptions{
		WorkflowID: id, WorkflowTaskTimeout: info.WorkflowTaskTimeout, ParentClosePolicy: enums.PARENT_CLOSE_POLICY_ABANDON,
	}), Trial, input)
	e.events.AddFuture(trial.child, func(child workflow.Future) {
		var result TrialResult
		if err := child.Get(ctx, &result); err != nil {
			result = halted(input.ID, err)
		}
		result.Workflow = id
		e.onResult(ctx, result)
	})
}

func (e *experiment) onResult(ctx workflow.Context, result TrialResult) {
	trial, found := e.Queue.stop(result.Workflow)
	if !found {
		return
	}
	if result.Suspended == nil {
		e.onRecord(ctx, trial, result)
		return
	}
	e.Queue.putBack(trial)
	switch result.Suspended.State {
	case notebook.OutOfBudget:
		e.Dollars.Refused = true
	case notebook.Paused:
		if !e.Paused && e.ending == nil { // a worker that was cut off may have stored an old pause
			e.stored = activities.RunState{}
			e.store(ctx, activities.RunState{State: notebook.Running})
		}
	default:
		e.end(ctx, result.Suspended.State, result.Suspended.Cause)
	}
}

func (e *experiment) onRecord(ctx workflow.Context, trial QueuedTrial, result TrialResult) {
	e.Queue.record(trial, result)
	e.InvalidInARow++
	if result.Score != nil {
		e.InvalidInARow = 0
	}
	switch {
	case e.InvalidInARow >= maxInvalidInARow:
		e.end(ctx, notebook.Halted, fmt.Sprintf("%d trials in a row were invalid; the last: %s", e.InvalidInARow, result.Cause))
	case e.Queue.decided():
		e.end(ctx, notebook.Finished, "")
	}
}

// end suspends the running trials and starts no more. The first reason stands.
func (e *experiment) end(ctx workflow.Context, state notebook.State, cause string) {
	if e.ending == nil && ctx.Err() == nil {
		e.ending = &activities.RunState{State: state, Cause: cause}
		e.store(ctx, *e.ending)
		e.signalTrials(ctx, suspendSignal)
	}
}

func (e *experiment) setPaused(ctx workflow.Context, pause bool) {
	switch {
	case pause == e.Paused || e.ending != nil:
	case pause:
		e.Paused = true
		e.store(ctx, activities.RunState{State: notebook.Paused})
		e.signalTrials(ctx, suspendSignal)
	default:
		e.Paused = false
		e.store(ctx, activities.RunState{State: notebook.Running})
	}
}

func (e *experiment) store(ctx workflow.Context, state activities.RunState) {
	if e.endTick(ctx); state != e.stored {
		request := activities.StateRequest{Run: e.Run, RunState: state, Seconds: e.TimeUsed.Seconds()}
		e.stored, e.err = state, workflow.ExecuteLocalActivity(e.withNotebook(ctx), calls.StoreState, request).Get(ctx, nil)
	}
}

// sendToTrials sends something to each running trial, and says which got it. The others have just ended.
func (e *experiment) sendToTrials(ctx workflow.Context, send func(workflowID string) workflow.Future) (received []bool) {
	sent := lists.Map(e.Queue.Running, func(trial QueuedTrial) workflow.Future {
		if trial.child != nil {
			_ = trial.child.GetChildWorkflowExecution().Get(ctx, nil) // a failure to start comes as its result too
		}
		return send(trial.Workflow)
	})
	return lists.Map(sent, func(delivery workflow.Future) bool { return delivery.Get(ctx, nil) == nil })
}

func (e *experiment) signalTrials(ctx workflow.Context, signal string) (received []bool) {
	return e.sendToTrials(ctx, func(id string) workflow.Future { return workflow.SignalExternalWorkflow(ctx, id, "", signal, nil) })
}

// askForReports reports whether every running trial will send its result as a signal.
func (e *experiment) askForReports(ctx workflow.Context) bool {
	silent := func(trial QueuedTrial) bool { return !trial.Reports }
	if slices.ContainsFunc(e.Queue.Running, silent) {
		for i, received := range e.signalTrials(ctx, reportSignal) {
			e.Queue.Running[i].Reports = e.Queue.Running[i].Reports || received
		}
	}
	return !slices.ContainsFunc(e.Queue.Running, silent)
}

// checkOldestTrial notices a trial from before the last continue-as-new that someone has ended by hand, since it sends no result.
func (e *experiment) checkOldestTrial(ctx workflow.Context) {
	if len(e.Queue.Running) == 0 || e.Queue.Running[0].child != nil {
		return
	}
	trial := e.Queue.Running[0]
	e.events.AddFuture(workflow.SignalExternalWorkflow(ctx, trial.Workflow, "", reportSignal, nil), func(delivery workflow.Future) {
		if err := delivery.Get(ctx, nil); err != nil { // had it sent a result, that would have been taken first
			result := halted(trial.ID, err)
			result.Workflow = trial.Workflow
			e.onResult(ctx, result)
		}
	})
}

func (e *experiment) continueAsNew(ctx workflow.Context) error {
	e.endTick(ctx)
	running := lists.Map(e.Queue.Running, func(trial QueuedTrial) string { return trial.Workflow })
	if err := workflow.UpsertMemo(ctx, map[string]any{TrialsMemo: running}); err != nil {
		return err
	}
	return workflow.NewContinueAsNewError(ctx, Experiment, e.ExperimentInput)
}
