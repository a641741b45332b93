package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/prometheus/client_golang/prometheus"
	"go.temporal.io/api/workflow/v1"
	"go.temporal.io/sdk/temporal"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/nightlab-dev/nightlab/activities"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/preflight"
	"github.com/nightlab-dev/nightlab/activities/trial"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/worker/embedded"
)

// runLocally starts a server and a worker for one run, and stops both when watch returns.
func runLocally(ctx context.Context, job Job, watch func(context.Context, *Client) error) error {
	local := localRun{Job: job, gateway: gateway.New(job.Log), stopServer: func() error { return nil }}
	err := local.start(ctx)
	if err == nil {
		err = local.work(ctx, watch)
	}
	if local.client != nil {
		local.client.Close()
	}
	if err = errors.Join(err, local.stopServer()); err == nil {
		RemoveScratch(job.Experiment, job.Log)
	}
	return err
}

type localRun struct {
	Job
	gateway    *gateway.Gateway
	checked    preflight.Ready
	client     *Client
	stopServer func() error
}

// start checks the tasks while Temporal starts.
func (l *localRun) start(ctx context.Context) error {
	group, checking := errgroup.WithContext(ctx)
	group.Go(func() error { return l.connect(ctx) })
	group.Go(func() (err error) {
		l.checked, err = l.Check(checking, l.gateway)
		return err
	})
	return group.Wait()
}

func (l *localRun) connect(ctx context.Context) error {
	if err := os.MkdirAll(temporalDir(l.Experiment), 0o700); err != nil {
		return err
	}
	at := address{Outside: l.Temporal}
	if l.Temporal == "" {
		started, err := embedded.Start(ctx, embedded.Config{Path: filepath.Join(temporalDir(l.Experiment), "temporal.db"), Log: l.Log})
		if err != nil {
			return fmt.Errorf("starting Temporal: %w", err)
		}
		at.Embedded, l.stopServer = new(started.Access()), started.Stop
	}
	// The SDK warns of every retry. nightlab reports those that matter itself.
	connected, err := at.dial(ctx, "", quiet(l.Log, zap.FatalLevel))
	if err != nil {
		return err
	}
	l.client = &Client{connected, l.Experiment}
	return at.save(l.Experiment)
}

func (l *localRun) work(ctx context.Context, watch func(context.Context, *Client) error) error {
	status, err := l.client.submit(ctx, l.Job, l.checked.Unproven)
	if err == nil {
		err = l.client.failOrphans(ctx)
	}
	if err != nil {
		return err
	}
	planned := l.Experiment.Plan.Experiment
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	worker, err := startPolling(l.client.server, l.client.settingsOf(status).queue, planned.Labels(), fail, activities.Config{
		// A slot that is kept for a suspended trial must not hold up the next.
		Slots:   activities.NewSlots(2 * planned.Concurrency),
		Open:    func(string) (*notebook.Experiment, error) { return l.Experiment, nil },
		Checked: l.checked.Host, Gateway: l.gateway, Metrics: activities.NewMetrics(prometheus.NewRegistry()), Log: quiet(l.Log, zap.WarnLevel),
	})
	defer worker.stop(0, 0)
	if err != nil {
		return err
	}
	return watch(ctx, l.client)
}

// failOrphans ends the activities of a worker that died, so that they are retried now and not when
// their heartbeat times out. The experiment's lock proves that none of them is alive.
func (c *Client) failOrphans(ctx context.Context) error {
	found, err := c.describe(ctx)
	if err != nil {
		return err
	}
	died := temporal.NewApplicationError("the worker died", "")
	return c.eachRunningActivity(ctx, found.trials, func(id string, pending *workflow.PendingActivityInfo) error {
		return unlessGone(c.server.CompleteActivityByID(ctx, c.server.namespace, id, "", pending.GetActivityId(), nil, died))
	})
}

// RemoveScratch removes what a run that has ended leaves on this machine. The caller holds
// the experiment's lock. A fault in cleaning up must not change a result, so it is only logged.
func RemoveScratch(experiment *notebook.Experiment, log *zap.Logger) {
	status, err := experiment.Status()
	err = errors.Join(err, os.RemoveAll(temporalDir(experiment)), environment.Sweep(experiment.Lab))
	if status.State == notebook.Finished {
		err = errors.Join(err, environment.Clear(experiment.Lab, trial.EnvironmentFolder(experiment.Name())))
	}
	if err != nil {
		log.Warn("could not remove scratch files", zap.Error(err))
	}
}
