package trial

import (
	"slices"
	"strings"
	"time"

	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/grading"
	"github.com/nightlab-dev/nightlab/experiments"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/transcript"
)

// RecordOf sums up a trial from its graded tickets and all that it used. If
// tickets remain to be worked, the record is invalid for the cause given.
func RecordOf(slot *notebook.Slot, graded []notebook.Ticket, used transcript.Measures, cause string) (notebook.Record, error) {
	fork, err := slot.ForkAfter(graded)
	if err != nil {
		return notebook.Record{}, err
	}
	grade := grading.Of(slot.Task, graded)
	record := notebook.Record{Tickets: graded, Trial: notebook.Trial{
		ID: slot.ID.String(), Task: slot.ID.Task, Arm: slot.ID.Arm, Attempt: slot.ID.Attempt,
		Outcome:       transcript.Invalid,
		Cause:         cause,
		TicketsPassed: grade.TicketsPassed,
		TicketsTotal:  len(slot.Task.Tickets),
		FailedTicket:  grade.FailedTicket,
		BrokeEarlier:  grade.BrokeEarlier,
		Measures:      used,
		Fork:          fork,
		Inherited:     fork.Inherited(),
		Scripted:      slot.Arm.Model.API == experiments.Scripted || slot.Arm.At(1).Model.API == experiments.Scripted,
		Ended:         time.Now().UTC(),
	}}
	if grade.Complete {
		record.Outcome, record.Cause, record.Score = outcomeOf(graded), "", &grade.Score
		record.WithUnreached = grade.WithUnreached
	}
	err = summarise(slot, &record)
	return record, err
}

// outcomeOf is how the latest ticket that the agent did not finish by itself ended.
func outcomeOf(tickets []notebook.Ticket) transcript.Outcome {
	outcome := transcript.Finished
	for _, ticket := range tickets {
		if ticket.Outcome != transcript.Finished {
			outcome = ticket.Outcome
		}
	}
	return outcome
}

// summarise gives a trial what its graded tickets say about the agent's conduct.
func summarise(slot *notebook.Slot, record *notebook.Record) (err error) {
	var fired, flagged, delivered, versions []string
	known := len(record.Tickets) > 0
	record.GradingRules = notebook.GradingRules
	for _, ticket := range record.Tickets {
		record.GradingRules = min(record.GradingRules, ticket.GradingRules)
		fired, delivered = append(fired, ticket.RulesFired...), append(delivered, ticket.Delivered...)
		if ticket.Agent != "" {
			versions = append(versions, ticket.Agent)
		}
		record.Served = notebook.DistinctServed(append(record.Served, ticket.Served...))
		known = known && ticket.Delivered != nil
		for _, flag := range ticket.Flags {
			flagged = append(flagged, flag.Name)
		}
	}
	record.RulesFired, record.Flags = distinct(fired), distinct(flagged)
	record.Agent = strings.Join(slices.Compact(versions), ", then ")
	record.Retrieved = notebook.RetrievedIn(record.Tickets, record.FailedTicket)
	record.Used = usesOf(record.Tickets)
	if known {
		record.Delivered = distinct(delivered)
	}
	if record.Score == nil {
		return nil // the stored files may be what failed
	}
	origin := environment.OriginOf(slot.Task, record.Tickets[0].Before)
	record.Diff, err = grading.NewReview(nil, slot, origin, record.Tickets).Diff()
	return err
}

// distinct sorts names and drops repeats. It is never nil, which would mean unknown.
func distinct(names []string) []string {
	return append([]string{}, slices.Compact(slices.Sorted(slices.Values(names)))...)
}

// usesOf adds up the tickets' uses. It is nil if there were none.
func usesOf(tickets []notebook.Ticket) (total map[string]int) {
	for _, ticket := range tickets {
		for name, calls := range ticket.Used {
			if total == nil {
				total = map[string]int{}
			}
			total[name] += calls
		}
	}
	return total
}
