package worker

import (
	"context"

	"go.temporal.io/sdk/client"
	"go.uber.org/zap"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/workflows"
)

// SetPaused pauses or resumes an experiment that another process is running.
func SetPaused(ctx context.Context, experiment *notebook.Experiment, paused bool) error {
	return control(ctx, experiment, func(c client.Client, id string) error {
		return c.SignalWorkflow(ctx, id, "", workflows.PauseSignal, paused)
	})
}

// Cancel ends an experiment that another process is running. Its trials keep their work.
func Cancel(ctx context.Context, experiment *notebook.Experiment) error {
	return control(ctx, experiment, func(c client.Client, id string) error {
		return c.CancelWorkflow(ctx, id, "")
	})
}

func control(ctx context.Context, experiment *notebook.Experiment, act func(c client.Client, id string) error) error {
	at, err := readAddress(experiment)
	if err != nil {
		return err
	}
	connected, err := at.dial(ctx, zap.NewNop())
	if err != nil {
		return err
	}
	defer connected.Close()
	return act(connected, at.Workflow)
}
