package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/awake"
)

// Without the ceiling, git would find a repository above the workspace and skip the patch in silence.
const applyScript = `GIT_CEILING_DIRECTORIES=$(cd -P .. && pwd) git apply --whitespace=nowarn "$@"`

// ErrDoesNotApply is wrapped by the error for a solution that cannot be applied to the workspace.
var ErrDoesNotApply = errors.New("the ticket's solution does not apply")

// workOracle records the solution as one free turn with one call.
func workOracle(ctx context.Context, job Job) error {
	if !job.Ticket.HasSolution() {
		return errors.New("the oracle needs the ticket's solution; give the ticket a solution: patch")
	}
	if err := startWithoutModel(job); err != nil {
		return err
	}
	journal := job.Config.Journal
	if len(journal.Transcript().Turns) == 0 {
		call := transcript.Call{ID: "solution", Tool: "apply_solution", Arguments: "{}"}
		if err := journal.Reply(transcript.Turn{Calls: []transcript.Call{call}, Charge: transcript.Charge{Usage: &transcript.Usage{}, Cost: new(0.0)}}, 0); err != nil {
			return err
		}
	}
	if call := journal.Transcript().Pending(); call != nil {
		if err := applySolution(ctx, job, call.Begun); err != nil {
			return err
		}
	}
	return journal.End(transcript.Finished, 0)
}

func applySolution(ctx context.Context, job Job, begun bool) error {
	began := awake.Now()
	if err := applyOnce(ctx, job, begun); err != nil {
		return err
	}
	took := awake.Since(began)
	changed, err := job.Environment.Changes()
	if err != nil {
		return err
	}
	return job.Config.Journal.FinishCall(transcript.Result{Output: "Applied.", Changed: changed}, took)
}

// applyOnce applies the solution, unless that was done before a restart. The call begins only after a check
// that the patch applies, so if a begun call's patch applies in reverse, it is already in. A script cannot
// be tested so, and the caller restarts it from the ticket's first files.
func applyOnce(ctx context.Context, job Job, begun bool) error {
	if job.Ticket.Solve != nil {
		if err := job.Config.Journal.BeginCall(); err != nil {
			return err
		}
		return Solve(ctx, job.Environment, job.Ticket)
	}
	if begun {
		if err := applyPatch(ctx, job.Environment, job.Ticket.Solution, "--reverse", "--check"); !errors.Is(err, ErrDoesNotApply) {
			return err
		}
		return applyPatch(ctx, job.Environment, job.Ticket.Solution)
	}
	if err := applyPatch(ctx, job.Environment, job.Ticket.Solution, "--check"); err != nil {
		return err
	}
	if err := job.Config.Journal.BeginCall(); err != nil {
		return err
	}
	return applyPatch(ctx, job.Environment, job.Ticket.Solution)
}

// Solver is where a solution can be applied.
type Solver interface {
	Run(ctx context.Context, command sandbox.Command) (sandbox.Result, error)
	RunSteps(ctx context.Context, key string, steps ...tasks.Step) error
}

// Solve applies a ticket's solution, be it a patch or a script.
func Solve(ctx context.Context, env Solver, ticket tasks.Ticket) error {
	if ticket.Solve == nil {
		return applyPatch(ctx, env, ticket.Solution)
	}
	err := env.RunSteps(ctx, "solution", *ticket.Solve)
	if failure, ok := errors.AsType[*environment.CommandError](err); ok {
		return fmt.Errorf("%w: %s", ErrDoesNotApply, failure.Error())
	}
	return err
}

// applyPatch applies a solution with git, to which it passes the flags.
func applyPatch(ctx context.Context, env Solver, patch string, flags ...string) error {
	result, err := env.Run(ctx, sandbox.Command{Script: applyScript, Args: flags, Stdin: []byte(cleanPatch(patch))})
	if err == nil && result.ExitCode != 0 {
		return fmt.Errorf("%w: %s", ErrDoesNotApply, strings.TrimSpace(result.Output))
	}
	return err
}

// cleanPatch undoes what editors do to a patch. Git ends its own lines with
// LF even in a patch to a CRLF file, so CRLF on every line was added later.
func cleanPatch(patch string) string {
	patch = strings.TrimPrefix(patch, "\uFEFF")
	if strings.Count(patch, "\r\n") == strings.Count(patch, "\n") {
		patch = strings.ReplaceAll(patch, "\r\n", "\n")
	}
	return strings.TrimSuffix(patch, "\n") + "\n"
}
