package grading

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/blame"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/grading/testreport"
	"github.com/nightlab-dev/nightlab/activities/grading/tooling"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/awake"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// checkRun is the result of one check, or of a verifier.
type checkRun struct {
	dueCheck
	tests    []testreport.Test
	verdict  tasks.VerifierResult
	output   string
	timedOut bool
	seconds  float64
	broken   string      // if set, why nothing in the check passes
	cause    blame.Cause // set if its failure may have another cause than the files
}

// run holds the results of a ticket's checks, in order.
type run []checkRun

// runner runs a ticket's checks once more on the same files. Its error is never the agent's doing.
type runner func(context.Context) (run, error)

// onCopy runs the checks on a throwaway copy of a snapshot, with some changes undone.
func (g grader) onCopy(snapshot filetree.ID, undone []tooling.Change) runner {
	return func(ctx context.Context) (run, error) {
		copied, err := g.host.Create(g.host.ScratchName(), g.Origin, snapshot)
		if err != nil {
			return nil, err
		}
		defer copied.Discard()
		if err := g.start(ctx, copied, snapshot, undone); err != nil {
			return g.failedRun(ctx, err)
		}
		return g.runIn(ctx, copied, "")
	}
}

func (g grader) start(ctx context.Context, copied *environment.Environment, snapshot filetree.ID, undone []tooling.Change) error {
	if err := g.restore(copied, snapshot); err != nil {
		return fmt.Errorf("restoring files before the checks: %w", err)
	}
	if err := copied.StartWithout(ctx, filesOf(undone), environment.ChecksAccess(g.Task.At(g.Ticket))); err != nil {
		return err
	}
	return copied.StartServices(ctx, g.Task.Start)
}

// restore puts back the paths that the task lists, and the changed files that its globs match.
func (g grader) restore(copied *environment.Environment, snapshot filetree.ID) error {
	paths := g.Task.RestoredPaths()
	if len(paths) < len(g.Task.Restore) {
		changes, err := workspace.Compare(g.host.Lab().Files, g.Origin.Prepared, snapshot, func(name string, isDir bool) bool {
			return name == "home" || !isDir && !g.restoresByGlob(name)
		})
		if err != nil {
			return err
		}
		for _, change := range changes {
			paths = append(paths, strings.TrimPrefix(change.Path, "workspace/"))
		}
	}
	return copied.Restore(paths)
}

func (g grader) restoresByGlob(inSnapshot string) bool {
	name, inWorkspace := strings.CutPrefix(inSnapshot, "workspace/")
	return inWorkspace && g.Task.RestoresByGlob(name)
}

func filesOf(changes []tooling.Change) []environment.Change {
	return lists.Map(changes, func(change tooling.Change) environment.Change { return change.Change })
}

// failedRun turns an error into a run in which every check failed, unless the files cannot have caused it.
func (g grader) failedRun(ctx context.Context, err error) (run, error) {
	cause := blame.OfError(ctx, err)
	if cause == blame.Interrupted {
		return nil, err
	}
	return lists.Map(g.checks, func(check dueCheck) checkRun {
		return checkRun{dueCheck: check, broken: "the check " + string(cause), output: err.Error(), cause: cause}
	}), nil
}

// runIn runs the checks in order. rewardFolder is as for verify.
func (g grader) runIn(ctx context.Context, env *environment.Environment, rewardFolder string) (run, error) {
	all := make(run, len(g.checks))
	for i, check := range g.checks {
		var err error
		began := awake.Now()
		switch verifier := g.planned().Verifier; {
		case verifier != nil:
			all[i], err = verify(ctx, env, *verifier, rewardFolder)
		case check.hasReport():
			all[i], err = runReporting(ctx, env, check.Check, g.Task.CheckEnv)
		default:
			all[i], err = runPlain(ctx, env, check.Check, g.Task.CheckEnv)
		}
		if err != nil {
			return g.failedRun(ctx, fmt.Errorf("check %s: %w", check.Name, err))
		}
		all[i].dueCheck, all[i].seconds = check, awake.Since(began).Seconds()
	}
	return all, nil
}

func runPlain(ctx context.Context, env *environment.Environment, check tasks.Check, variables []tasks.Variable) (checkRun, error) {
	watch := blame.StartWatch()
	ran, err := env.RunWith(ctx, sandbox.Command{Script: check.Run, Timeout: check.Timeout}, variables)
	result := checkRun{output: ran.Output, timedOut: ran.TimedOut}
	if ran.ExitCode != 0 || ran.TimedOut {
		result.broken, result.cause = "the command failed", watch.OfFailure(ran)
	}
	return result, err
}

// results returns one result for each check, or for each test of a check that has a report.
func (g grader) results(ran run) []notebook.CheckResult {
	var all []notebook.CheckResult
	for _, check := range ran {
		result := notebook.CheckResult{
			Name: check.Name, Ticket: check.ticket, Weight: check.Weight,
			Passed: check.broken == "", TimedOut: check.timedOut, Seconds: check.seconds, Output: check.output,
		}
		if check.hasReport() {
			all = append(all, perTest(check, g.testLists[check.Name])...)
			continue
		}
		if g.planned().Verifier != nil {
			result.Passed, result.Verdict = check.verdict.Reward == 1, &check.verdict
			if check.broken != "" {
				result.Output = check.broken + "\n" + check.output
			}
		}
		all = append(all, result)
	}
	return all
}

// NoVerdict is a check or a verifier that gave no result that can be trusted.
type NoVerdict struct {
	Why    string `json:"why"`
	Output string `json:"output,omitempty"`
}

func (e *NoVerdict) Error() string {
	return strings.TrimSpace("grader error: " + e.Why + "\n" + e.Output)
}

// noVerdict is an error if some check neither passed nor failed.
func (r run) noVerdict() error {
	for _, check := range r {
		if slices.Contains([]blame.Cause{blame.NoVerdict, blame.VerifierHung, blame.Unknown}, check.cause) {
			return &NoVerdict{Why: check.broken, Output: check.output}
		}
	}
	return nil
}
