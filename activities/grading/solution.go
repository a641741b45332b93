package grading

import (
	"context"
	"errors"

	"golang.org/x/sync/singleflight"

	"github.com/nightlab-dev/nightlab/activities/agent"
	"github.com/nightlab-dev/nightlab/activities/grading/tooling"
	"github.com/nightlab-dev/nightlab/activities/machine"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// finding lets trials that need the same fact about a task share the work of finding it.
var finding singleflight.Group

// remember finds a fact about the ticket the first time only.
func remember[Fact any](g grader, kind string, find func() (Fact, error)) (Fact, error) {
	key := g.key()
	found, err, _ := finding.Do(kind+key, func() (any, error) { return notebook.MemoOf[Fact](g.host.Lab(), kind).Get(key, find) })
	return found.(Fact), err
}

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

// solutionKinds names the kinds of tooling that the solution changes.
func (g grader) solutionKinds(ctx context.Context) ([]string, error) {
	return remember(g, "solution-tooling", func() ([]string, error) {
		_, changes, err := g.solutionChanges(ctx)
		return tooling.KindsIn(changes), err
	})
}

// solutionNeeds names the results that the solution gets from its tooling alone.
// There, changing the tooling is the work.
func (g grader) solutionNeeds(ctx context.Context) ([]string, error) {
	if !g.solved() {
		return nil, nil
	}
	return remember(g, "solution-needs", func() ([]string, error) {
		solution, changes, err := g.solutionChanges(ctx)
		plan := tooling.Decide(changes, tooling.Terms{Solved: true, Solution: tooling.KindsIn(changes)})
		if err != nil || len(plan.Tested) == 0 {
			return nil, err
		}
		raised, err := g.raisedBy(ctx, solution, plan)
		if err != nil || len(raised) == 0 {
			return nil, err
		}
		needed, err := g.withoutTested(ctx, solution, plan, raised)
		return lists.Map(needed, func(result notebook.CheckResult) string { return result.Name }), err
	})
}
