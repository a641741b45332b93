package preflight

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/gateway"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/process"
)

const (
	smokeFile   = "nightlab-rehearsal.txt"
	smokeScript = `behaviours: [steps: [bash: "echo ready > ` + smokeFile + `"]]`
)

var smokeBudget = tasks.Budget{TicketTime: 3 * time.Minute, TicketTurns: 8}

func agentKey(arm experiments.Arm) string {
	if !arm.Agent.Outside() {
		return ""
	}
	return digest.Of(experiments.Arm{Agent: arm.Agent, Program: arm.Program})
}

// agents tries each outside agent once on the host's toolchain and once in each image.
// Before a run it only checks that the agent starts.
func (e *taskInspection) agents(ctx context.Context) (findings []Finding, err error) {
	if !e.firstOfItsSandbox() {
		return nil, nil
	}
	for _, group := range groupArms(e.Experiment.Settings(), agentKey) {
		finding, err := e.tryAgent(ctx, group.Arm)
		if errors.Is(err, bucket.ErrUnreachable) {
			return nil, err
		}
		if err != nil {
			finding.Status = Fail
			finding.Message, finding.Output, _ = strings.Cut(err.Error(), "\n")
		}
		finding.Kind, finding.Arms = Agent, group.names
		findings = append(findings, finding)
	}
	return findings, ctx.Err()
}

func (e *taskInspection) firstOfItsSandbox() bool {
	first := slices.IndexFunc(e.Experiment.Tasks, func(task tasks.Task) bool { return task.Container == e.task.Container })
	return e.Experiment.Tasks[first].Name == e.task.Name
}

func (e *taskInspection) tryAgent(ctx context.Context, arm experiments.Arm) (finding Finding, err error) {
	installation, err := agent.FindInstallation(arm, e.host.Kind(e.task))
	if err != nil {
		return finding, err
	}
	err = e.asAgent(ctx, installation.Access(), func(ctx context.Context, env *environment.Environment) (err error) {
		if e.depth == full {
			finding, err = e.smokeTest(ctx, scratchEnv{env}, arm, installation)
			return err
		}
		version, err := agent.Identify(ctx, scratchEnv{env}, arm, installation)
		finding = Finding{Status: OK, Message: version + " starts"}
		return err
	})
	return finding, err
}

// smokeTest runs the agent on a ticket in which a scripted model writes one file.
func (e *taskInspection) smokeTest(ctx context.Context, env scratchEnv, arm experiments.Arm, installation agent.Installation) (_ Finding, err error) {
	dir, err := os.MkdirTemp("", process.ScratchPrefix())
	if err != nil {
		return Finding{}, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	journal, err := transcript.OpenJournal(filepath.Join(dir, "journal"))
	if err != nil {
		return Finding{}, err
	}
	defer func() { err = errors.Join(err, journal.Close()) }()
	arm.Rules, arm.Toolbox = nil, experiments.Toolbox{}
	err = agent.Work(ctx, agent.Job{
		Arm: arm, Installation: installation, Environment: env, Gateway: e.Gateway,
		Ticket: tasks.Ticket{Prompt: "Write the word ready to the file " + smokeFile + "."},
		Config: gateway.Config{
			Model:   experiments.Model{API: experiments.Scripted, ID: arm.Model.ID, Script: smokeScript},
			Journal: journal, Ticket: 1, Budget: smokeBudget, Meter: unmetered{},
		},
	})
	if err != nil {
		return Finding{}, err
	}
	written, err := env.Run(ctx, sandbox.Command{Script: "test -s " + smokeFile})
	return judgeSmokeTest(journal.Transcript(), written.ExitCode == 0), err
}

func judgeSmokeTest(done *transcript.Transcript, written bool) Finding {
	program := done.Program
	ending := "was stopped (" + string(done.Outcome) + ")"
	if program.ExitCode != nil {
		ending = fmt.Sprintf("ended with exit code %d", *program.ExitCode)
	}
	switch {
	case !written:
		return Finding{
			Status: Fail, Output: shortened(callOutputs(done) + program.Output),
			Message: fmt.Sprintf("%s %s without writing the file that a scripted model's shell command asked for", program.Version, ending),
			Fix:     "it must offer the model a shell tool and run it without asking; look in its args for what takes that permission away",
		}
	case program.ExitCode == nil || *program.ExitCode != 0:
		return Finding{Status: Warn, Output: shortened(program.Output), Message: fmt.Sprintf("%s wrote a file for a scripted model, but then %s", program.Version, ending)}
	}
	return Finding{Status: OK, Message: program.Version + " writes a file for a scripted model"}
}

func callOutputs(done *transcript.Transcript) string {
	var text strings.Builder
	for _, turn := range done.Turns {
		for _, call := range turn.Calls {
			if call.Result != nil && call.Result.Output != "" {
				text.WriteString(call.Result.Output + "\n")
			}
		}
	}
	return text.String()
}

// scratchEnv is an environment that is never resumed, so it needs no checkpoints.
type scratchEnv struct{ *environment.Environment }

func (scratchEnv) Checkpoint() error { return nil }

// unmetered is for a scripted model outside any experiment.
type unmetered struct{}

func (unmetered) Admit() error   { return nil }
func (unmetered) Spend(float64)  {}
func (unmetered) Waiting(string) {}
