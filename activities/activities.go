// Package activities holds the entry points that workflows call. They take and
// give ids only: prompts, transcripts and keys never enter a workflow's history.
package activities

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/moby/locker"
	"go.temporal.io/sdk/temporal"
	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/bucket"
)

// Config describes a worker.
type Config struct {
	Name    string // empty for the worker inside `nightlab run`
	Queue   string // the task queue that only this worker polls
	Slots   *Slots
	Open    func(experiment string) (*notebook.Experiment, error) // called once for each run
	Gateway *gateway.Gateway
	Metrics *Metrics
	Log     *zap.Logger

	// Checked is set if the worker serves one run, and has checked all of its tasks on this host already.
	Checked *environment.Host
}

// Activities serves the runs of one lab. Temporal registers every exported method as an activity.
type Activities struct {
	Config

	// Temporal may start a second attempt at a trial while the first still runs, as after a laptop wakes.
	trials    *locker.Locker
	exclusive sync.RWMutex // shared by the hosts of all runs

	draining  atomic.Bool
	drainOver context.Context // ends when a drain has run out of time
	endDrain  func()

	mu   sync.Mutex
	runs map[Run]*cachedRun
}

// New gives the activities of a worker.
func New(config Config) *Activities {
	a := &Activities{Config: config, trials: locker.New(), runs: map[Run]*cachedRun{}}
	a.drainOver, a.endDrain = context.WithCancel(context.Background())
	return a
}

// Drain makes each trial store its work and leave the worker: after its turn, or when the timeout has passed.
func Drain(a *Activities, timeout time.Duration) {
	a.draining.Store(true)
	time.AfterFunc(timeout, a.endDrain)
}

// Run names one run of an experiment.
type Run struct {
	Experiment string
	ID         string
}

// RunState is a run's state, and the reason for it.
type RunState struct {
	State notebook.State
	Cause string `json:",omitempty"`
}

// StateRequest asks for a run's state and running time to be stored.
type StateRequest struct {
	Run Run
	RunState
	Seconds float64
}

// StoreState stores the workflow's state, for readers that have no Temporal server.
func (a *Activities) StoreState(_ context.Context, request StateRequest) error {
	return a.withRun(request.Run, func(r *run) error {
		return r.experiment.AmendRun(request.Run.ID, func(status *notebook.Status) {
			status.State, status.Cause, status.Seconds = request.State, request.Cause, request.Seconds
		})
	})
}

// StoreSeconds stores only the running time.
func (a *Activities) StoreSeconds(_ context.Context, request StateRequest) error {
	return a.withRun(request.Run, func(r *run) error { return r.experiment.SaveSeconds(request.Run.ID, request.Seconds) })
}

// CountDollars adds up the experiment's known spend from the notebook.
func (a *Activities) CountDollars(_ context.Context, id Run) (dollars float64, err error) {
	err = a.withRun(id, func(r *run) error {
		results, err := r.experiment.OwnResults()
		dollars = results.Spend.Dollars
		return err
	})
	return dollars, err
}

// begin takes a slot for an activity that runs commands, and starts its heartbeat. The
// context ends once Temporal no longer wants the activity, or a drain has run out of time.
func (a *Activities) begin(ctx context.Context, holder string, progress *progress) (_ context.Context, end func(), err error) {
	if !a.Slots.take(holder) { // only on a worker with labels, whose queues may each send work for its last slot
		return nil, nil, retryElsewhere("the worker has no free slot")
	}
	if a.draining.Load() {
		a.Slots.release()
		return nil, nil, retryElsewhere(errDraining.Error())
	}
	a.Metrics.busy.Inc()
	ctx, stop := heartbeat(ctx, progress)
	unwatch := context.AfterFunc(a.drainOver, stop)
	return ctx, func() {
		unwatch()
		stop()
		a.Metrics.busy.Dec()
		a.Slots.release()
	}, nil
}

// onThisWorker says where a cause of failure was met, if there are several places to choose from.
func (a *Activities) onThisWorker(cause string) string {
	if a.Name == "" {
		return cause
	}
	return fmt.Sprintf("on the worker %s: %s", a.Name, cause)
}

var errDraining = errors.New("the worker is draining")

// mayWorkElsewhere reports an error that another worker may not meet.
func mayWorkElsewhere(err error) bool {
	return errors.Is(err, errDraining) || errors.Is(err, notebook.ErrSuperseded) || errors.Is(err, bucket.ErrUnreachable)
}

// retryElsewhere has Temporal retry an activity, and keeps the SDK from logging that as a fault.
func retryElsewhere(why string) error {
	return temporal.NewApplicationErrorWithOptions(why, "", temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
}

// brief keeps an error small enough for a workflow's history.
func brief(err error) string { return fmt.Sprintf("%.1000s", err) }
