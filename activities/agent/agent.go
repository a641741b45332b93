// Package agent works tickets.
package agent

import (
	"context"
	"fmt"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// Job is one ticket for one arm.
type Job struct {
	Arm     experiments.Arm
	Ticket  tasks.Ticket
	Gateway *gateway.Gateway
	Config  gateway.Config
	Machine Machine
}

// Machine is where the agent acts. Its errors are never shown to the model.
type Machine interface {
	Run(ctx context.Context, command sandbox.Command) (sandbox.Result, error)
	// Changes lists the files edited since it was last asked.
	Changes() ([]string, error)
	// Checkpoint is called between turns, when a snapshot may be taken.
	Checkpoint() error
}

// Work works the ticket until its journal holds an outcome. After an error or
// a crash, calling it again with the same journal carries on.
func Work(ctx context.Context, job Job) error {
	if job.Config.Journal.Transcript().Outcome != "" {
		return nil
	}
	switch job.Arm.Agent {
	case experiments.Builtin:
		return workBuiltin(ctx, job)
	case experiments.Oracle:
		return workOracle(ctx, job)
	case experiments.Nop:
		if err := startWithoutModel(job); err != nil {
			return err
		}
		return job.Config.Journal.End(transcript.Finished, 0)
	}
	return fmt.Errorf("unknown agent %q", job.Arm.Agent)
}

func startWithoutModel(job Job) error {
	if job.Config.Journal.Transcript().Started() {
		return nil
	}
	return job.Config.Journal.Start("", job.Ticket.Prompt)
}
