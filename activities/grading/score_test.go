package grading

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
)

func numbered(tickets ...notebook.Ticket) []notebook.Ticket {
	for i := range tickets {
		tickets[i].Number = i + 1
	}
	return tickets
}

func checked(results ...notebook.CheckResult) notebook.Ticket {
	return notebook.Ticket{Checks: results}
}

func TestScoresOfChecks(t *testing.T) {
	type result = notebook.CheckResult
	task := tasks.Task{Base: 0.5, Tickets: make([]tasks.Ticket, 2)}
	first, second := result{Ticket: 1, Passed: true}, result{Ticket: 2, Passed: true}
	for name, c := range map[string]struct {
		tickets []notebook.Ticket
		want    Total
	}{
		"under way":            {numbered(checked(first)), Total{TicketsPassed: 1}},
		"failed at once":       {numbered(checked(result{Ticket: 1})), Total{FailedTicket: 1, Complete: true}},
		"broke an earlier one": {numbered(checked(first), checked(result{Ticket: 1}, second)), Total{TicketsPassed: 1, FailedTicket: 2, BrokeEarlier: true, Complete: true}},
		"weights count as they last stood": {
			numbered(checked(first, result{Weight: 3, Passed: true}), checked(first, result{Weight: 3}, result{Weight: 1, Passed: true})),
			Total{Score: 0.625, TicketsPassed: 2, Complete: true},
		},
	} {
		require.Equal(t, c.want, Of(task, c.tickets), name)
	}
}

func TestScoresOfVerifiers(t *testing.T) {
	gated := tasks.Ticket{Verifier: &tasks.Verifier{Gate: tasks.TicketGate{AboveZero: true}}}
	rewarded := func(reward float64) notebook.Ticket {
		return checked(notebook.CheckResult{Passed: reward == 1, Verdict: &tasks.VerifierResult{Reward: reward, Score: reward}})
	}
	setupFailure, unstored := checked(notebook.CheckResult{}), notebook.Ticket{Unstored: true}
	for name, c := range map[string]struct {
		tickets     []notebook.Ticket
		mean, final float64
	}{
		"all reached":             {numbered(rewarded(1), rewarded(0.25), rewarded(0.25)), 0.5, 0.25},
		"stopped by a gate":       {numbered(rewarded(1), rewarded(0)), 0.5, 0},
		"the setup failed":        {numbered(rewarded(1), setupFailure), 1, 1},
		"files too large to keep": {numbered(rewarded(1), unstored), 0.5, 0},
	} {
		for scoring, want := range map[tasks.Scoring]float64{tasks.Mean: c.mean, tasks.Final: c.final} {
			grade := Of(tasks.Task{Scoring: scoring, Tickets: []tasks.Ticket{gated, gated, gated}}, c.tickets)
			require.True(t, grade.Complete, name)
			require.Equal(t, want, grade.Score, name)
		}
	}
}

func TestAnotherPassNeverLowersAScore(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		task := tasks.Task{Base: random.Float64(), Tickets: make([]tasks.Ticket, 1)}
		results := make([]notebook.CheckResult, 1+random.IntN(6))
		for i := range results {
			results[i] = notebook.CheckResult{Ticket: 1, Weight: float64(random.IntN(4)) / 3, Passed: random.IntN(4) > 0}
		}
		before := Of(task, numbered(checked(results...))).Score
		results[random.IntN(len(results))].Passed = true
		after := Of(task, numbered(checked(results...))).Score
		require.True(t, 0 <= before && before <= after && after <= 1, "%v, then %v", before, after)
		require.Equal(t, total(results) == float64(len(results)), after == 1)
	}
}
