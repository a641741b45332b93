package activities

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/moby/locker"
	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/trial"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// Cluster serves every run of a lab that workers share. Its activities have the
// names and the arguments of those of Activities, and Clear besides.
type Cluster struct {
	Station
	gateway  *gateway.Gateway
	slots    *semaphore.Weighted
	trials   *locker.Locker // a worker that was cut off may be given a trial that it is still on
	floor    sync.RWMutex
	draining atomic.Bool
	overdue  context.Context // ends when a drain has run out of time
	giveUp   func()

	mu   sync.Mutex
	runs map[Run]*servedRun
}

// Station describes a worker.
type Station struct {
	Name    string
	Slots   int
	OpenLab func() (*notebook.Lab, error) // afresh for each run, since gc may come between two
	Metrics *Metrics
	Log     *zap.Logger
}

// NewCluster gives the activities of a worker.
func NewCluster(station Station) *Cluster {
	c := &Cluster{
		Station: station, gateway: gateway.New(station.Log), slots: semaphore.NewWeighted(int64(station.Slots)),
		trials: locker.New(), runs: map[Run]*servedRun{},
	}
	c.overdue, c.giveUp = context.WithCancel(context.Background())
	return c
}

// Drain makes each trial store its work and leave: after its turn, or when patience runs out.
func Drain(c *Cluster, patience time.Duration) {
	c.draining.Store(true)
	time.AfterFunc(patience, c.giveUp)
}

// NextTrials is Activities.NextTrials, and adds what each arm needs.
func (c *Cluster) NextTrials(ctx context.Context, request PageRequest) (Page, error) {
	run, err := c.open(request.Run)
	if err != nil {
		return Page{}, err
	}
	page, err := run.bookkeeping.NextTrials(ctx, request)
	page.Needs = needsOf(run.experiment.Plan.Experiment)
	return page, err
}

// SetState is Activities.SetState.
func (c *Cluster) SetState(ctx context.Context, request StateRequest) error {
	run, err := c.open(request.Run)
	if err != nil {
		return err
	}
	return run.bookkeeping.SetState(ctx, request)
}

// RecordTrial is Activities.RecordTrial.
func (c *Cluster) RecordTrial(ctx context.Context, request RecordRequest) (*float64, error) {
	run, err := c.open(request.Run)
	if err != nil {
		return nil, err
	}
	return run.bookkeeping.RecordTrial(ctx, request)
}

// ClearRequest asks whether the arms with one label can start.
type ClearRequest struct {
	Run   Run
	Label string `json:",omitempty"`
}

// Clear makes sure that a run can start. If it cannot, it is halted, and the
// reason is in its status: that may quote a check's output, which no history should hold.
func (c *Cluster) Clear(ctx context.Context, request ClearRequest) (cleared bool, err error) {
	ctx, leave, err := c.takeSlot(ctx)
	if err != nil {
		return false, err
	}
	defer leave()
	run, err := c.open(request.Run)
	if err != nil {
		return false, err
	}
	err = run.clear(ctx, request.Label)
	if err == nil || ctx.Err() != nil || isNotThisWorkers(err) {
		return err == nil, err
	}
	c.Log.Warn("run refused", zap.String("experiment", request.Run.Experiment), zap.Error(err))
	return false, run.share.Amend(func(status *notebook.Status) {
		status.State, status.Cause, status.Cluster.Refused = notebook.Halted, c.blamed(err.Error()), true
	})
}

// WorkTicket works a trial from this ticket to its end, so that it stays on one worker.
func (c *Cluster) WorkTicket(ctx context.Context, id TicketID) (TicketResult, error) {
	ctx, leave, err := c.takeSlot(ctx)
	if err != nil {
		return TicketResult{}, err
	}
	defer leave()
	c.trials.Lock(id.Trial.String())
	defer func() { _ = c.trials.Unlock(id.Trial.String()) }()
	log := c.Log.With(zap.Stringer("trial", id.Trial))
	log.Info("trial taken")

	var score *float64
	run, err := c.open(id.Run)
	if err == nil {
		score, err = run.work(ctx, id.Trial, log)
	}
	result, failure := resultOf(ctx, score, err)
	if errors.As(err, new(*gateway.FatalError)) && result.Suspended != nil {
		result.Suspended.Cause = c.blamed(result.Suspended.Cause)
	}
	why := leaving(ctx, err, result)
	c.Metrics.left.WithLabelValues(why).Inc()
	log.Info("trial left", zap.String("why", why), zap.Error(err))
	return result, failure
}

// leaving says in a word why a trial has left the worker.
func leaving(ctx context.Context, err error, result TicketResult) string {
	switch {
	case err == nil:
		return "complete"
	case result.Suspended != nil:
		return "suspended"
	case errors.Is(err, notebook.ErrSuperseded):
		return "superseded"
	case ctx.Err() != nil || isNotThisWorkers(err):
		return "handed_over"
	}
	return "trouble"
}

func (c *Cluster) blamed(cause string) string {
	return fmt.Sprintf("on the worker %s: %s", c.Name, cause)
}

// takeSlot can fail only on a worker with labels, whose queues may each send work for its last slot.
func (c *Cluster) takeSlot(ctx context.Context) (_ context.Context, leave func(), err error) {
	if c.draining.Load() {
		return nil, nil, tryElsewhere(trial.ErrHandover.Error())
	}
	if !c.slots.TryAcquire(1) {
		return nil, nil, tryElsewhere("the worker has no free slot")
	}
	c.Metrics.busy.Inc()
	ctx, stop := heartbeat(ctx)
	unwatch := context.AfterFunc(c.overdue, stop)
	return ctx, func() {
		unwatch()
		stop()
		c.Metrics.busy.Dec()
		c.slots.Release(1)
	}, nil
}
