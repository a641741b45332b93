package worker

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/activities"
	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
)

// Config describes one worker of a cluster.
type Config struct {
	Lab      *notebook.Lab // in a bucket
	Temporal string        // HOST:PORT; if empty, Temporal's variables name it
	Name     string
	Slots    int
	Labels   []string
	Listen   string        // HOST:PORT for metrics and health; empty for none
	Drain    time.Duration // how long a trial's turn may go on once ctx has ended
	Log      *zap.Logger
}

// A trial that left a stopping worker sooner could be sent to one of its own closing polls, and be lost until the takeover.
const pollsClose = 500 * time.Millisecond

// Serve works the trials of a lab's experiments until ctx ends, and then hands them over.
// It also hands them over, and waits, while its bucket or its disk fails.
func Serve(ctx context.Context, config Config) error {
	home := &folder{lab: config.Lab}
	defer func() { _ = home.release() }()
	if err := home.claim(); err != nil {
		return err
	}
	from, err := address{Outside: config.Temporal}.dial(ctx, config.Name, quiet(config.Log, zap.WarnLevel))
	if err != nil {
		return err
	}
	defer from.Close()
	monitor := newMonitor(ctx, config, from)
	closeMonitor, err := monitor.listen()
	if err != nil {
		return err
	}
	defer closeMonitor()
	metrics := activities.NewMetrics(monitor.registry)
	defer config.Log.Info("worker stopped")
	for ctx.Err() == nil {
		healthy, end := home.watch(ctx)
		err := config.workUntil(healthy, from, metrics)
		end(nil)
		if err != nil || ctx.Err() != nil {
			return err
		}
		monitor.waiting.Store(true)
		config.Log.Warn("worker resting", zap.Error(context.Cause(healthy)))
		if err := home.recover(ctx, context.Cause(healthy)); err != nil {
			return err
		}
		monitor.waiting.Store(false)
	}
	return nil
}

// workUntil polls until ctx ends, and then drains.
func (c Config) workUntil(ctx context.Context, from *server, metrics *activities.Metrics) error {
	if ctx.Err() != nil {
		return nil
	}
	serving, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	worker, err := startPolling(from, labQueue(c.Lab), c.Labels, fail, activities.Config{
		Name: c.Name, Slots: activities.NewSlots(c.Slots), Open: func(name string) (*notebook.Experiment, error) { return c.open(ctx, name) },
		Gateway: gateway.New(c.Log), Metrics: metrics, Log: c.Log,
	})
	defer worker.stop(pollsClose, c.Drain)
	if err != nil {
		return err
	}
	c.Log.Info("worker ready", zap.String("lab", c.Lab.Location), zap.Int("slots", c.Slots), zap.Strings("labels", c.Labels))
	if <-serving.Done(); ctx.Err() == nil {
		return context.Cause(serving)
	}
	return nil
}

// open remembers nothing of the bucket, since gc may have come between two runs.
func (c Config) open(ctx context.Context, name string) (*notebook.Experiment, error) {
	lab, err := c.Lab.Afresh(context.WithoutCancel(ctx)) // a stopping worker still stores its snapshots
	if err != nil {
		return nil, err
	}
	return lab.Experiment(name)
}
