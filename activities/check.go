package activities

import (
	"context"
	"errors"
	"strings"

	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/preflight"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/badinput"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// CheckRequest asks whether the arms with one label can start.
type CheckRequest struct {
	Run   Run
	Label string `json:",omitempty"`
}

// Check makes sure that a run can start. If it cannot, Check halts it and stores the
// reason itself: that may quote a check's output, which no history should hold.
func (a *Activities) Check(ctx context.Context, request CheckRequest) (passed bool, err error) {
	ctx, end, err := a.begin(ctx, "", new(progress))
	if err != nil {
		return false, err
	}
	defer end()
	err = a.withRun(request.Run, func(r *run) error {
		refusal := r.checkAll(ctx, request)
		if passed = refusal == nil; passed || ctx.Err() != nil || mayWorkElsewhere(refusal) {
			return refusal
		}
		a.Log.Warn("run refused", zap.String("experiment", request.Run.Experiment), zap.Error(refusal))
		return r.experiment.AmendRun(request.Run.ID, func(status *notebook.Status) {
			status.State, status.Cause, status.Cluster.Refused = notebook.Halted, a.onThisWorker(refusal.Error()), true
		})
	})
	return passed, err
}

func (r *run) checkAll(ctx context.Context, request CheckRequest) error {
	status, err := r.experiment.Status()
	if err != nil {
		return err
	}
	inspection := r.inspection(request.Label)
	inspection.Experiment.Concurrency = min(inspection.Experiment.Concurrency, r.Slots.size)
	found, err := inspection.BeforeRun(ctx, skipsProofs(status))
	if err != nil {
		return err
	}
	return r.experiment.AmendRun(request.Run.ID, func(status *notebook.Status) {
		status.Unproven = found.Unproven
		status.Cluster.Warn(lists.Map(found.Warnings, preflight.Finding.Brief))
	})
}

func skipsProofs(status notebook.Status) bool { return status.Cluster != nil && status.Cluster.NoCheck }

// checkTask examines a trial's task on this worker, whose toolchain may differ from that of the
// worker that checked the run. A fault halts the run, since it would give false zeros.
func (r *run) checkTask(ctx context.Context, slot *notebook.Slot, skipProofs bool, log *zap.Logger) error {
	label := slot.Arm.WorkerLabel()
	key := slot.ID.Task + "/" + label
	r.checking.Lock(key)
	defer func() { _ = r.checking.Unlock(key) }()
	if _, done := r.checked.Load(key); done || r.Checked != nil {
		return nil
	}
	inspection := r.inspection(label)
	inspection.Experiment.Tasks = []tasks.Task{slot.Task}
	err := inspection.OnThisMachine(ctx, skipProofs)
	if err == nil {
		r.checked.Store(key, true)
	}
	if !badinput.Is(err) {
		return err
	}
	log.Error("this worker cannot run the task", zap.Error(err))
	// Later lines may be a check's output, which no history should hold.
	summary, _, _ := strings.Cut(err.Error(), "\n")
	return &suspension{notebook.Halted, r.onThisWorker(brief(errors.New(summary))) + "; its log says more"}
}

func (r *run) inspection(label string) preflight.Inspection {
	return preflight.Inspection{
		Lab: r.experiment.Lab, Experiment: r.experiment.Plan.Experiment.ForLabel(label), Gateway: r.Gateway,
		OnProof: func(task string) { r.Log.Info("proving a task", zap.String("task", task)) },
		NewHost: func() (*environment.Host, error) {
			runner, err := r.runner()
			if err != nil {
				return nil, err
			}
			return runner.Host, nil
		},
	}
}
