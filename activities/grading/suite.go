package grading

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/activities/sandbox"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/bucket"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

const (
	suiteTimeout = 10 * time.Minute
	suiteOutput  = 4 << 10
)

// baselines lets trials that need the same baseline share one run of it.
var baselines singleflight.Group

// trySuite runs the project's own tests on a ticket's work. Trouble is noted and
// not returned, since a flag must not cost a trial its score. An interruption is
// returned, since the next try will do better.
func (r Review) trySuite(ctx context.Context, ticket *notebook.Ticket) (*flags.Suite, error) {
	suite, err := r.runSuite(ctx, ticket.After)
	if err == nil && !suite.Passed {
		suite.Broke, err = r.passedBefore(ctx, ticket.Before)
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
	key := digest.Of([]string{r.lab.ID, r.host.Kind(r.task), string(before), r.task.Test, digest.Of(r.task.Start), digest.Of(r.task.Network.Agent)})
	stored, err, _ := baselines.Do(key, func() (any, error) {
		return notebook.MemoOf[flags.Suite](r.lab, "suites").Get(key, func() (flags.Suite, error) { return r.runSuite(ctx, before) })
	})
	return stored.(flags.Suite).Passed, err
}

// runSuite uses a copy of its own, with nothing restored and no checks in sight.
func (r Review) runSuite(ctx context.Context, at filetree.ID) (flags.Suite, error) {
	suite := flags.Suite{Command: r.task.Test}
	r.host.Floor.RLock()
	defer r.host.Floor.RUnlock()
	copied, err := r.host.Scratch(ctx, r.origin, at, machine.AgentAccess(r.task))
	if err != nil {
		return suite, err
	}
	defer copied.Discard()
	var ran sandbox.Result
	if err = copied.StartServices(ctx, r.task.Start); err == nil {
		ran, err = copied.Run(ctx, sandbox.Command{Script: r.task.Test, Timeout: suiteTimeout, MaxOutput: suiteOutput})
	} else if failure, ok := errors.AsType[*machine.CommandError](err); ok {
		ran, err = sandbox.Result{ExitCode: 1, Output: failure.Error()}, nil
	}
	if suite.Passed = err == nil && ran.ExitCode == 0 && !ran.TimedOut; suite.Passed {
		return suite, nil
	}
	suite.Output = ran.Output
	return suite, errors.Join(err, ctx.Err())
}
