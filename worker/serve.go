package worker

import (
	"context"
	"slices"
	"sync"
	"time"

	sdkworker "go.temporal.io/sdk/worker"
	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/activities"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/workflows"
)

// Post is a worker's place in a cluster.
type Post struct {
	Lab      *notebook.Lab // in a bucket
	Temporal string        // HOST:PORT; if empty, Temporal's variables name it
	Name     string
	Slots    int
	Labels   []string
	Listen   string        // HOST:PORT for metrics and health; empty for none
	Drain    time.Duration // how long a trial's turn may go on once ctx has ended
	Log      *zap.Logger
}

const (
	// After the drain, the trials still have their snapshots to upload.
	storeTimeout = 10 * time.Minute
	// A trial that left sooner could be sent to one of this worker's own closing polls, and be lost until the takeover.
	pollsClose = 500 * time.Millisecond
	// A dead worker delays each workflow that it had in memory by so much.
	stickyTimeout = 2 * time.Second
	// Workflow tasks are brief, but one that reads the notebook waits for the bucket.
	workflowSlots = 64
)

// Serve works the trials of a lab's experiments until ctx ends, and then hands them over.
// It also hands them over, and rests, while its bucket or its disk fails it.
func Serve(ctx context.Context, post Post) error {
	home := &folder{lab: post.Lab}
	defer func() { _ = home.release() }()
	if err := home.claim(); err != nil {
		return err
	}
	sdkLog := post.Log
	if !sdkLog.Core().Enabled(zap.DebugLevel) {
		sdkLog = sdkLog.WithOptions(zap.IncreaseLevel(zap.WarnLevel))
	}
	server, err := dialOutside(ctx, post.Temporal, post.Name, sdkLog)
	if err != nil {
		return err
	}
	defer server.Close()
	monitor := newMonitor(ctx, post, server)
	closeMonitor, err := monitor.listen()
	if err != nil {
		return err
	}
	defer closeMonitor()

	station := activities.Station{
		Name: post.Name, Slots: post.Slots, OpenLab: post.Lab.Afresh, Metrics: activities.NewMetrics(monitor.registry), Log: post.Log,
	}
	defer post.Log.Info("worker stopped")
	for ctx.Err() == nil {
		fit, end := home.watch(ctx)
		err := post.shift(fit, server, activities.NewCluster(station))
		end(nil)
		if err != nil || ctx.Err() != nil {
			return err
		}
		monitor.resting.Store(true)
		post.Log.Warn("worker resting", zap.Error(context.Cause(fit)))
		if err := home.rest(ctx, context.Cause(fit)); err != nil {
			return err
		}
		monitor.resting.Store(false)
	}
	return nil
}

// shift polls until ctx ends, and then drains.
func (post Post) shift(ctx context.Context, server *link, entries *activities.Cluster) error {
	if ctx.Err() != nil {
		return nil
	}
	serving, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	pollers, err := post.poll(server, entries, fail)
	if err == nil {
		post.Log.Info("worker ready", zap.String("lab", post.Lab.Location), zap.Int("slots", post.Slots), zap.Strings("labels", post.Labels))
		if <-serving.Done(); ctx.Err() == nil {
			err = context.Cause(serving)
		}
	}
	var stopping sync.WaitGroup
	for _, poller := range pollers {
		stopping.Go(poller.Stop)
	}
	time.Sleep(pollsClose)
	activities.Drain(entries, post.Drain)
	post.Log.Info("draining", zap.NamedError("cause", context.Cause(serving)))
	stopping.Wait()
	return err
}

// poll starts an SDK worker on the queue of all workers, and one for each label. It gives those that started.
func (post Post) poll(server *link, entries *activities.Cluster, fail func(error)) (pollers []sdkworker.Worker, err error) {
	room := newSlots(post.Slots)
	for _, label := range slices.Concat([]string{""}, post.Labels) {
		tuner, err := tunerOf(room)
		if err != nil {
			return pollers, err
		}
		poller := sdkworker.New(server.Client, workflows.QueueFor(queueOf(post.Lab), label), sdkworker.Options{
			Tuner:                        tuner,
			DisableWorkflowWorker:        label != "",
			StickyScheduleToStartTimeout: stickyTimeout,
			DeadlockDetectionTimeout:     deadlockAfter,
			WorkerStopTimeout:            post.Drain + storeTimeout,
			OnFatalError:                 fail,
		})
		if label == "" {
			poller.RegisterWorkflow(workflows.Experiment)
			poller.RegisterWorkflow(workflows.Trial)
		}
		poller.RegisterActivity(entries)
		if err := poller.Start(); err != nil {
			return pollers, err
		}
		pollers = append(pollers, poller)
	}
	return pollers, nil
}

func tunerOf(room *slots) (sdkworker.WorkerTuner, error) {
	brief, err := sdkworker.NewFixedSizeTuner(sdkworker.FixedSizeTunerOptions{NumWorkflowSlots: workflowSlots, NumLocalActivitySlots: workflowSlots})
	if err != nil {
		return nil, err
	}
	return sdkworker.NewCompositeTuner(sdkworker.CompositeTunerOptions{
		ActivitySlotSupplier:        &queueSlots{slots: room},
		WorkflowSlotSupplier:        brief.GetWorkflowTaskSlotSupplier(),
		LocalActivitySlotSupplier:   brief.GetLocalActivitySlotSupplier(),
		NexusSlotSupplier:           brief.GetNexusSlotSupplier(),
		SessionActivitySlotSupplier: brief.GetSessionActivitySlotSupplier(),
	})
}
