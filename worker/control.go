package worker

import (
	"context"

	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/workflows"
)

// Remote is the workflow of an experiment that other processes run.
type Remote struct {
	link       *link
	workflow   string
	experiment *notebook.Experiment
}

// Reach connects to an experiment's Temporal server. Only a lab in a bucket needs
// to be told where that is, and may leave it to Temporal's variables.
func Reach(ctx context.Context, experiment *notebook.Experiment, temporal string) (*Remote, error) {
	if lab := experiment.Lab; lab.Bucket != nil {
		connected, err := dialOutside(ctx, temporal, "", zap.NewNop())
		return &Remote{link: connected, workflow: experiment.Name() + "@" + lab.Mark(), experiment: experiment}, err
	}
	at, err := readAddress(experiment)
	if err != nil {
		return nil, err
	}
	connected, err := at.dial(ctx, at.Embedded.ClientOptions, zap.NewNop())
	return &Remote{link: connected, workflow: at.Workflow, experiment: experiment}, err
}

// Close lets go of the server. The experiment goes on.
func (r *Remote) Close() { r.link.Close() }

// SetPaused pauses or resumes the experiment.
func (r *Remote) SetPaused(ctx context.Context, paused bool) error {
	return r.link.SignalWorkflow(ctx, r.workflow, "", workflows.PauseSignal, paused)
}

// Cancel ends the experiment. Its trials keep their work.
func (r *Remote) Cancel(ctx context.Context) error {
	if r.experiment.Lab.Bucket != nil {
		return r.cancelOnCluster(ctx)
	}
	return r.link.CancelWorkflow(ctx, r.workflow, "")
}
