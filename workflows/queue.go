package workflows

import (
	"slices"

	"github.com/nightlab-dev/nightlab/activities"
	"github.com/nightlab-dev/nightlab/analysis/stopping"
)

// blocksAheadPerSlot bounds the work that a stop can leave unused. A trial must
// take several times as long as the rest before a slot stands idle for it.
const blocksAheadPerSlot = 2

// queue says which of a page's trials starts next.
type queue struct {
	trials      []activities.Launch
	waiting     []int              // indexes into trials, in order
	controlToDo map[int]bool       // the blocks whose control has yet to end
	monitor     *stopping.Monitor  // nil unless the page's results can stop an arm
	ahead       int                // how many blocks may be open, from the first that a test waits for
	needs       []activities.Needs // by arm; nil unless on a cluster
	using       map[int]int        // running trials, by model server
}

func newQueue(page activities.Page, concurrency int) *queue {
	q := &queue{trials: page.Trials, controlToDo: map[int]bool{}, ahead: blocksAheadPerSlot * concurrency, needs: page.Needs, using: map[int]int{}}
	for i, trial := range page.Trials {
		q.waiting = append(q.waiting, i)
		if trial.Arm == stopping.Control {
			q.controlToDo[trial.Block] = true
		}
	}
	if page.Sheet != nil {
		q.monitor = stopping.New(*page.Sheet)
	}
	return q
}

// take gives the first trial that may start now.
func (q *queue) take() (index int, ok bool) {
	for at, index := range q.waiting {
		trial := q.trials[index]
		if q.monitor != nil && trial.Block >= q.monitor.Front()+q.ahead {
			break
		}
		if trial.Forked && q.controlToDo[trial.Block] {
			continue
		}
		// Later trials wait too: an arm that ran ahead would spend the budget on blocks that never complete.
		if slices.ContainsFunc(q.needsOf(index).Limits, func(limit activities.Limit) bool { return q.using[limit.Server] >= limit.Trials }) {
			break
		}
		q.waiting = slices.Delete(q.waiting, at, at+1)
		q.occupy(index, 1)
		return index, true
	}
	return 0, false
}

func (q *queue) needsOf(index int) activities.Needs {
	if q.needs == nil {
		return activities.Needs{}
	}
	return q.needs[q.trials[index].Arm]
}

// occupy counts a trial on its model servers, or with -1 off them.
func (q *queue) occupy(index, change int) {
	for _, limit := range q.needsOf(index).Limits {
		q.using[limit.Server] += change
	}
}

// putBack returns a suspended trial to its place.
func (q *queue) putBack(index int) {
	at, _ := slices.BinarySearch(q.waiting, index)
	q.waiting = slices.Insert(q.waiting, at, index)
	q.dropUnwanted()
}

// ended takes a trial's score, which is nil if it is invalid.
func (q *queue) ended(index int, score *float64) {
	trial := q.trials[index]
	if trial.Arm == stopping.Control {
		delete(q.controlToDo, trial.Block)
	}
	if q.monitor != nil {
		q.monitor.Add(trial.Place, score)
	}
	q.dropUnwanted()
}

func (q *queue) dropUnwanted() {
	if q.monitor != nil {
		q.waiting = slices.DeleteFunc(q.waiting, func(index int) bool { return !q.monitor.Wants(q.trials[index].Arm) })
	}
}

// decided reports whether no further trial could change a verdict.
func (q *queue) decided() bool { return q.monitor != nil && q.monitor.Done() }
