package grading

import (
	"slices"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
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
	if old.CheckFiles != task.CheckFiles || !slices.Equal(old.Restore, task.Restore) {
		return false
	}
	ran := map[tasks.Check]bool{}
	for _, check := range dueAfter(old, ticket) {
		ran[check.unscored()] = true
	}
	return !slices.ContainsFunc(dueAfter(task, ticket), func(check due) bool { return !ran[check.unscored()] })
}

// unscored is the check without what only decides how its result counts.
func (d due) unscored() tasks.Check {
	d.Weight, d.Until = 0, 0
	return d.Check
}

// Recall gives a ticket's check results from the newest grade that has them all.
// It never mixes grades: the checks share one copy, so one may prepare for the next.
func Recall(task tasks.Task, ticket int, grades []notebook.Grade) ([]notebook.CheckResult, bool) {
	checks := dueAfter(task, ticket)
	for _, grade := range slices.Backward(grades) {
		if len(grade.Tickets) < ticket || !coversTicket(grade.Task, task, ticket) {
			continue
		}
		if results := pick(grade.Tickets[ticket-1].Checks, checks); len(results) == len(checks) {
			return results, true
		}
	}
	return []notebook.CheckResult{}, len(checks) == 0
}

func pick(stored []notebook.CheckResult, checks []due) []notebook.CheckResult {
	byName := map[string]notebook.CheckResult{}
	for _, result := range stored {
		byName[result.Name] = result
	}
	results := []notebook.CheckResult{}
	for _, check := range checks {
		if result, ran := byName[check.Name]; ran {
			result.Ticket, result.Weight = check.ticket, check.Weight
			results = append(results, result)
		}
	}
	return results
}
