// Package agent works tickets.
package agent

import (
	"context"
	"fmt"
	"net"

	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Job is one ticket for one arm.
type Job struct {
	Arm     experiments.Arm
	Ticket  tasks.Ticket
	Gateway *gateway.Gateway
	Config  gateway.Config
	Machine Machine
	Store   *filetree.Store // holds the arm's skills and files
	Search  Search          // nil unless the arm has the search_docs tool
	Loan    Loan            // which the machine was started with
}

// Machine is where the agent acts. Its errors are never shown to the model.
type Machine interface {
	Solver
	// Changes lists the files edited since it was last asked.
	Changes() ([]string, error)
	// Checkpoint is called between turns, when a snapshot may be taken.
	Checkpoint() error
	Listen(ctx context.Context, port int) (net.Listener, error)
	ProgramDir(name string) string
	// Agree gives the first answer that any worker had to a question.
	Agree(question, own string) (string, error)
}

// Work works the ticket until its journal holds an outcome. After an error or
// a crash, calling it again with the same journal carries on. An outside agent
// cannot carry on: it needs a rewound journal and the ticket's first workspace.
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
	if job.Arm.Agent.Outside() {
		return workOutside(ctx, job)
	}
	return fmt.Errorf("unknown agent %q", job.Arm.Agent)
}

func (job Job) open(offered []tool) (*gateway.Session, error) {
	given, err := job.toolboxChanges(offered)
	if err != nil {
		return nil, err
	}
	job.Config.Rules, job.Config.Changes = job.Arm.Rules, append(promptChanges(job.Arm), given...)
	if job.Arm.Docs != nil {
		job.Config.DocsRule = job.Arm.Docs.Rule
	}
	job.Config.Trim = job.Arm.TrimContext
	return job.Gateway.Open(job.Config)
}

func startWithoutModel(job Job) error {
	if job.Config.Journal.Transcript().Started() {
		return nil
	}
	return job.Config.Journal.Start("", job.Ticket.Prompt)
}
