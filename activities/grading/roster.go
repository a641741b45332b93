package grading

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/nightlab-dev/nightlab/activities/grading/testreport"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// expected is a test that counts in a check's report.
type expected struct {
	Name   string `json:"name"`
	Suites string `json:"suites,omitempty"`
}

// rosters holds, by check, the tests that the solution runs. They never come from
// the work being graded, which could shorten them.
type rosters map[string][]expected

// solutionRosters runs the checks on the solution, as far as the task has one, the first time only.
func (g grader) solutionRosters(ctx context.Context) (rosters, error) {
	g = g.at(min(g.Ticket, g.Task.Solved()))
	if !slices.ContainsFunc(g.checks, due.hasReport) {
		return nil, nil
	}
	found, err := remember(g, "rosters", func(g grader) (rosters, error) { return g.listTests(ctx) })
	if err != nil {
		return nil, fmt.Errorf("listing the tests that the solution runs: %w", err)
	}
	return found, nil
}

func (g grader) listTests(ctx context.Context) (rosters, error) {
	ran, err := g.onSolution(ctx)
	found := rosters{}
	for _, check := range lists.Filter(ran, checkRun.hasReport) {
		counted := lists.Filter(check.tests, func(test testreport.Test) bool { return test.Status != testreport.Skipped })
		// A run that was cut short would leave tests out for good.
		if len(counted) == 0 || check.broken != "" || check.cause != "" {
			why := cmp.Or(check.broken, string(check.cause), "all are skipped")
			return nil, fmt.Errorf("check %s: no test counts: %s\n%s", check.Name, why, check.output)
		}
		found[check.Name] = lists.Map(counted, func(test testreport.Test) expected { return expected{test.Name, test.Suites} })
	}
	return found, err
}
