package grading

import (
	"context"
	"errors"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/grading/tooling"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// solved reports whether the task has a solution up to this ticket.
func (g grader) solved() bool { return g.Task.Solved() >= g.Ticket }

// unlessMisfit lets a task that runs unproved be graded as if it had no solution, when that does not apply.
func unlessMisfit(err error) error {
	if errors.Is(err, agent.ErrMisfit) {
		return nil
	}
	return err
}

// solveEarlier gives the files that the ticket starts from when the solutions are applied.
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
	return g.rehearse(ctx, before, true, nil)
}

// onSolution is the runner of the task's solution.
func (g grader) onSolution(ctx context.Context) (ran run, err error) {
	before, err := g.solveEarlier(ctx)
	if err != nil {
		return nil, err
	}
	after, err := g.rehearse(ctx, before, true, func(place *machine.Machine) (err error) {
		ran, err = g.inPlace(place, "")(ctx)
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
	changes, err := g.sort(ctx, solution, true)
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
