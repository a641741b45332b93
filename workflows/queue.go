package workflows

import (
	"cmp"
	"slices"

	"go.temporal.io/sdk/workflow"

	"github.com/nightlab-dev/nightlab/activities"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
)

// blocksAheadPerSlot bounds the work that a stop can leave unused. A trial must
// take several times as long as the rest before a slot stands idle for it.
const blocksAheadPerSlot = 2

// Queue says which trial starts next. It reads the trials from the notebook a page at a time.
type Queue struct {
	Waiting []QueuedTrial // in order
	Running []QueuedTrial
	Needs   []activities.Needs   // by arm
	Scores  *stopping.Scoreboard // nil unless results can stop an arm

	Queued    int  // trials so far
	NextBlock int  // the first that no page has covered
	Pages     int  // read so far
	Retrying  bool // the latest page held a sequential design's invalid trials
	LastPage  bool

	monitor *stopping.Monitor
}

// QueuedTrial is a trial that has yet to end.
type QueuedTrial struct {
	activities.Launch
	Order    int
	Workflow string `json:",omitempty"` // once it runs
	Reports  bool   `json:",omitempty"` // it has had reportSignal

	child workflow.ChildWorkflowFuture // nil if it began before the experiment continued as new
}

func (q *Queue) add(page activities.Page) {
	for _, launch := range page.Trials {
		q.Waiting = append(q.Waiting, QueuedTrial{Launch: launch, Order: q.Queued})
		q.Queued++
	}
	q.Pages++
	q.Needs, q.NextBlock, q.Retrying, q.LastPage = page.Needs, page.Next, page.Retries, page.Last
	if q.monitor == nil {
		q.follow(page.Scores)
	}
	q.dropUnwanted()
}

// follow starts a sequential design's tests from its scores so far.
func (q *Queue) follow(scores *stopping.Scoreboard) {
	if scores != nil {
		q.monitor = stopping.New(*scores)
		q.Scores = &q.monitor.Scoreboard
	}
}

// next finds the first waiting trial that may start now. If there is none, at is -1, and
// wantsPage says whether a later trial could start.
func (q *Queue) next(concurrency int) (at int, wantsPage bool) {
	for at, trial := range q.Waiting {
		switch {
		case q.monitor != nil && trial.Block >= q.monitor.Front()+blocksAheadPerSlot*concurrency:
			return -1, false
		case trial.Forked && q.awaitsControl(trial):
			continue
		// Later trials wait too: an arm that ran ahead would spend the budget on blocks that never complete.
		case slices.ContainsFunc(q.Needs[trial.Arm].Limits, q.isFull):
			return -1, false
		}
		return at, false
	}
	// Retries run alone, so that nothing is decided while a skipped block may still come back.
	return -1, !q.LastPage && (!q.Retrying || len(q.Running) == 0)
}

func (q *Queue) awaitsControl(fork QueuedTrial) bool {
	isControl := func(t QueuedTrial) bool { return t.Block == fork.Block && t.Arm == stopping.Control }
	return slices.ContainsFunc(q.Running, isControl) || slices.ContainsFunc(q.Waiting, isControl)
}

func (q *Queue) isFull(limit activities.ServerLimit) bool {
	using := 0
	for _, trial := range q.Running {
		if slices.ContainsFunc(q.Needs[trial.Arm].Limits, func(other activities.ServerLimit) bool { return other.Server == limit.Server }) {
			using++
		}
	}
	return using >= limit.Trials
}

// start moves a waiting trial to those that run, and points to it there.
func (q *Queue) start(at int) *QueuedTrial {
	q.Running = append(q.Running, q.Waiting[at])
	q.Waiting = slices.Delete(q.Waiting, at, at+1)
	return &q.Running[len(q.Running)-1]
}

// stop takes a trial from those that run. It is not found if its result has come before.
func (q *Queue) stop(workflowID string) (trial QueuedTrial, found bool) {
	at := slices.IndexFunc(q.Running, func(t QueuedTrial) bool { return t.Workflow == workflowID })
	if at < 0 {
		return trial, false
	}
	trial = q.Running[at]
	q.Running = slices.Delete(q.Running, at, at+1)
	return trial, true
}

// putBack returns a suspended trial to its place.
func (q *Queue) putBack(trial QueuedTrial) {
	at, _ := slices.BinarySearchFunc(q.Waiting, trial.Order, func(t QueuedTrial, order int) int { return cmp.Compare(t.Order, order) })
	q.Waiting = slices.Insert(q.Waiting, at, QueuedTrial{Launch: trial.Launch, Order: trial.Order})
	q.dropUnwanted()
}

// needsCosts reports whether a trial's cost can stop its arm.
func (q *Queue) needsCosts() bool { return q.monitor != nil && q.monitor.Design.Cheaper }

func (q *Queue) record(trial QueuedTrial, result TrialResult) {
	if q.monitor != nil {
		q.monitor.Add(trial.Position, stopping.Result{Score: result.Score, Cost: result.Cost})
	}
	q.dropUnwanted()
}

func (q *Queue) dropUnwanted() {
	if q.monitor != nil {
		q.Waiting = slices.DeleteFunc(q.Waiting, func(t QueuedTrial) bool { return !q.monitor.Wants(t.Arm) })
	}
}

// decided reports whether no further trial could change a verdict.
func (q *Queue) decided() bool { return q.monitor != nil && q.monitor.Done() }
