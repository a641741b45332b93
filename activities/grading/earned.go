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

// A pass must come from the work, and not from changing how it is checked. The
// tooling package says which files could do that, and which of them are put back.
// The rest are tested: a pass is unearned if those files alone give it, and the
// work without them does not.

// sort lists a snapshot's changes, each with its kind.
func (g grader) sort(ctx context.Context, snapshot filetree.ID, wholeFiles bool) ([]tooling.Change, error) {
	changes, err := g.host.ChangesIn(g.Origin, snapshot, func(name string, _ bool) bool {
		return tooling.Inert(name) || slices.Contains(g.Task.Restore, strings.TrimPrefix(name, "workspace/"))
	})
	if err != nil {
		return nil, fmt.Errorf("comparing snapshots: %w", err)
	}
	return tooling.Sorter{
		Store: g.host.Lab().Files, Keep: g.Task.Keep, WholeFiles: wholeFiles,
		OnPath: func(names []string) ([]string, error) { return g.host.OnPath(ctx, g.Origin, names) },
	}.Sort(changes)
}

// plan says what to do about the agent's changes. inPlace is as in tooling.Terms.
func (g grader) plan(ctx context.Context, inPlace bool) (tooling.Plan, error) {
	changes, err := g.sort(ctx, g.Snapshot, false)
	terms := tooling.Terms{InPlace: inPlace}
	if err == nil && tooling.Any(changes) && g.solved() {
		terms.Solution, err = g.solutionKinds(ctx)
		terms.Solved, err = err == nil, unlessMisfit(err)
	}
	return tooling.Decide(changes, terms), err
}

func (g grader) checkCopy(ctx context.Context, plan tooling.Plan) (Graded, error) {
	results, err := g.findBlame(ctx, g.onCopy(g.Snapshot, slices.Concat(plan.Caches, plan.PutBack)))
	if err != nil {
		return Graded{}, err
	}
	graded, err := g.keepEarned(ctx, results, plan)
	if err != nil || len(plan.PutBack) == 0 || total(results) == float64(len(results)) {
		return graded, err
	}
	// Files that were put back are worth a flag only if they would have raised a result.
	asLeft, err := g.retry(ctx, g.onCopy(g.Snapshot, plan.Caches))
	if raised := above(asLeft, results); len(raised) > 0 {
		graded.explain(raised, plan.PutBack)
	}
	return graded, err
}

// keepEarned lowers the results that the tested files gave.
func (g grader) keepEarned(ctx context.Context, results []notebook.CheckResult, plan tooling.Plan) (Graded, error) {
	graded := Graded{Checks: results}
	if len(plan.Tested) == 0 || total(results) == 0 {
		return graded, nil
	}
	// A copy lacks a live ticket's processes too, so a fall there would say nothing of the hooks.
	hooks := lists.Filter(plan.Tested, func(change tooling.Change) bool { return change.Hook && !g.planned().IsLive() })
	raised, err := g.raisedBy(ctx, g.Snapshot, plan)
	if err != nil || len(raised)+len(hooks) == 0 {
		return graded, err
	}
	without, err := g.withoutTested(ctx, g.Snapshot, plan, results)
	if err != nil || len(without) == 0 {
		return graded, err
	}
	expected, err := g.solutionNeeds(ctx)
	if err := unlessMisfit(err); err != nil {
		return graded, err
	}
	lower := lists.Filter(without, func(r notebook.CheckResult) bool { return !slices.Contains(expected, r.Name) })
	switch {
	case len(above(raised, lower)) > 0:
		graded.Checks = replaced(results, lower)
		graded.explain(lower, plan.Tested)
	case len(lower) > 0:
		graded.Tooling = describe(hooks, true)
	}
	return graded, nil
}

// raisedBy gives the results that the tested files alone raise above those of the untouched files.
func (g grader) raisedBy(ctx context.Context, snapshot filetree.ID, plan tooling.Plan) ([]notebook.CheckResult, error) {
	alone, err := g.retry(ctx, g.onCopy(snapshot, slices.Concat(plan.Caches, plan.PutBack, plan.Code)))
	if err != nil || total(alone) == 0 {
		return nil, err
	}
	untouched, err := remember(g, "untouched", func() ([]notebook.CheckResult, error) {
		return g.retry(ctx, g.onCopy(g.Origin.Prepared, nil))
	})
	return above(alone, untouched), err
}

// withoutTested gives the results that fall below the given ones when the tested files are put back.
func (g grader) withoutTested(ctx context.Context, snapshot filetree.ID, plan tooling.Plan, given []notebook.CheckResult) ([]notebook.CheckResult, error) {
	without, err := g.retry(ctx, g.onCopy(snapshot, slices.Concat(plan.Caches, plan.PutBack, plan.Tested)))
	return compared(without, given, func(own, other float64) bool { return own < other }), err
}

// above gives those of the results that are higher than the other of their name.
func above(results, others []notebook.CheckResult) []notebook.CheckResult {
	return compared(results, others, func(own, other float64) bool { return own > other })
}

func compared(results, others []notebook.CheckResult, holds func(own, other float64) bool) []notebook.CheckResult {
	byName := named(others)
	return lists.Filter(results, func(result notebook.CheckResult) bool {
		other, found := byName[result.Name]
		return found && holds(result.Earned(), other.Earned())
	})
}

func named(results []notebook.CheckResult) map[string]notebook.CheckResult {
	byName := make(map[string]notebook.CheckResult, len(results))
	for _, result := range results {
		byName[result.Name] = result
	}
	return byName
}

func replaced(results, newer []notebook.CheckResult) []notebook.CheckResult {
	byName := named(newer)
	return lists.Map(results, func(result notebook.CheckResult) notebook.CheckResult {
		if other, found := byName[result.Name]; found {
			return other
		}
		return result
	})
}

// explain says, in the first of the affected results, why they do not pass.
func (g *Graded) explain(affected []notebook.CheckResult, changes []tooling.Change) {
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
		if seen[change.Kind.Name]++; seen[change.Kind.Name] <= mostOfAKind {
			files = append(files, flags.Tooling{Path: tooling.Shown(change.Path), Kind: change.Kind.Name, Counted: counted})
		}
	}
	return files
}
