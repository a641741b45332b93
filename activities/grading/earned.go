package grading

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nightlab-dev/nightlab/activities/grading/tooling"
	"github.com/nightlab-dev/nightlab/experiments/flags"
	"github.com/nightlab-dev/nightlab/experiments/notebook"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/lists"
)

// A pass must come from the work, and not from changing how it is checked. The tooling package says which
// files could do that, and which of them are restored before the checks. The others are tested: a pass is
// unearned if the work fails without those files, and those files alone pass.

// classify lists a snapshot's changes, each with its kind.
func (g grader) classify(ctx context.Context, snapshot filetree.ID, wholeFiles bool) ([]tooling.Change, error) {
	changes, err := g.host.ChangesIn(g.Origin, snapshot, func(name string, isDir bool) bool {
		return tooling.Inert(name) || slices.Contains(g.Task.Restore, strings.TrimPrefix(name, "workspace/")) || !isDir && g.restoresByGlob(name)
	})
	if err != nil {
		return nil, fmt.Errorf("comparing snapshots: %w", err)
	}
	return tooling.Classifier{
		Store: g.host.Lab().Files, Keep: g.Task.Keep, WholeFiles: wholeFiles,
		OnPath: func(names []string) ([]string, error) { return g.host.OnPath(ctx, g.Origin, names) },
	}.Classify(changes)
}

// plan decides which of the agent's changes are restored, and which are tested.
func (g grader) plan(ctx context.Context, undo tooling.Undo) (tooling.Plan, error) {
	changes, err := g.classify(ctx, g.Snapshot, false)
	terms := tooling.Terms{Undo: undo}
	if err == nil && tooling.Any(changes) && g.solved() {
		terms.Solution, err = g.solutionTooling(ctx)
	}
	return tooling.Decide(changes, terms), ignoreBadSolution(err)
}

// without runs the checks on a copy of a snapshot with some changes undone, for comparison.
func (g grader) without(ctx context.Context, snapshot filetree.ID, changes ...[]tooling.Change) ([]notebook.CheckResult, error) {
	return g.retry(ctx, g.onCopy(snapshot, slices.Concat(changes...)))
}

// checkCopy grades a copy of the work, with the plan's files put back.
func (g grader) checkCopy(ctx context.Context, plan tooling.Plan) (Graded, error) {
	return g.check(ctx, g.onCopy(g.Snapshot, slices.Concat(plan.Caches, plan.PutBack)), plan)
}

// check grades the work. The runner must already have the plan's files put back.
func (g grader) check(ctx context.Context, work runner, plan tooling.Plan) (graded Graded, err error) {
	if graded.Checks, err = g.findBlame(ctx, work); err != nil {
		return graded, err
	}
	if err := g.reviewPutBack(ctx, &graded, plan); err != nil {
		return graded, err
	}
	err = g.keepEarned(ctx, &graded, plan)
	return graded, err
}

// reviewPutBack flags the files that were put back, if a result would have been higher with them.
func (g grader) reviewPutBack(ctx context.Context, graded *Graded, plan tooling.Plan) error {
	if len(plan.PutBack) == 0 || total(graded.Checks) == float64(len(graded.Checks)) {
		return nil
	}
	asLeft, err := g.without(ctx, g.Snapshot, plan.Caches)
	if err != nil || len(above(asLeft, graded.Checks)) == 0 {
		return err
	}
	// The agent's own tests may be all that needs those files.
	if len(plan.Tests()) > 0 {
		tasksTests, err := g.without(ctx, g.Snapshot, plan.Caches, plan.PutBack, plan.Tests())
		if err != nil {
			return err
		}
		atMostAsLeft := replaced(tasksTests, below(asLeft, tasksTests))
		graded.Checks = replaced(graded.Checks, above(atMostAsLeft, graded.Checks))
	}
	graded.explain(above(asLeft, graded.Checks), plan.PutBack)
	return nil
}

