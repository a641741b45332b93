// Package grading runs a task's checks and turns their results into a score.
package grading

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"golang.org/x/sync/singleflight"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/grading/tooling"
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

// Graded holds the results of a ticket's checks.
type Graded struct {
	Checks  []notebook.CheckResult `json:"checks,omitempty"`
	Tooling []flags.Tooling        `json:"tooling,omitempty"`
}

// Fill copies these results into a ticket.
func (g Graded) Fill(ticket *notebook.Ticket) {
	ticket.Checks, ticket.Tooling, ticket.GradingRules = g.Checks, g.Tooling, notebook.GradingRules
}

// dueCheck is a check that must be run after some ticket.
type dueCheck struct {
	tasks.Check
	ticket int // the ticket that introduced it
}

func (d dueCheck) hasReport() bool { return d.Report != "" }

// dueAfter lists a ticket's own checks and earlier ones that have not ended, or else its verifier.
func dueAfter(task tasks.Task, ticket int) []dueCheck {
	if ticket > 0 && task.Tickets[ticket-1].Verifier != nil {
		return []dueCheck{{Check: tasks.Check{Name: verifierName}, ticket: ticket}}
	}
	var checks []dueCheck
	for i, earlier := range task.Tickets[:ticket] {
		for _, check := range earlier.Checks {
			if check.Until == 0 || ticket <= check.Until {
				checks = append(checks, dueCheck{Check: check, ticket: i + 1})
			}
		}
	}
	return checks
}

// grader runs one ticket's checks. Its methods must be called inside Host.Share or Host.Exclude.
type grader struct {
	Work
	host      *environment.Host
	checks    []dueCheck
	testLists testLists
	inDoubt   *bool // set once a comparison run hung or was killed, so its result must not be remembered
}

func newGrader(host *environment.Host, work Work) grader {
	return grader{Work: work, host: host, checks: dueAfter(work.Task, work.Ticket), inDoubt: new(bool)}
}

// at is the grader of another of the task's tickets.
func (g grader) at(ticket int) grader {
	g.Ticket = ticket
	return newGrader(g.host, g.Work)
}

func (g grader) planned() tasks.Ticket { return g.Task.Tickets[g.Ticket-1] }

// key identifies this ticket and its starting point, which all its trials share.
func (g grader) key() string {
	return digest.Of([]string{
		g.host.Lab().ID, g.host.Kind(g.Task), g.Task.ProofDigest(), string(g.Origin.Prepared), strconv.Itoa(g.Ticket), strconv.Itoa(notebook.GradingRules),
	})
}

// grade takes the worker's lock, and calls use with a grader that knows which tests count.
func grade(ctx context.Context, host *environment.Host, work Work, use func(context.Context, grader) (Graded, error)) (_ Graded, err error) {
	g := newGrader(host, work)
	if len(g.checks) == 0 {
		return Graded{Checks: []notebook.CheckResult{}}, nil
	}
	lock := host.Share
	if slices.ContainsFunc(g.checks, func(check dueCheck) bool { return check.Exclusive }) {
		lock = host.Exclude
	}
	ctx, release := lock(ctx)
	defer release()
	if g.testLists, err = g.solutionTests(ctx); err != nil {
		return Graded{}, err
	}
	return use(ctx, g)
}

// Check grades an agent's work, on throwaway copies. Anything that the agent's files cause
// is a result. An error means that something else prevented a verdict.
func Check(ctx context.Context, host *environment.Host, work Work) (Graded, error) {
	return grade(ctx, host, work, func(ctx context.Context, g grader) (Graded, error) {
		plan, err := g.plan(ctx, tooling.UndoAll)
		if err != nil {
			return Graded{}, err
		}
		return g.checkCopy(ctx, plan)
	})
}

// CheckOnce runs the checks once on files that no agent has touched, so a check
// that gives no verdict is a *NoVerdict.
func CheckOnce(ctx context.Context, host *environment.Host, work Work) ([]notebook.CheckResult, error) {
	graded, err := grade(ctx, host, work, func(ctx context.Context, g grader) (Graded, error) {
		ran, err := g.onCopy(work.Snapshot, nil)(ctx)
		if err != nil {
			return Graded{}, err
		}
		return Graded{Checks: g.results(ran)}, ran.noVerdict()
	})
	return graded.Checks, err
}

// computing lets trials that need the same fact about a task compute it once.
var computing singleflight.Group

var errInDoubt = errors.New("not to be remembered")

// remember computes a fact about the ticket once, and stores it in the lab. A fact from a run
// that hung or was killed is not stored, since the host may have caused that.
func remember[Fact any](g grader, kind string, find func(grader) (Fact, error)) (Fact, error) {
	key := g.key()
	found, err, _ := computing.Do(kind+key, func() (any, error) {
		return notebook.MemoOf[Fact](g.host.Lab(), kind).Get(key, func() (Fact, error) {
			finder := g
			finder.inDoubt = new(bool)
			fact, err := find(finder)
			if err == nil && *finder.inDoubt {
				err = errInDoubt
			}
			return fact, err
		})
	})
	if errors.Is(err, errInDoubt) {
		*g.inDoubt, err = true, nil
	}
	return found.(Fact), err
}
