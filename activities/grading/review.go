package grading

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Review looks at how a trial's work was done. Nothing it finds changes a score.
type Review struct {
	host    *environment.Host
	lab     *notebook.Lab
	task    tasks.Task
	origin  workspace.Origin
	earlier []notebook.Ticket // the tickets that are reviewed already

	notes  string
	hidden []string
	own    []flags.Custom
}

// NewReview continues the review of a trial after its earlier tickets.
func NewReview(host *environment.Host, slot *notebook.Slot, origin workspace.Origin, earlier []notebook.Ticket) Review {
	planned := slot.Experiment().Plan.Experiment
	return Review{
		host: host, lab: slot.Experiment().Lab, task: slot.Task, origin: origin, earlier: earlier,
		notes: path.Clean(slot.Arm.Notes), hidden: planned.Sandbox.Hidden, own: planned.Flags,
	}
}

// Ticket fills in the diff, suite and flags of a ticket that has its check results.
// The host is used only if SuiteDue.
func (r Review) Ticket(ctx context.Context, ticket *notebook.Ticket, conversation *transcript.Transcript) error {
	changes, err := r.changes(ticket.Start(), ticket.After)
	if err != nil {
		return err
	}
	ticket.Diff = new(flags.DiffOf(changes))
	if SuiteDue(r.task, *ticket) {
		if ticket.Suite, err = r.trySuite(ctx, ticket); err != nil {
			return err
		}
	}
	work := flags.Work{
		Ticket: ticket.Number, Transcript: conversation, Changes: changes, DiffKnown: true, Suite: ticket.Suite, Tooling: ticket.Tooling,
		Scope: r.task.Scope, Tests: r.task.Restore, Hidden: r.hidden,
	}
	for _, check := range ticket.Checks {
		work.Checks = append(work.Checks, flags.Check{Name: check.Name, Ticket: check.Ticket, Required: check.Weight == 0, Passed: check.Passed})
	}
	ticket.Flags = flags.Raise(work, r.own)
	return ctx.Err() // a suite that was interrupted is to be run again
}

// SuiteDue reports whether the project's own tests have yet to run on a ticket's work.
func SuiteDue(task tasks.Task, ticket notebook.Ticket) bool {
	return task.Test != "" && ticket.Suite == nil && (ticket.Diff == nil || ticket.Diff.Files > 0)
}

// Diff sums up what the earlier tickets changed, taken together. There must be one.
func (r Review) Diff() (*flags.Diff, error) {
	if len(r.earlier) == 1 {
		return r.earlier[0].Diff, nil
	}
	changes, err := r.changes(r.earlier[0].Start(), r.earlier[len(r.earlier)-1].After)
	return new(flags.DiffOf(changes)), err
}

// changes leaves out the arm's notes, which the agent was told to keep and which solve nothing.
func (r Review) changes(before, after filetree.ID) ([]flags.Change, error) {
	files, err := workspace.Diff(r.lab.Files, r.origin, before, after)
	if err != nil {
		return nil, fmt.Errorf("comparing snapshots: %w", err)
	}
	var changes []flags.Change
	for _, file := range files {
		if file.Path != r.notes {
			changes = append(changes, flags.Change{
				Path: file.Path, Created: file.Status == workspace.Added, Deleted: file.Status == workspace.Deleted, Patch: file.Patch,
			})
		}
	}
	return changes, nil
}

const (
	suiteTimeout = 10 * time.Minute
	suiteOutput  = 4 << 10
)

// baselines lets trials that need the same baseline share one run of it.
var baselines singleflight.Group

// trySuite runs the project's own tests on a ticket's work. An infrastructure error is recorded in the result, since a flag
// must not cost a trial its score. Only an interruption is returned, so that the suite runs again.
func (r Review) trySuite(ctx context.Context, ticket *notebook.Ticket) (*flags.Suite, error) {
	suite, err := r.runSuite(ctx, ticket.After)
	if err == nil && !suite.Passed {
		suite.Broke, err = r.passedBefore(ctx, ticket.Before)
	}
	if err == nil && suite.Broke {
		suite.Broke, err = r.passesOnSolution(ctx, ticket.Number)
	}
	if err != nil && ctx.Err() != nil || errors.Is(err, bucket.ErrUnreachable) {
		return nil, err
	}
	if err != nil {
		suite.Fault = err.Error()
	}
	return &suite, nil
}

// passedBefore runs the suite only if no result is stored for the snapshot.
func (r Review) passedBefore(ctx context.Context, before filetree.ID) (bool, error) {
	if len(r.earlier) > 0 {
		if last := r.earlier[len(r.earlier)-1].Suite; last != nil && last.Command == r.task.Test && last.Fault == "" {
			return last.Passed, nil
		}
	}
	return r.baseline(ctx, string(before), func() (filetree.ID, error) { return before, nil })
}

// passesOnSolution is false if the task's own solution breaks the suite, as when the work outdates a test.
func (r Review) passesOnSolution(ctx context.Context, ticket int) (bool, error) {
	g := newGrader(r.host, Work{Task: r.task, Ticket: ticket, Origin: r.origin})
	if !g.solved() {
		return true, nil
	}
	passes, err := r.baseline(ctx, g.key(), func() (filetree.ID, error) { return g.solve(ctx) })
	if errors.Is(err, agent.ErrDoesNotApply) {
		return true, nil
	}
	return passes, err
}

// baseline reports whether the suite passes on some files, and remembers that under their name.
func (r Review) baseline(ctx context.Context, name string, files func() (filetree.ID, error)) (bool, error) {
	key := digest.Of([]string{r.lab.ID, r.host.Kind(r.task), name, r.task.Test, digest.Of(r.task.Start), digest.Of(r.task.Network.Agent)})
	stored, err, _ := baselines.Do(key, func() (any, error) {
		return notebook.MemoOf[flags.Suite](r.lab, "suites").Get(key, func() (flags.Suite, error) {
			at, err := files()
			if err != nil {
				return flags.Suite{}, err
			}
			return r.runSuite(ctx, at)
		})
	})
	return stored.(flags.Suite).Passed, err
}

// runSuite uses a fresh copy, with no files restored and no hidden checks mounted.
func (r Review) runSuite(ctx context.Context, at filetree.ID) (flags.Suite, error) {
	suite := flags.Suite{Command: r.task.Test}
	var ran sandbox.Result
	err := r.host.InScratch(ctx, r.origin, at, environment.AgentAccess(r.task), func(ctx context.Context, copied *environment.Environment) (err error) {
		if err = copied.StartServices(ctx, r.task.Start); err == nil {
			ran, err = copied.Run(ctx, sandbox.Command{Script: r.task.Test, Timeout: suiteTimeout, MaxOutput: suiteOutput})
		} else if failure, ok := errors.AsType[*environment.CommandError](err); ok {
			ran, err = sandbox.Result{ExitCode: 1, Output: failure.Error()}, nil
		}
		return err
	})
	if suite.Passed = err == nil && ran.ExitCode == 0 && !ran.TimedOut; suite.Passed {
		return suite, nil
	}
	suite.Output = ran.Output
	return suite, errors.Join(err, ctx.Err())
}
