package activities

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/moby/locker"
	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/activities/library"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/activities/preflight"
	"github.com/nightlab-dev/nightlab/activities/trial"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// A run that a worker has heard nothing of for so long is read afresh.
const forgetAfter = time.Hour

// servedRun is what a worker keeps of one run.
type servedRun struct {
	cluster     *Cluster
	experiment  *notebook.Experiment
	share       *trial.Share
	skipProofs  bool
	bookkeeping *Activities // needs no sandbox, which this worker may lack
	runner      func() (*trial.Runner, error)
	lastAsked   time.Time

	proving *locker.Locker
	proven  sync.Map // the keys of proving that this worker has been through
}

func (c *Cluster) open(id Run) (*servedRun, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.runs, func(_ Run, run *servedRun) bool { return time.Since(run.lastAsked) > forgetAfter })
	if c.runs[id] == nil {
		run, err := c.read(id)
		if err != nil {
			return nil, err
		}
		c.runs[id] = run
	}
	c.runs[id].lastAsked = time.Now()
	return c.runs[id], nil
}

func (c *Cluster) read(id Run) (*servedRun, error) {
	lab, err := c.OpenLab()
	if err != nil {
		return nil, err
	}
	experiment, err := lab.Experiment(id.Experiment)
	if err != nil {
		return nil, err
	}
	status, err := experiment.Status()
	if err != nil {
		return nil, err
	}
	share := trial.NewShare(experiment, id.ID, trial.Worker{Name: c.Name, Draining: c.draining.Load, OnSpend: c.Metrics.spend})
	run := &servedRun{
		cluster: c, experiment: experiment, share: share, proving: locker.New(),
		skipProofs:  status.IsRun(id.ID) && status.Cluster.NoCheck,
		bookkeeping: New(experiment, &trial.Runner{Ledger: share.Ledger, OnRecord: c.recorded}),
	}
	run.runner = sync.OnceValues(run.newRunner)
	return run, nil
}

func (c *Cluster) recorded(result notebook.Trial) {
	c.Metrics.recorded.WithLabelValues(string(result.Outcome)).Inc()
	c.Log.Info("trial recorded", zap.String("trial", result.ID), zap.String("outcome", string(result.Outcome)), zap.Float64p("score", result.Score))
}

func (r *servedRun) newRunner() (*trial.Runner, error) {
	c, planned := r.cluster, r.experiment.Plan.Experiment
	// A sandbox would start without it, and the lack would pass for the agent's failure.
	for _, dir := range planned.Sandbox.ReadOnly {
		if !hostpath.IsDir(dir) {
			return nil, badinput.Errorf("there is no folder %s, which sandbox.read_only names; every worker needs it at that path", dir)
		}
	}
	host, err := machine.NewHost(r.experiment.Lab, planned, func(notice string) {
		c.Log.Info("notice", zap.String("experiment", planned.Name), zap.String("text", notice))
	})
	if err != nil {
		return nil, badinput.Errorf("%w", err)
	}
	host.Floor = &c.floor
	return &trial.Runner{Host: host, Gateway: c.gateway, Ledger: r.share.Ledger, Library: library.New(host, c.gateway, planned.Sandbox), OnRecord: c.recorded}, nil
}

func (r *servedRun) inspection(label string) preflight.Inspection {
	return preflight.Inspection{
		Lab: r.experiment.Lab, Experiment: r.experiment.Plan.Experiment.ForLabel(label), Gateway: r.cluster.gateway,
		OnProof: func(task string) { r.cluster.Log.Info("proving a task", zap.String("task", task)) },
		NewHost: func() (*machine.Host, error) {
			runner, err := r.runner()
			if err != nil {
				return nil, err
			}
			return runner.Host, nil
		},
	}
}

// clear examines every task, for the arms with one label.
func (r *servedRun) clear(ctx context.Context, label string) error {
	inspection := r.inspection(label)
	inspection.Experiment.Concurrency = min(inspection.Experiment.Concurrency, r.cluster.Slots)
	cleared, err := inspection.BeforeRun(ctx, r.skipProofs)
	if err != nil {
		return err
	}
	return r.share.Amend(func(status *notebook.Status) {
		status.Unproven = cleared.Unproven
		status.Cluster.Warn(lists.Map(cleared.Warnings, preflight.Finding.Brief))
	})
}

// prove examines a trial's task on this worker, whose toolchain may not be that of the
// one that cleared the run. A fault halts the run, since it would give false zeros.
func (r *servedRun) prove(ctx context.Context, slot *notebook.Slot, log *zap.Logger) error {
	label := slot.Arm.WorkerLabel()
	key := slot.ID.Task + "/" + label
	r.proving.Lock(key)
	defer func() { _ = r.proving.Unlock(key) }()
	if _, done := r.proven.Load(key); done {
		return nil
	}
	inspection := r.inspection(label)
	inspection.Experiment.Tasks = []tasks.Task{slot.Task}
	err := inspection.OnThisMachine(ctx, r.skipProofs)
	if err == nil {
		r.proven.Store(key, true)
	}
	if !badinput.Is(err) {
		return err
	}
	log.Error("this worker cannot run the task", zap.Error(err))
	// Later lines may be a check's output, which no history should hold.
	summary, _, _ := strings.Cut(err.Error(), "\n")
	return &trial.Suspension{State: notebook.Halted, Cause: r.cluster.blamed(brief(errors.New(summary))) + "; its log says more"}
}

// work takes a trial from wherever it stands to its record, and gives its score.
func (r *servedRun) work(ctx context.Context, id experiments.TrialID, log *zap.Logger) (score *float64, err error) {
	leave, err := r.share.Join()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err := leave(); err != nil {
			log.Warn("could not store the tally", zap.Error(err))
		}
	}()
	if err := r.share.Ledger.Admit(); err != nil {
		return nil, err
	}
	slot, err := r.experiment.Slot(id)
	if err != nil {
		return nil, err
	}
	if err := r.prove(ctx, slot, log); err != nil {
		return nil, err
	}
	runner, err := r.runner()
	if err != nil {
		return nil, err
	}
	earlier, err := slot.Tickets()
	if err != nil {
		return nil, err
	}
	for number := 1; score == nil; number++ {
		began := time.Now()
		if score, err = runner.Ticket(ctx, slot, number); err != nil {
			return nil, err
		}
		if number > len(earlier) {
			r.cluster.Metrics.tickets.Observe(time.Since(began).Seconds())
			log.Info("ticket graded", zap.Int("ticket", number))
		}
	}
	return score, nil
}
