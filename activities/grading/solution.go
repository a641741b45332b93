package grading

import (
	"context"
	"errors"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/environment"
	"github.com/nightlab-dev/nightlab/activities/grading/tooling"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/experiments/tasks"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// solved reports whether the task has a solution up to this ticket.
func (g grader) solved() bool { return g.Task.Solved() >= g.Ticket }

// ignoreBadSolution drops the error of a solution that does not apply. A task that runs unproven is then graded as if it had none.
func ignoreBadSolution(err error) error {
	if errors.Is(err, agent.ErrDoesNotApply) {
		return nil
	}
	return err
}

// solveEarlier returns the files that the ticket starts from when the solutions are applied.
func (g grader) solveEarlier(ctx context.Context) (filetree.ID, error) {
	if g.Ticket == 1 {
		return g.Origin.Prepared, nil
	}
	return g.at(g.Ticket - 1).solve(ctx)
}

// solve applies the solutions up to this ticket.
func (g grader) solve(ctx context.Context) (filetree.ID, error) {
	before, err := g.solveEarlier(ctx)
	if err != nil {
		return "", err
	}
	return g.simulate(ctx, before, true, nil)
}

// SolveWith applies the solutions up to the work's ticket, each after an edit, and returns the resulting snapshot.
func SolveWith(ctx context.Context, host *environment.Host, work Work, edit func(patch string) string) (filetree.ID, error) {
	work.Task.Tickets = lists.Map(work.Task.Tickets, func(ticket tasks.Ticket) tasks.Ticket {
		ticket.Solution = edit(ticket.Solution)
		return ticket
	})
	return newGrader(host, work).solve(ctx)
}

// onSolution is the runner of the task's solution.
func (g grader) onSolution(ctx context.Context) (ran run, err error) {
	before, err := g.solveEarlier(ctx)
	if err != nil {
		return nil, err
	}
	after, err := g.simulate(ctx, before, true, func(env *environment.Environment) (err error) {
		ran, err = g.inPlace(env, "")(ctx)
		return err
	})
	if err != nil || ran != nil {
		return ran, err
	}
	return g.onCopy(after, nil)(ctx)
}

func (g grader) solutionChanges(ctx context.Context) (filetree.ID, []tooling.Change, error) {
	solution, err := g.solve(ctx)
	if err != nil {
		return "", nil, err
	}
	changes, err := g.classify(ctx, solution, true)
	return solution, changes, err
}

// solutionTooling says what the solution changes.
func (g grader) solutionTooling(ctx context.Context) (*tooling.Solution, error) {
	return remember(g, "solution-tooling", func(g grader) (*tooling.Solution, error) {
		_, changes, err := g.solutionChanges(ctx)
		if err != nil {
			return nil, err
		}
		return tooling.SolutionOf(changes), nil
	})
}

// solutionUnearned names the results that the solution itself gets from its tooling
// alone. There, changing the tooling is the work.
func (g grader) solutionUnearned(ctx context.Context) ([]string, error) {
	if !g.solved() {
		return nil, nil
	}
	return remember(g, "solution-needs", func(g grader) ([]string, error) {
		solution, changes, err := g.solutionChanges(ctx)
		plan := tooling.Decide(changes, tooling.Terms{Solution: tooling.SolutionOf(changes)})
		if err != nil || len(plan.Tested) == 0 {
			return nil, err
		}
		given, err := g.without(ctx, solution, plan.Caches)
		if err != nil {
			return nil, err
		}
		_, unearned, err := g.test(ctx, solution, plan, given)
		return lists.Map(unearned, func(result notebook.CheckResult) string { return result.Name }), err
	})
}

// Simulate does a ticket from the work's snapshot, in a sandbox like the agent's. It applies the solution if solve is set, and
// otherwise does nothing. It returns the resulting snapshot, and the results if the ticket is graded live.
func Simulate(ctx context.Context, host *environment.Host, work Work, solve bool) (after filetree.ID, live []notebook.CheckResult, err error) {
	ctx, release := host.Share(ctx)
	defer release()
	g := newGrader(host, work)
	after, err = g.simulate(ctx, work.Snapshot, solve, func(env *environment.Environment) error {
		ran, err := g.inPlace(env, "")(ctx)
		if err != nil {
			return err
		}
		live = g.results(ran)
		return ran.noVerdict()
	})
	return after, live, err
}

// simulate calls whileLive, if it is set and the ticket is graded live, before the processes end.
func (g grader) simulate(ctx context.Context, from filetree.ID, solve bool, whileLive func(*environment.Environment) error) (after filetree.ID, err error) {
	task, ticket := g.Task.At(g.Ticket), g.planned()
	if !solve && !ticket.IsLive() && len(ticket.Prepare) == 0 {
		return from, nil
	}
	err = g.host.InScratch(ctx, g.Origin, from, environment.AgentAccess(task), func(ctx context.Context, env *environment.Environment) (err error) {
		if err = env.StartServices(ctx, task.Start); err == nil {
			err = env.RunSteps(ctx, environment.TicketSetup, ticket.Prepare...)
		}
		if err == nil && solve {
			err = agent.Solve(ctx, env, ticket)
		}
		if err != nil {
			return err
		}
		if !ticket.IsLive() {
			after, err = env.Seal()
			return err
		}
		if after, err = env.PermanentSnapshot(); err != nil || whileLive == nil {
			return err
		}
		return whileLive(env)
	})
	return after, err
}
