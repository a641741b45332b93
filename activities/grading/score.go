package grading

import (
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
)

// Total is what a trial's check results add up to.
type Total struct {
	Score         float64
	TicketsPassed int
	FailedTicket  int  // 0 if no required check failed
	BrokeEarlier  bool // a required check of an earlier ticket failed
	Complete      bool // false while tickets remain to be worked
	// WithUnreached counts as 0 the tickets that a gate kept the trial from; nil if there are none.
	WithUnreached *float64
}

// Of grades the tickets worked so far. An optional check counts as it stood
// after the last ticket.
func Of(task tasks.Task, tickets []notebook.Ticket) Total {
	if task.Verifiers() > 0 {
		return ofVerdicts(task, tickets)
	}
	var grade Total
	for _, ticket := range tickets {
		for _, check := range ticket.Checks {
			if check.Weight == 0 && !check.Passed {
				grade.FailedTicket = ticket.Number
				grade.BrokeEarlier = grade.BrokeEarlier || check.Ticket < ticket.Number
			}
		}
		if grade.FailedTicket > 0 {
			grade.Complete = true
			return grade
		}
		grade.TicketsPassed++
	}
	if grade.Complete = grade.TicketsPassed == len(task.Tickets); grade.Complete {
		grade.Score = score(task, tickets[len(tickets)-1].Checks)
	}
	return grade
}

func score(task tasks.Task, last []notebook.CheckResult) float64 {
	var earned, all float64
	for _, check := range last {
		all += check.Weight
		if check.Passed {
			earned += check.Weight
		}
	}
	if earned == all {
		return 1
	}
	return task.Base + (1-task.Base)*earned/all
}

// ofVerdicts grades the tickets so far of a task that has verifiers.
func ofVerdicts(task tasks.Task, tickets []notebook.Ticket) Total {
	var grade Total
	var sum, last float64
	reached, stopped := 0, false
	for i, ticket := range tickets {
		verifier := task.Tickets[i].Verifier
		if ticket.Unstored {
			reached, last = reached+1, 0
		}
		if stopped = NeverChecked(task, ticket); stopped {
			grade.FailedTicket = i + 1
			break
		}
		if verifier == nil {
			grade.TicketsPassed++
			continue
		}
		if len(ticket.Checks) == 0 {
			return grade
		}
		verdict := *ticket.Checks[0].Verdict
		reached, sum, last = reached+1, sum+verdict.Score, verdict.Score
		if ticket.Checks[0].Passed {
			grade.TicketsPassed++
		} else if grade.FailedTicket == 0 {
			grade.FailedTicket = i + 1
		}
		if stopped = i+1 < len(task.Tickets) && !verifier.Gate.Passes(verdict); stopped {
			grade.FailedTicket = i + 1
			break
		}
	}
	if grade.Complete = stopped || len(tickets) == len(task.Tickets); !grade.Complete {
		return grade
	}
	whole := 0.0
	grade.Score = last
	if task.Scoring == tasks.Mean {
		grade.Score, whole = sum/float64(max(1, reached)), sum/float64(task.Verifiers())
	}
	if stopped {
		grade.WithUnreached = &whole
	}
	return grade
}
