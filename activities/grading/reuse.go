package grading

import (
	"slices"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/digest"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// Covers reports whether every check that task runs, after every ticket, was run by old too.
func Covers(old, task tasks.Task) bool {
	for i := range task.Tickets {
		if !coversTicket(old, task, i+1) {
			return false
		}
	}
	return true
}

func coversTicket(old, task tasks.Task, ticket int) bool {
	if old.CheckFiles != task.CheckFiles || !slices.Equal(old.Restore, task.Restore) || !slices.Equal(old.Keep, task.Keep) ||
		!slices.Equal(old.Network.Checks, task.Network.Checks) || !slices.Equal(old.CheckEnv, task.CheckEnv) {
		return false
	}
	if ungated(old, ticket) != ungated(task, ticket) {
		return false
	}
	checks := dueAfter(task, ticket)
	if slices.ContainsFunc(checks, dueCheck.hasReport) && !slices.Equal(old.Solutions(), task.Solutions()) {
		return false // the solution says which tests count
	}
	ran := map[string]bool{}
	for _, check := range dueAfter(old, ticket) {
		ran[check.unscored()] = true
	}
	return !slices.ContainsFunc(checks, func(check dueCheck) bool { return !ran[check.unscored()] })
}

// ungated is the digest of a ticket's verifier without its gate, which does not affect the verdict.
func ungated(task tasks.Task, number int) string {
	ticket := task.Tickets[number-1]
	if ticket.Verifier == nil {
		return ""
	}
	verifier := *ticket.Verifier
	verifier.Gate = tasks.TicketGate{}
	return digest.Of(verifier) + digest.Of(ticket.Network.Checks)
}

// unscored is the digest of the check without its weights and `until`, which do not affect its results.
func (d dueCheck) unscored() string {
	d.Weight, d.Until = 0, 0
	d.Tests = lists.Map(d.Tests, func(test tasks.Test) tasks.Test { return tasks.Test{Name: test.Name} })
	return digest.Of(d.Check)
}

// Recall returns a ticket from the newest grade that has results for all its checks, with only those results.
// It never mixes grades: the checks run in one copy, so one may prepare for the next.
func Recall(task tasks.Task, ticket int, grades []notebook.Grade) (_ notebook.Ticket, found bool) {
	checks := dueAfter(task, ticket)
	for _, grade := range slices.Backward(grades) {
		if len(grade.Tickets) < ticket || !coversTicket(grade.Task, task, ticket) {
			continue
		}
		stored := grade.Tickets[ticket-1]
		if stored.Checks, found = pick(stored.Checks, checks); found {
			return stored, true
		}
	}
	return notebook.Ticket{Checks: []notebook.CheckResult{}, GradingRules: notebook.GradingRules}, len(checks) == 0
}

func pick(stored []notebook.CheckResult, checks []dueCheck) (results []notebook.CheckResult, whole bool) {
	byCheck := lists.GroupBy(stored, notebook.CheckResult.CheckName)
	for _, check := range checks {
		if len(byCheck[check.Name]) == 0 {
			return nil, false
		}
		results = append(results, weigh(check, byCheck[check.Name])...)
	}
	return lists.OrEmpty(results), true
}
