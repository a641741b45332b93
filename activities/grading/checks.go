// Package grading runs a task's checks and turns their results into a score.
package grading

import (
	"context"
	"slices"
	"strconv"

	"github.com/nightlab-dev/nightlab/activities/grading/tooling"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/activities/sandbox/workspace"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/filetree"
)

// Work is a snapshot taken after a ticket.
type Work struct {
	Task     tasks.Task
	Ticket   int
	Origin   workspace.Origin
	Snapshot filetree.ID
}

// Graded is what came of a ticket's checks.
type Graded struct {
	Checks  []notebook.CheckResult `json:"checks,omitempty"`
	Tooling []flags.Tooling        `json:"tooling,omitempty"`
}

// Fill gives a ticket these results.
func (g Graded) Fill(ticket *notebook.Ticket) {
	ticket.Checks, ticket.Tooling, ticket.GradingRules = g.Checks, g.Tooling, notebook.GradingRules
}

// due is a check that holds after some ticket.
type due struct {
	tasks.Check
	ticket int // the ticket that introduced it
}

func (d due) hasReport() bool { return d.Report != "" }

// dueAfter lists a ticket's own checks and earlier ones that have not ended, or else its verifier.
func dueAfter(task tasks.Task, ticket int) []due {
	if ticket > 0 && task.Tickets[ticket-1].Verifier != nil {
		return []due{{Check: tasks.Check{Name: verifierName}, ticket: ticket}}
	}
	var checks []due
	for i, earlier := range task.Tickets[:ticket] {
		for _, check := range earlier.Checks {
			if check.Until == 0 || ticket <= check.Until {
				checks = append(checks, due{Check: check, ticket: i + 1})
			}
		}
	}
	return checks
}

// grader runs one ticket's checks. Whoever makes one holds the host's Floor.
type grader struct {
	Work
	host    *machine.Host
	checks  []due
	rosters rosters
	inDoubt *bool // set once some files that were being compared gave no plain result
}

func newGrader(host *machine.Host, work Work) grader {
	return grader{Work: work, host: host, checks: dueAfter(work.Task, work.Ticket), inDoubt: new(bool)}
}

// at is the grader of another of the task's tickets.
func (g grader) at(ticket int) grader {
	g.Ticket = ticket
	return newGrader(g.host, g.Work)
}

func (g grader) planned() tasks.Ticket { return g.Task.Tickets[g.Ticket-1] }

// key names what is the same for every trial of this ticket.
func (g grader) key() string {
	return digest.Of([]string{
		g.host.Lab().ID, g.host.Kind(g.Task), g.Task.Digest(), string(g.Origin.Prepared), strconv.Itoa(g.Ticket), strconv.Itoa(notebook.GradingRules),
	})
}

// grade gives use a grader that knows which tests count.
func grade(ctx context.Context, host *machine.Host, work Work, use func(grader) (Graded, error)) (_ Graded, err error) {
	g := newGrader(host, work)
	if len(g.checks) == 0 {
		return Graded{Checks: []notebook.CheckResult{}}, nil
	}
	if slices.ContainsFunc(g.checks, func(check due) bool { return check.Exclusive }) {
		host.Floor.Lock()
		defer host.Floor.Unlock()
	} else {
		host.Floor.RLock()
		defer host.Floor.RUnlock()
	}
	if g.rosters, err = g.solutionRosters(ctx); err != nil {
		return Graded{}, err
	}
	return use(g)
}

// Check grades an agent's work, on throwaway copies. Whatever the agent's files
// cause is a result; an error means that something else kept it from a verdict.
func Check(ctx context.Context, host *machine.Host, work Work) (Graded, error) {
	return grade(ctx, host, work, func(g grader) (Graded, error) {
		plan, err := g.plan(ctx, tooling.UndoAll)
		if err != nil {
			return Graded{}, err
		}
		return g.checkCopy(ctx, plan)
	})
}

// CheckOnce runs the checks once on files that no agent has touched, so a check
// that gives no verdict is a *NoVerdict.
func CheckOnce(ctx context.Context, host *machine.Host, work Work) ([]notebook.CheckResult, error) {
	graded, err := grade(ctx, host, work, func(g grader) (Graded, error) {
		ran, err := g.onCopy(work.Snapshot, nil)(ctx)
		if err != nil {
			return Graded{}, err
		}
		return Graded{Checks: g.results(ran)}, ran.noVerdict()
	})
	return graded.Checks, err
}