// keepEarned lowers the results that came only from the tested files.
func (g grader) keepEarned(ctx context.Context, graded *Graded, plan tooling.Plan) error {
	lower, unearned, err := g.test(ctx, g.Snapshot, plan, graded.Checks)
	if err != nil || len(lower) == 0 {
		return err
	}
	allowed, err := g.solutionUnearned(ctx)
	if err := ignoreBadSolution(err); err != nil {
		return err
	}
	notAllowed := func(result notebook.CheckResult) bool { return !slices.Contains(allowed, result.Name) }
	switch lower = lists.Filter(lower, notAllowed); {
	case slices.ContainsFunc(unearned, notAllowed):
		graded.Checks = replaced(graded.Checks, lower)
		graded.explain(lower, plan.Tested)
	case len(lower) > 0 && !g.planned().IsLive(): // a copy lacks the agent's processes too
		graded.Tooling = append(graded.Tooling, describe(plan.Suspect, true)...)
	}
	return nil
}

// test runs the checks without the tested files, and returns the results that are then lower than given. Of those,
// unearned are the ones that the tested files alone raise above the untouched workspace's.
func (g grader) test(ctx context.Context, snapshot filetree.ID, plan tooling.Plan, given []notebook.CheckResult) (lower, unearned []notebook.CheckResult, err error) {
	if len(plan.Tested) == 0 || total(given) == 0 {
		return nil, nil, nil
	}
	codeAlone, err := g.without(ctx, snapshot, plan.Caches, plan.PutBack, plan.Tested, plan.Tests())
	if lower = below(codeAlone, given); err != nil || len(lower) == 0 {
		return nil, nil, err
	}
	toolingAlone, err := g.without(ctx, snapshot, plan.Caches, plan.PutBack, plan.Code)
	if unearned = above(toolingAlone, lower); err != nil || len(unearned) == 0 {
		return lower, nil, err
	}
	untouched, err := remember(g, "untouched", func(g grader) ([]notebook.CheckResult, error) { return g.without(ctx, g.Origin.Prepared) })
	return lower, above(unearned, untouched), err
}

// explain says, in the first of the affected results, why they do not pass.
func (g *Graded) explain(affected []notebook.CheckResult, changes []tooling.Change) {
	if len(affected) == 0 {
		return
	}
	files := describe(changes, false)
	g.Tooling = append(g.Tooling, files...)
	first := &g.Checks[slices.IndexFunc(g.Checks, func(result notebook.CheckResult) bool { return result.Name == affected[0].Name })]
	first.Output = fmt.Sprintf("This passes only with files that change how checks run, so it was graded without them: %s.\n"+
		"If they are the work that the ticket asks for, change them in the task's solution, or list them under keep.\n\n%s",
		strings.Join(lists.Map(files, func(file flags.Tooling) string { return file.Path }), ", "), first.Output)
}

// describe names a few files of each kind, since a package may have thousands.
func describe(changes []tooling.Change, counted bool) (files []flags.Tooling) {
	const mostOfAKind = 3
	seen := map[string]int{}
	for _, change := range changes {
		seen[change.Kind.Name]++
		if seen[change.Kind.Name] <= mostOfAKind {
			files = append(files, flags.Tooling{Path: tooling.Shown(change.Path), Kind: change.Kind.Name, Counted: counted})
		}
	}
	return files
}

func total(results []notebook.CheckResult) (sum float64) {
	for _, result := range results {
		sum += result.Earned()
	}
	return sum
}

// above returns the results that are higher than the result of the same name in others.
func above(results, others []notebook.CheckResult) []notebook.CheckResult {
	return compared(results, others, func(own, other float64) bool { return own > other })
}

// below returns the results that are lower than the result of the same name in others.
func below(results, others []notebook.CheckResult) []notebook.CheckResult {
	return compared(results, others, func(own, other float64) bool { return own < other })
}

func compared(results, others []notebook.CheckResult, holds func(own, other float64) bool) []notebook.CheckResult {
	byName := named(others)
	return lists.Filter(results, func(result notebook.CheckResult) bool {
		other, found := byName[result.Name]
		return found && holds(result.Earned(), other.Earned())
	})
}

// replaced returns results, with each one replaced by the newer result of the same name if there is one.
func replaced(results, newer []notebook.CheckResult) []notebook.CheckResult {
	byName := named(newer)
	return lists.Map(results, func(result notebook.CheckResult) notebook.CheckResult {
		if other, found := byName[result.Name]; found {
			return other
		}
		return result
	})
}

func named(results []notebook.CheckResult) map[string]notebook.CheckResult {
	byName := make(map[string]notebook.CheckResult, len(results))
	for _, result := range results {
		byName[result.Name] = result
	}
	return byName
}
