package grading

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"golang.org/x/sync/singleflight"

	"github.com/nightlab-dev/nightlab/activities/grading/testreport"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// roster holds the tests that count in a check's report, and how often each name
// must occur. It never comes from the work being graded, which could shorten it.
type roster map[string]int

// rosters are keyed by check.
type rosters map[string]roster

// rollCalls lets trials that need the same rosters share one run of the solution.
var rollCalls singleflight.Group

// rosterOf joins the tests that a check names to those that it runs on the solution.
func rosterOf(check due, solution rosters) roster {
	all := roster{}
	for _, test := range check.Tests {
		all[test.Name] = 1
	}
	maps.Copy(all, solution[check.Name])
	return all
}

// solutionRosters runs the checks on the solution, as far as the task has one, the first time only.
func solutionRosters(ctx context.Context, host *machine.Host, work Work) (rosters, error) {
	work.Ticket = min(work.Ticket, work.Task.Solved())
	if !slices.ContainsFunc(dueAfter(work.Task, work.Ticket), due.hasReport) {
		return nil, nil
	}
	key := digest.Of([]string{host.Lab().ID, host.Kind(work.Task), work.Task.Digest(), string(work.Origin.Prepared), strconv.Itoa(work.Ticket)})
	found, err, _ := rollCalls.Do(key, func() (any, error) {
		return notebook.MemoOf[rosters](host.Lab(), "rosters").Get(key, func() (rosters, error) { return callRoll(ctx, host, work) })
	})
	if err != nil {
		return nil, fmt.Errorf("listing the tests that the solution runs: %w", err)
	}
	return found.(rosters), nil
}

func callRoll(ctx context.Context, host *machine.Host, work Work) (found rosters, err error) {
	if work.Snapshot, err = solve(ctx, host, work); err != nil {
		return nil, err
	}
	found = rosters{}
	err = runDue(ctx, host, work, func(check due, suite suiteRun) error {
		if !check.hasReport() {
			return nil
		}
		tests := roster{}
		for _, test := range suite.tests {
			if test.Status != testreport.Skipped {
				tests[test.Name]++
			}
		}
		if found[check.Name] = tests; len(tests) == 0 || suite.broken != "" {
			return fmt.Errorf("no test counts: %s\n%s", cmp.Or(suite.broken, "all are skipped"), suite.output)
		}
		return nil
	})
	return found, err
}

// solve applies the solutions up to the work's ticket.
func solve(ctx context.Context, host *machine.Host, work Work) (_ filetree.ID, err error) {
	last := work.Ticket
	work.Snapshot = work.Origin.Prepared
	for work.Ticket = 1; err == nil && work.Ticket <= last; work.Ticket++ {
		work.Snapshot, _, err = Rehearse(ctx, host, work, true)
	}
	return work.Snapshot, err
}
