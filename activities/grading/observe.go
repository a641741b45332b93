package grading

import (
	"cmp"
	"context"

	"github.com/nightlab-dev/nightlab/activities/blame"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/grading/testreport"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Observation is what one run of a check reported, before it is known which tests count.
type Observation struct {
	Tests    []testreport.Test
	Broken   string // if set, why Tests cannot be trusted
	TimedOut bool
	Killed   bool // by the host, or by a limit of the sandbox
	Output   string
}

// Observer runs checks one after another on one copy of files that no agent has touched, so later runs reuse what earlier ones compiled.
type Observer struct {
	grader  grader
	copied  *environment.Environment
	release func()
}

// NewObserver starts a copy of the work's snapshot, for the caller to close.
func NewObserver(ctx context.Context, host *environment.Host, work Work) (*Observer, error) {
	ctx, release := host.Share(ctx)
	copied, err := host.Create(host.ScratchName(), work.Origin, work.Snapshot)
	if err != nil {
		release()
		return nil, err
	}
	o := &Observer{grader: newGrader(host, work), copied: copied, release: release}
	if err := o.grader.start(ctx, copied, work.Snapshot, nil); err != nil {
		o.Close()
		return nil, err
	}
	return o, nil
}

// Run runs a check that has a report.
func (o *Observer) Run(ctx context.Context, check tasks.Check) (Observation, error) {
	ran, err := runReporting(ctx, o.copied, check, o.grader.Task.CheckEnv)
	killed := ran.cause != "" && ran.cause != blame.NoVerdict && !ran.timedOut
	return Observation{Tests: ran.tests, Broken: ran.broken, TimedOut: ran.timedOut, Killed: killed, Output: ran.output}, cmp.Or(ctx.Err(), err)
}

// Close removes the copy.
func (o *Observer) Close() {
	o.copied.Discard()
	o.release()
}

// RememberTests stores which tests count after a ticket, given what each check, by name, reported on
// the solution. That spares the first grading a run of the solution.
func RememberTests(host *environment.Host, work Work, reported map[string][]testreport.Test) error {
	_, err := remember(newGrader(host, work), testListMemos, func(g grader) (testLists, error) {
		return listTests(lists.Map(g.checks, func(check dueCheck) checkRun { return checkRun{dueCheck: check, tests: reported[check.Name]} }))
	})
	return err
}
